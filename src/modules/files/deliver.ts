import { sh } from '../../remote/script.ts';
import { fields, Type, type Static } from '../../schema/types.ts';
import type { Change, HostReader, Verdict } from '../module.ts';
import { flag, hostPath, text } from '../schemas.ts';
import { locateTarget, replaceFile, type WriteOptions } from './atomic.ts';
import type { Attributes } from './attributes.ts';
import { decodeText } from './encoding.ts';
import { makeFolders, missingFolders } from './folders.ts';
import { formatMode } from './mode.ts';
import { checkWriteOptions, WRITE_PARAMS } from './params.ts';
import { resolvePath, tidyPath } from './paths.ts';
import { digest } from './predictions.ts';
import { fileChecksum, fileContent } from './readers.ts';
import { BackupResult, backupResult, statusResult, StatusResult } from './results.ts';
import { loadIfSmall, SMALL_FILE_BYTES, sourceDigest, type FileSource } from './sources.ts';
import { upload, withScratchFolder } from './transfer.ts';
import { assertFileOrAbsent, changeAttributes, describeWrite, readTarget } from './write.ts';
import { statusAfterWrite, textDiff, writeBytes, type FileTarget } from './write.ts';

/** The parameters that `copy` and `template` share. */
export const DELIVERY_PARAMS = {
  dest: hostPath('The path on the host. A folder, or a path that ends in `/`, gets the file under its own name.'),
  force: flag(true, 'Replace a file that differs. With `false`, an existing file keeps its content, owner and mode.'),
  follow: flag(true, 'Write through a link at `dest`. With `false`, the file replaces the link.'),
  ...WRITE_PARAMS,
  mode: text("Permissions, in octal (`0644`) or symbolic (`u=rw,go=r`), or `preserve` for the source's."),
};

export const DeliveryResult = fields({
  dest: Type.String({ description: 'The absolute path of the file or folder.' }),
  checksum: text('The SHA-1 of the content. A large file, or an unchanged one from `src` of `copy`, has none.'),
  ...StatusResult.properties,
  ...BackupResult.properties,
});

export interface DeliveryOptions extends WriteOptions {
  dest: string;
  force: boolean;
  directory_mode?: string | undefined;
}

/** A source set against the file that it is to become. */
export interface Delivery {
  source: FileSource;
  target: FileTarget;
  isSame: boolean;
  /** The content that will be replaced, where a diff is worth showing. */
  before?: Buffer | undefined;
  /** The folders to make first. */
  missing?: string[];
}

export function checkDeliveryOptions(options: DeliveryOptions): void {
  checkWriteOptions({ ...options, mode: options.mode === 'preserve' ? undefined : options.mode });
}

/** Takes one round trip, unless the file is so large that reading it is worse than a second one. */
export async function compare(
  host: HostReader,
  source: FileSource,
  path: string,
  options: DeliveryOptions,
): Promise<Delivery> {
  const isEager = options.force && source.size <= 16 * SMALL_FILE_BYTES;
  const checksum = (of: string): Promise<string | undefined> => host.read(fileChecksum.sha256, of);
  const early = isEager ? [path, ...(source.on === 'host' ? [source.path] : [])].map(checksum) : [];
  const [found] = await Promise.all([readTarget(host, path), ...early]);
  const replacesLink = found.isLink === true && options.follow === false && options.force;
  const target = replacesLink ? { path, status: undefined } : found;
  if (!options.force || target.status?.size !== source.size) return { source, target, isSame: false };
  const [present, wanted] = await Promise.all([early[0] ?? checksum(path), sourceDigest(host, source)]);
  return { source, target, isSame: present === wanted };
}

export function needsWriting({ target, isSame }: Delivery, { force }: DeliveryOptions): boolean {
  return !isSame && (force || !target.status);
}

