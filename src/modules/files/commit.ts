import { posix } from 'node:path';
import { groupsOf } from '../../groups-of.ts';
import { lines, sh, type Part, type Script } from '../../remote/script.ts';
import { setAttributes, type Attributes } from './attributes.ts';
import defineRewriting from './commit.sh';
import { syncPaths } from './durable.ts';
import { inGroups } from './in-groups.ts';
import { formatMode } from './mode.ts';
import type { FileStatus } from './readers.ts';

/**
 * New content, waiting in a private folder, `stage`, on the file system of the `folder` that it is for.
 * Every module puts files in place through `commitFiles`. So a write is whole or does not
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

/** Gives the staged files their attributes, and the ACL, capabilities and other extended attributes of the old ones. */
function prepareFiles(batches: readonly Batch[]): Script {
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
    inGroups(targetPaths(batch), (targets) =>
      lines([
        sh`copy_attributes --preserve=mode,xattr -t ${batch.stage} -- ${targets}`,
        underSelinux(sh`cp --attributes-only --preserve=context -t ${batch.stage} -- ${targets}`),
      ]),
    );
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
 * Gives the staged files their attributes, runs `check`, syncs them, runs `lastly`, and renames them into place.
 * Renaming would split a hard link, and a mount point refuses it, so those are rewritten in place.
 */
export function commitFiles(batches: readonly Batch[], check?: Script, lastly?: Script): Script {
  const written = batches.flatMap(({ stage, files }) =>
    files.flatMap(({ name, members = [name] }) => members.map((member) => sh`${stage}/${member}`)),
  );
  const [creating, replacing] = [only(batches, ({ old }) => !old), only(batches, ({ old }) => old !== undefined)];
  const rename = (batch: Batch, prefix?: Script): Script =>
    inGroups(stagedPaths(batch), (paths) => sh`${prefix} mv -f -t ${batch.folder} -- ${paths}`);
  const rewriteTheRest = ({ stage, folder, files }: Batch): Script =>
    sh`for name in ${files.map(({ name }) => name)}; do
      [ ! -e ${stage}/"$name" ] || rewrite ${stage} ${folder} "$name" ${UNDO_SUFFIX}
    done`;
  return lines([
    replacing.length > 0 && defineRewriting(),
    prepareFiles(batches),
    check,
    syncPaths(written),
    lastly,
    ...creating.map((batch) => rename(batch)),
    inGroups(creating.flatMap(targetPaths), (paths) => underSelinux(sh`restorecon -R -- ${paths}`)),
    ...only(replacing, ({ old }) => !hasOtherNames(old)).map((batch) => rename(batch, sh`tolerating 'resource busy'`)),
    ...replacing.map(rewriteTheRest),
    syncPaths(batches.map(({ folder }) => folder)),
  ]);
}

const UNDO_SUFFIX = '.kprov-undo';
const MAX_NAME_BYTES = 255;

/** Holds the old content of a file while it is rewritten in place, and still does if the host went down meanwhile. */
export function undoFileOf(path: string): string | undefined {
  const name = `.${posix.basename(path)}${UNDO_SUFFIX}`;
  return Buffer.byteLength(name) > MAX_NAME_BYTES ? undefined : posix.join(posix.dirname(path), name);
}
