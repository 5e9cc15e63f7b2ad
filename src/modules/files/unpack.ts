import { posix } from 'node:path';
import { groupsOf } from '../../groups-of.ts';
import { lines, sh, type Script } from '../../remote/script.ts';
import { TaskFailure, type HostWriter } from '../module.ts';
import { download, DOWNLOAD_SECONDS, shownUrl, type CurlRequest } from '../network/curl.ts';
import { attemptDownload } from '../network/retry.ts';
import { finalAttributes, unmetAttributes, withAttributes, type Attributes } from './attributes.ts';
import { commitFiles, hasOtherNames, inodeOf, type Batch, type StagedFile } from './commit.ts';
import { durably } from './durable.ts';
import { assertFolderOrAbsent } from './folders.ts';
import { inGroups } from './in-groups.ts';
import { requireProgram } from './programs.ts';
import { fileStatus, linkStatus, type FileStatus } from './readers.ts';
import { upload, withScratchFolder, withScratchFolders } from './transfer.ts';
import { listTree, setManyAttributes, type AttributeChange, type TreeEntry } from './tree.ts';
import { readTarget } from './write.ts';

export type Archive = { on: 'controller' | 'host'; path: string; size: number } | { on: 'web'; request: CurlRequest };

export interface UnpackOptions extends Attributes {
  include: readonly string[];
  exclude: readonly string[];
  extra_opts: readonly string[];
}

/**
 * Unpacks into a private folder, then renames each file into `dest`, so that a broken archive changes nothing and no
 * file is ever half written. Returns the names, those of folders with a final slash.
 */
export function unpack(host: HostWriter, archive: Archive, dest: string, options: UnpackOptions): Promise<string[]> {
  const purpose = `${dest} ${archive.on === 'web' ? archive.request.url : archive.path}`;
  return withScratchFolder(host, { locate: sh`folder=${dest}/`, purpose }, async (scratch) => {
    const file = archive.on === 'host' ? archive.path : `${scratch}/archive`;
    const staged = posix.join(scratch, 'content');
    if (archive.on === 'controller') await upload(host, archive, file);
    if (archive.on === 'web') await downloadTo(host, archive.request, file);
    await host.run(extraction(file, staged, options));
    const entries = await listTree(host, staged);
    await install(host, entries, { staged, dest }, options);
    return entries.map(({ name, status }) => (status.type === 'directory' ? `${name}/` : name));
  });
}

async function downloadTo(host: HostWriter, request: CurlRequest, file: string): Promise<void> {
  const [what, script] = [shownUrl(request.url), sh`(${download(request)}) >${file}`];
  const { status, stderr } = await attemptDownload(host, { what, script }, { timeout: DOWNLOAD_SECONDS });
  if (status !== 0) throw new TaskFailure(`cannot download ${what}`, { detail: stderr.toString().trim() });
}

function extraction(file: string, folder: string, { include, exclude, extra_opts }: UnpackOptions): Script {
  return sh`mkdir -- ${folder}
if [ "$(head -c 4 -- ${file} | od -An -tx1)" = ' 50 4b 03 04' ]; then
  ${requireProgram('unzip')}
  unzip -q -o ${extra_opts} ${file} ${include} ${exclude.length > 0 && ['-x', exclude]} -d ${folder}
else
  ${requireProgram('tar')}
  tar -x -f ${file} -C ${folder} ${extra_opts} ${exclude.map((pattern) => `--exclude=${pattern}`)} -- ${include}
fi`;
}