/** Fetches both sides of a small file that is to be written, for its diff. */
export async function withContents(
  host: HostReader,
  comparison: Delivery,
  options: DeliveryOptions,
): Promise<Delivery> {
  if (!needsWriting(comparison, options) || comparison.source.size > SMALL_FILE_BYTES) return comparison;
  const { path, status } = comparison.target;
  const [source, before] = await Promise.all([
    loadIfSmall(host, comparison.source),
    status && status.size <= SMALL_FILE_BYTES ? host.read(fileContent, path) : undefined,
  ]);
  return { ...comparison, source, before };
}

/** Compares a lone file with `dest`, or with `name` inside it if that is a folder. */
export async function probeDelivery(
  host: HostReader,
  source: FileSource,
  name: string | undefined,
  options: DeliveryOptions,
): Promise<Delivery> {
  const dest = await resolvePath(host, options.dest);
  const atDest = options.dest.endsWith('/') ? undefined : await compare(host, source, dest, options);
  const staysAtDest = atDest && (name === undefined || atDest.target.status?.type !== 'directory');
  const comparison = staysAtDest ? atDest : await compare(host, source, tidyPath(`${dest}/${name ?? ''}`), options);
  const needsFolder = !atDest && !comparison.target.status;
  const [complete, missing] = await Promise.all([
    withContents(host, comparison, options),
    needsFolder ? missingFolders(host, dest) : [],
  ]);
  return { ...complete, missing };
}

/** A new copy of a host's file has that file's mode, so that a private one does not become public. */
export function optionsFor(
  { source, target }: Delivery,
  options: DeliveryOptions,
  isFromHost: boolean,
): DeliveryOptions {
  if (options.mode === 'preserve') return { ...options, mode: formatMode(source.mode) };
  if (options.mode === undefined && isFromHost && !target.status)
    return { ...options, mode: formatMode(source.mode & 0o777) };
  return options;
}

export function folderAttributes({ owner, group, directory_mode }: DeliveryOptions): Attributes {
  return { owner, group, mode: directory_mode };
}

/** Takes options that came through `optionsFor`. */
export function deliver(comparison: Delivery, options: DeliveryOptions): Change[] {
  const { source, target, before } = comparison;
  assertFileOrAbsent(target);
  if (!needsWriting(comparison, options)) return options.force ? changeAttributes(target, options) : [];
  if (source.on !== 'memory')
    return [{ summary: describeWrite(target, options), alters: [target.path], apply: stream(source, target, options) }];

  const change = writeBytes(target, source.bytes, options);
  const isBinary = source.bytes.includes(0) || before?.includes(0) === true;
  if (isBinary || source.size > SMALL_FILE_BYTES || (target.status && !before)) return [change];
  const file = { ...target, text: before && decodeText(before) };
  const diff = textDiff(file, decodeText(source.bytes), statusAfterWrite(target, source.size, options));
  return [{ ...change, diff }];
}

function stream(
  source: FileSource & { path: string },
  { path, status }: FileTarget,
  options: WriteOptions,
): Change['apply'] {
  if (source.on === 'host') {
    const script = replaceFile(path, status, sh`cat -- ${source.path} >"$temp"`, options);
    return async (host) => backupResult(await host.run(script));
  }
  const locate = locateTarget(path, options);
  return (host) =>
    withScratchFolder(host, { locate, purpose: path }, async (scratch) => {
      const temp = `${scratch}/new`;
      await upload(host, source, temp);
      return backupResult(await host.run(replaceFile(path, status, sh`mv -T -- ${temp} "$temp"`, options)));
    });
}

/** The whole verdict for a lone file. */
export function deliveryVerdict(
  comparison: Delivery,
  given: DeliveryOptions,
  isFromHost = false,
): Verdict<Static<typeof DeliveryResult>> {
  const { source, target, missing = [] } = comparison;
  const options = optionsFor(comparison, given, isFromHost);
  const isLeftAlone = !options.force && target.status !== undefined;
  const result = {
    dest: target.path,
    ...statusResult(isLeftAlone ? target.status : statusAfterWrite(target, source.size, options)),
    ...(source.on === 'memory' && { checksum: digest(source.bytes, 'sha1') }),
  };
  return { changes: [...makeFolders(missing, () => folderAttributes(given)), ...deliver(comparison, options)], result };
}
