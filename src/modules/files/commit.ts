import { posix } from 'node:path';
import { groupsOf } from '../../groups-of.ts';
import { lines, sh, type Part, type Script } from '../../remote/script.ts';
import { setAttributes, type Attributes } from './attributes.ts';
import { syncPaths, tolerating } from './durable.ts';
import { inGroups } from './in-groups.ts';
import { formatMode } from './mode.ts';
import type { FileStatus } from './readers.ts';

/**
 * New content, waiting in a private folder, `stage`, on the file system of the `folder` that it is for.
 * Every module puts files in place through `prepareFiles` and then `commitFiles`. So a write is whole or does not
 * happen, keeps what the task does not name, and is on disk when the script ends.
 */
export interface Batch {
  stage: Part;
  /** With a final slash. */
  folder: Part;
  files: readonly StagedFile[];
}

export interface StagedFile {
  /** The same in both folders. */
  name: Part;
  /** The regular file that it replaces. */
  old: FileStatus | undefined;
  /** As `finalAttributes` gives them. */
  attributes: Attributes;
  /** For a folder or a link: the folders and regular files that it consists of, relative to `stage`. */
  members?: readonly string[];
}

const stagedPaths = ({ stage, files }: Batch): Script[] => files.map(({ name }) => sh`${stage}/${name}`);
const targetPaths = ({ folder, files }: Batch): Script[] => files.map(({ name }) => sh`${folder}${name}`);

function only(batches: readonly Batch[], keep: (file: StagedFile) => boolean): Batch[] {
  return batches
    .map((batch) => ({ ...batch, files: batch.files.filter(keep) }))
    .filter(({ files }) => files.length > 0);
}

/** Some file systems hold no labels, so a failure is let pass. */
function underSelinux(command: Script): Script {
  return sh`[ ! -e /sys/fs/selinux/enforce ] || ${command} >/dev/null 2>&1 || true`;
}

/** A file system may list an attribute, such as a label, that it cannot store for one file. */
function copyAttributes(which: string, operands: Script): Script {
  return tolerating('not supported', sh`cp --attributes-only --preserve=${which} ${operands}`);
}

/** Gives the staged files their attributes, and the ACL, capabilities and other extended attributes of the old ones. */
export function prepareFiles(batches: readonly Batch[]): Script {
  const replacing = only(batches, ({ old }) => old !== undefined);
  const files = batches.flatMap(({ stage, files }) => files.map((file) => ({ ...file, stage })));
  const give = (attributesOf: (file: StagedFile) => Attributes): Script[] =>
    [...groupsOf(files, (file) => JSON.stringify(attributesOf(file))).values()].map((group) =>
      inGroups(
        group.map(({ stage, name }) => sh`${stage}/${name}`),
        (paths) => setAttributes(paths, attributesOf(group[0])),
      ),
    );
  const inherit = (batch: Batch): Script =>
    inGroups(targetPaths(batch), (targets) => {
      const operands = sh`-t ${batch.stage} -- ${targets}`;
      return lines([
        copyAttributes('mode,xattr', operands),
        underSelinux(sh`cp --attributes-only --preserve=context ${operands}`),
      ]);
    });
  // chown clears capabilities and set-ID bits, so it goes first.
  return lines([
    ...replacing.map(dropInheritedAcls),
    ...give(({ attributes: { owner, group } }) => ({ owner, group })),
    ...replacing.map(inherit),
    ...give(({ old, attributes: { mode } }) => (old && mode === formatMode(old.mode) ? {} : { mode })),
  ]);
}

/**
 * Staged files get the folder's default ACL, which later releases of cp leave on when the old file has none.
 * In coreutils only a new copy without the mode is rid of it.
 */
function dropInheritedAcls(batch: Batch): Script {
  const copies = batch.files.map(({ name }) => sh`"$plain"/${name}`);
  return sh`case $(ls -ld -- ${batch.stage}) in ??????????+*)
  plain=$(mktemp -d -- ${batch.stage}/XXXXXXXX)
  ${inGroups(stagedPaths(batch), (paths) => sh`cp --no-preserve=mode --preserve=timestamps -t "$plain" -- ${paths}`)}
  ${inGroups(copies, (paths) => sh`mv -f -t ${batch.stage} -- ${paths}`)}
esac`;
}