/** A new folder is moved whole. One that exists already keeps the attributes that the task does not set. */
async function install(
  host: HostWriter,
  entries: readonly TreeEntry[],
  { staged, dest }: { staged: string; dest: string },
  wanted: Attributes,
): Promise<void> {
  const folders = entries.filter(({ status }) => status.type === 'directory');
  const [home, targets] = await Promise.all([
    host.read(fileStatus, dest),
    Promise.all(folders.map(async ({ name }) => ({ name, ...(await readTarget(host, posix.join(dest, name))) }))),
  ]);
  targets.forEach(assertFolderOrAbsent);
  const existing = targets.flatMap(({ name, status }) => (status ? { name, status } : []));
  const receiving = new Set(['.', ...existing.map(({ name }) => name)]);
  const arriving = entries.filter(({ name }) => !receiving.has(name));
  const moved = arriving.filter(({ name }) => receiving.has(posix.dirname(name)));
  const replaced = await replacedFiles(host, moved, dest);
  // Only root can move a read-only folder, or anything out of one.
  const readOnly = moved
    .map(({ name, status }) => ({ name, status: withAttributes(status, wanted) }))
    .filter(({ status }) => status.type === 'directory' && !(status.mode & 0o200));

  const paths = (root: string, some: readonly TreeEntry[]): string[] => some.map(({ name }) => posix.join(root, name));
  const chmod = (mode: string, some: string[]): Script => inGroups(some, (group) => sh`chmod ${mode} -- ${group}`);
  const corrections = (root: string, some: readonly TreeEntry[]): AttributeChange[] =>
    some.toReversed().flatMap(({ name, status }) => {
      const unmet = unmetAttributes(status, wanted);
      return unmet ? { path: posix.join(root, name), unmet } : [];
    });
  const withMovedParent = (name: string): string =>
    receiving.has(posix.dirname(name)) ? name : withMovedParent(posix.dirname(name));
  const members = groupsOf(
    arriving.filter(({ status }) => status.type === 'file' || status.type === 'directory'),
    ({ name }) => withMovedParent(name),
  );
  const stagedFile = ({ name, status }: TreeEntry): StagedFile => ({
    name: posix.basename(name),
    old: replaced.get(name),
    attributes: replaced.has(name) ? finalAttributes(status, wanted) : {},
    members: members.get(name)?.map((member) => posix.relative(posix.dirname(name), member.name)) ?? [],
  });
  // No rename leads to another file system, so what belongs on one is first moved to a private folder there.
  const elsewhere = paths(
    dest,
    existing.filter(({ status }) => status.inode?.device !== home?.inode?.device),
  );

  await withScratchFolders(host, { folders: elsewhere, purpose: dest }, (scratchIn) => {
    const crossings: Script[] = [];
    const batches = [...groupsOf(moved, ({ name }) => posix.dirname(name))].map(([parent, inside]): Batch => {
      const folder = posix.join(dest, parent);
      const isElsewhere = elsewhere.includes(folder);
      const stage = isElsewhere ? scratchIn(folder) : posix.join(staged, parent);
      if (isElsewhere) crossings.push(inGroups(paths(staged, inside), (group) => sh`mv -t ${stage} -- ${group}`));
      return { stage, folder: `${folder}/`, files: inside.map(stagedFile) };
    });
    const afterwards = corrections(dest, existing);
    return host.run(
      lines([
        chmod('u+rwx', paths(staged, existing)),
        setManyAttributes(corrections(staged, arriving), true),
        chmod('u+w', paths(staged, [...readOnly, ...moved.filter(({ name }) => replaced.has(name))])),
        ...crossings,
        commitFiles(batches),
        durably(
          [...paths(dest, readOnly), ...afterwards.map(({ path }) => path)],
          lines([chmod('u-w', paths(dest, readOnly)), setManyAttributes(afterwards, false)]),
        ),
      ]),
    );
  });
}

/**
 * By name, the regular files whose places the archive's own take. The archive says which of its members are hard
 * links to each other, so a member that is or was one is a new file.
 */
async function replacedFiles(
  host: HostWriter,
  moved: readonly TreeEntry[],
  dest: string,
): Promise<Map<string, FileStatus>> {
  const files = moved.filter(({ status }) => status.type === 'file' && !hasOtherNames(status));
  const found = await Promise.all(
    files.map(async ({ name }) => {
      const old = await host.read(linkStatus, posix.join(dest, name));
      return old?.type === 'file' ? [[name, old] as const] : [];
    }),
  );
  const byInode = groupsOf(found.flat(), ([, old]) => inodeOf(old));
  return new Map([...byInode.values()].filter((names) => names.length === 1).flat());
}
