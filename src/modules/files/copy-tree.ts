import { posix } from 'node:path';
import { groupsOf } from '../../groups-of.ts';
import { TaskFailure, type Change, type HostReader } from '../module.ts';
import type { Attributes } from './attributes.ts';
import { BULK_FILE_BYTES, writeInBulk } from './bulk.ts';
import { inodeOf } from './commit.ts';
import { compare, deliver, folderAttributes, needsWriting, optionsFor, withContents } from './deliver.ts';
import type { Delivery, DeliveryOptions } from './deliver.ts';
import { assertFolderOrAbsent, makeFolders, missingFolders } from './folders.ts';
import { assertReplaceable, makeSymlink, type Place } from './links.ts';
import { formatMode } from './mode.ts';
import { linkStatus, linkTarget } from './readers.ts';
import { sourceDigest, type SourceTree } from './sources.ts';
import { assertFileOrAbsent, changeManyAttributes, readTarget, type FileTarget } from './write.ts';

/** Up to this many files are written one by one, each with its diff. */
const MOST_FILES_SHOWN = 16;

export interface TreeOptions extends DeliveryOptions {
  remote_src: boolean;
}

export interface TreeComparison {
  root: string;
  /** The root and the folders above it that do not exist. */
  missing: string[];
  folders: FileTarget[];
  folderModes: SourceTree['folderModes'];
  links: { place: Place; leadsTo: string }[];
  /** The files that are already so, those to write one by one, and those to write together. */
  kept: Delivery[];
  single: Delivery[];
  bulk: Delivery[];
}

/** `root` is `dest`, or the source's own folder inside it. */
export async function compareTree(
  host: HostReader,
  tree: SourceTree,
  { dest, root }: { dest: string; root: string },
  options: TreeOptions,
): Promise<TreeComparison> {
  const below = (name: string): string => posix.join(root, name);
  const readPlace = async (path: string): Promise<Place> => {
    const [own, leadsTo] = await Promise.all([host.read(linkStatus, path), host.read(linkTarget, path)]);
    return { path, own, leadsTo };
  };
  const [missing, folders, links, files] = await Promise.all([
    missingFolders(host, dest),
    Promise.all([...(root === dest ? [] : [root]), ...tree.folders.map(below)].map((path) => readTarget(host, path))),
    Promise.all(tree.links.map(async ({ name, leadsTo }) => ({ place: await readPlace(below(name)), leadsTo }))),
    Promise.all(tree.files.map(({ name, source }) => compare(host, source, below(name), options))),
  ]);

  const stale = files.filter((file) => needsWriting(file, options));
  if (stale.length > 0 && options.force) await assertLinksAgree(host, files);
  const allowsBulk = stale.length > MOST_FILES_SHOWN && options.validate === undefined && options.backup !== true;
  const isBulk = ({ source, target }: Delivery): boolean =>
    allowsBulk && source.size <= BULK_FILE_BYTES && target.isLink !== true;
  const single = stale.filter((file) => !isBulk(file));
  return {
    root,
    missing,
    folders,
    folderModes: tree.folderModes,
    links,
    kept: files.filter((file) => !needsWriting(file, options)),
    single:
      stale.length > MOST_FILES_SHOWN
        ? single
        : await Promise.all(single.map((file) => withContents(host, file, options))),
    bulk: stale.filter(isBulk),
  };
}

/** A hard link stays one, so two names of one file cannot get different content. */
async function assertLinksAgree(host: HostReader, files: readonly Delivery[]): Promise<void> {
  const linked = [...groupsOf(files, ({ target }) => inodeOf(target.status)).values()].filter(
    ({ length }) => length > 1,
  );
  await Promise.all(
    linked.map(async (names) => {
      const digests = await Promise.all(names.map(({ source }) => sourceDigest(host, source)));
      const other = names.find((_, i) => digests[i] !== digests[0]);
      if (!other) return;
      throw new TaskFailure(`${names[0].target.path} and ${other.target.path} are one file, but their sources differ`, {
        hint: 'remove one of these links on the host',
      });
    }),
  );
}

export function treeChanges(tree: TreeComparison, options: TreeOptions): Change[] {
  const { root, missing, folders, folderModes, links, kept, single, bulk } = tree;
  const ofFolders = folderAttributes(options);
  const ofNewFolder = (path: string): Attributes => {
    const own = folderModes?.get(posix.relative(root, path));
    return { ...ofFolders, mode: ofFolders.mode ?? (own === undefined ? undefined : formatMode(own)) };
  };
  const ofFile = (file: Delivery): DeliveryOptions => optionsFor(file, options, options.remote_src);
  folders.forEach(assertFolderOrAbsent);
  for (const { target } of [...kept, ...bulk]) assertFileOrAbsent(target);

  return [
    ...makeFolders([...missing, ...folders.filter(({ status }) => !status).map(({ path }) => path)], ofNewFolder),
    ...single.flatMap((file) => deliver(file, ofFile(file))),
    ...writeInBulk(
      root,
      bulk.map((file) => ({ ...file, attributes: ofFile(file) })),
    ),
    ...links.flatMap(({ place, leadsTo }) => {
      if (place.own && !options.force) return [];
      assertReplaceable(place, options.force);
      return makeSymlink(place, leadsTo, undefined).map((change) => ({ ...change, predicts: undefined }));
    }),
    ...changeManyAttributes([
      ...folders.map((target) => ({ target, wanted: ofFolders })),
      ...(options.force ? kept.map((file) => ({ target: file.target, wanted: ofFile(file) })) : []),
    ]),
  ];
}
