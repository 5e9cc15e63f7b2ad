import { ancestors, tidyPath } from '../../modules/files/paths.ts';
import { linkStatus, linkTarget } from '../../modules/files/readers.ts';
import { TaskFailure, type Change, type HostReader, type PathPart, type Paths } from '../../modules/module.ts';
import { prefetch } from '../../modules/prefetch.ts';
import type { AnyReader } from './reads.ts';

/** A name in a host's file system, which need not exist. */
interface FileEntry {
  /** With no link in it. */
  path: string;
  /** By inode if it exists, and otherwise by its folder's id and its name. */
  id: string;
  /** Two entries that share one of these are the same file, be it through a hard link or a bind mount. */
  names: string[];
  folder?: FileEntry;
  isLink?: boolean;
}

/** Where a path leads, and the links on the way. */
export interface RealPath {
  entry: FileEntry;
  part: PathPart['part'];
  links: FileEntry[];
}

const ROOT: FileEntry = { path: '', id: '', names: ['/'] };
/** Linux's own limit. */
const MAX_LINKS = 40;

export const WHOLE_HOST: PathPart = { path: '/' };

/** Without repeats. Where a relative path starts is not known here, so it stands for the whole host. */
export function partsOf(paths: Paths): PathPart[] {
  const parts = paths
    .map((each) => (typeof each === 'string' ? { path: each } : each))
    .map((each) => (each.path.startsWith('/') ? each : WHOLE_HOST));
  return [...new Map(parts.map((each) => [nameOf(each), each])).values()];
}

export function nameOf({ path, part, follow = true, input = false }: PathPart): string {
  return `${part ?? 'all'} ${follow} ${input} ${path}`;
}

export function isWholeHost({ path, part }: PathPart): boolean {
  return path === '/' && part === undefined;
}

/** Undefined if the change may alter anything. */
export function alteredBy({ predicts, alters }: Change): PathPart[] | undefined {
  if (!predicts?.length && !alters) return undefined;
  const predicted = (predicts ?? []).flatMap(
    ({ reader, key }: { reader: AnyReader; key: unknown }) => reader.paths?.(key) ?? [WHOLE_HOST],
  );
  const parts = partsOf([...predicted, ...(alters ?? [])]).filter(({ input }) => !input);
  return parts.some(isWholeHost) ? undefined : parts;
}

/** A path that the host cannot follow may lead anywhere. */
export async function resolve(host: HostReader, { path, part, follow = true }: PathPart): Promise<RealPath> {
  const links: FileEntry[] = [];
  try {
    return { entry: await walk(host, path, follow, links), part, links };
  } catch (error) {
    if (!(error instanceof TaskFailure)) throw error;
    return { entry: ROOT, part: undefined, links: [] };
  }
}

async function walk(host: HostReader, given: string, follow: boolean, links: FileEntry[]): Promise<FileEntry> {
  const path = tidyPath(given);
  const steps = path.split('/').filter(Boolean);
  if (steps.length > 0) for (const each of [...ancestors(path), path]) prefetch(host, linkStatus, each);
  let entry = ROOT;
  for (const [index, step] of steps.entries()) {
    const folder = entry;
    entry = step === '..' ? (folder.folder ?? ROOT) : await entryIn(host, folder, step);
    if (!entry.isLink || (!follow && index === steps.length - 1)) continue;
    const target = await host.read(linkTarget, entry.path);
    if (target === undefined || links.push(entry) > MAX_LINKS) throw new TaskFailure(`cannot follow ${entry.path}`);
    const start = target.startsWith('/') ? target : `${folder.path}/${target}`;
    return walk(host, [start, ...steps.slice(index + 1)].join('/'), follow, links);
  }
  return entry;
}

async function entryIn(host: HostReader, folder: FileEntry, name: string): Promise<FileEntry> {
  const [path, inFolder] = [`${folder.path}/${name}`, `${folder.id}/${name}`];
  const status = await host.read(linkStatus, path);
  const id = status?.inode ? `${status.inode.device}:${status.inode.number}` : inFolder;
  return { path, id, names: [path, inFolder, id], folder, isLink: status?.type === 'link' };
}

function namesAbove({ folder }: FileEntry): string[] {
  return folder ? [...folder.names, ...namesAbove(folder)] : [];
}

/** Paths that are altered, each with a rising number. Every look-up gives the highest that applies, or 0. */
export class AlteredPaths {
  readonly #orders = new Map<string, number>();

  add({ entry, part }: RealPath, order = 1): void {
    for (const name of entry.names) this.#orders.set(`${part ?? 'all'} ${name}`, order);
    for (const name of namesAbove(entry)) this.#orders.set(`below ${name}`, order);
  }

  /** Of those that may change what is read at this path. */
  affecting(path: RealPath): number {
    const parts = path.part ? [path.part] : ['status', 'content', 'below'];
    return Math.max(this.covering(path), this.onTheWayTo(path), this.#highest(parts, path.entry.names));
  }

  /** Of those that may make it lead elsewhere. */
  onTheWayTo({ links }: RealPath): number {
    return Math.max(0, ...links.map((entry) => this.affecting({ entry, part: 'status', links: [] })));
  }

  /** Of those that take in all of this path. */
  covering({ entry }: RealPath): number {
    return this.#highest(['all'], [...entry.names, ...namesAbove(entry)]);
  }

  below({ entry }: RealPath): number {
    return this.#highest(['below'], entry.names);
  }

  #highest(classes: readonly string[], names: readonly string[]): number {
    return Math.max(...classes.flatMap((kind) => names.map((name) => this.#orders.get(`${kind} ${name}`) ?? 0)));
  }
}