export function hasOtherNames(status: FileStatus | undefined): boolean {
  return (status?.inode?.links ?? 1) > 1;
}

/** The same for all names of one file. */
export function inodeOf(status: FileStatus | undefined): string | undefined {
  return status?.inode && `${status.inode.device} ${status.inode.number}`;
}

/**
 * Renames the staged files into place, once they are on disk and `lastly` has run. That would split a hard link, and
 * a mount point refuses it, so those are rewritten in place.
 */
export function commitFiles(batches: readonly Batch[], lastly?: Script): Script {
  const written = batches.flatMap(({ stage, files }) =>
    files.flatMap(({ name, members = [name] }) => members.map((member) => sh`${stage}/${member}`)),
  );
  const [creating, replacing] = [only(batches, ({ old }) => !old), only(batches, ({ old }) => old !== undefined)];
  const rename = (batch: Batch, wrap = (command: Script) => command): Script =>
    inGroups(stagedPaths(batch), (paths) => wrap(sh`mv -f -t ${batch.folder} -- ${paths}`));
  const rewriteTheRest = ({ stage, folder, files }: Batch): Script =>
    sh`for name in ${files.map(({ name }) => name)}; do [ ! -e ${stage}/"$name" ] || rewrite ${stage} ${folder} "$name"; done`;
  return lines([
    syncPaths(written),
    lastly,
    ...creating.map((batch) => rename(batch)),
    inGroups(creating.flatMap(targetPaths), (paths) => underSelinux(sh`restorecon -R -- ${paths}`)),
    ...only(replacing, ({ old }) => !hasOtherNames(old)).map((batch) =>
      rename(batch, (command) => tolerating('resource busy', command)),
    ),
    replacing.length > 0 && REWRITE,
    ...replacing.map(rewriteTheRest),
    syncPaths(batches.map(({ folder }) => folder)),
  ]);
}

/** Copies `$target` to `$copy` with all its attributes, whole or not at all. It works in the private folder `$stage`. */
export const COPY_TARGET = sh`draft=$(mktemp -d -- "$stage/XXXXXXXX")/copy
cp --no-preserve=mode -- "$target" "$draft"
cp --attributes-only --preserve=all -- "$target" "$draft" >&2
${syncPaths([sh`"$draft"`])}
mv -fT -- "$draft" "$copy"`;

const UNDO_SUFFIX = '.kprov-undo';
const MAX_NAME_BYTES = 255;

/** Holds the old content of a file while it is rewritten in place, and still does if the host went down meanwhile. */
export function undoFileOf(path: string): string | undefined {
  const name = `.${posix.basename(path)}${UNDO_SUFFIX}`;
  return Buffer.byteLength(name) > MAX_NAME_BYTES ? undefined : posix.join(posix.dirname(path), name);
}

/**
 * Defines `rewrite STAGE FOLDER NAME`, which writes into the existing file and puts the old content back on failure.
 * The file grows first, so that a full disk shows before any old byte is overwritten. Writing clears capabilities
 * and set-ID bits, so the attributes are set both before and after.
 */
const REWRITE = sh`match() {
  chown --reference="$1" -- "$target" && chmod --reference="$1" -- "$target" &&
    (${copyAttributes('xattr', sh`-- "$1" "$target"`)})
}
put() {
  match "$1" && size=$(stat -c %s -- "$target") && tail -c "+$((size + 1))" -- "$1" >>"$target" &&
    truncate -r "$1" -- "$target" && cat -- "$1" 1<>"$target" && match "$1" && sync -d -- "$target"
}
rewrite() (
  stage=$1 target=$2$3 copy=$2.$3${UNDO_SUFFIX} outcome=written
  complaint=$({ true 1<>"$target"; } 2>&1) || {
    printf 'cannot write to %s, which is a hard link or a mount point: %s\n' "$target" "\${complaint##*: }" >&2; exit 1
  }
  trap '' TERM
  ${COPY_TARGET}
  ${syncPaths([sh`"$2"`])}
  put "$stage/$3" || if put "$copy"; then outcome=undone; else
    printf '%s may be half written; its old content is in %s\n' "$target" "$copy" >&2; exit 1
  fi
  [ $outcome = written ] || touch -r "$copy" -- "$target"
  rm -f -- "$copy"
  [ $outcome = written ] || { printf '%s keeps its old content\n' "$target" >&2; exit 1; }
)`;
