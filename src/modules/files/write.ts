import { memoize } from '../../memoize.ts';
import { sh, type Script } from '../../remote/script.ts';
import { StaleRead, TaskFailure, type Change, type HostReader, type TextDiff } from '../module.ts';
import { replaceFile, type WriteOptions } from './atomic.ts';
import { describeAttributes, newStatus, unmetAttributes, withAttributes, type Attributes } from './attributes.ts';
import { undoFileOf } from './commit.ts';
import { durably } from './durable.ts';
import { decodeText, encodeText } from './encoding.ts';
import { isWorldReadable } from './mode.ts';
import { resolvePath } from './paths.ts';
import { digest, modifiedNow, predictAbsent, predictContent, predictStatus } from './predictions.ts';
import { fileContent, fileStatus, linkStatus, type FileStatus } from './readers.ts';
import { backupResult } from './results.ts';
import { describeCorrections, setManyAttributes } from './tree.ts';

/** An absolute path and what it leads to, which is undefined when absent. */
export interface FileTarget {
  path: string;
  status: FileStatus | undefined;
  /** The path is a symbolic link, which writing leaves in place. */
  isLink?: boolean;
}

export interface TextFile extends FileTarget {
  /** Bytes that are not UTF-8 survive being written back. Undefined when absent. */
  text: string | undefined;
}

/** The path is absolute. */
export async function readTarget(host: HostReader, path: string): Promise<FileTarget> {
  const own = await host.read(linkStatus, path);
  const isLink = own?.type === 'link';
  return { path, status: isLink ? await host.read(fileStatus, path) : own, isLink };
}

export function assertFileOrAbsent({ path, status }: FileTarget): void {
  if (status === undefined || status.type === 'file') return;
  throw new TaskFailure(`${path} is ${status.type === 'directory' ? 'a folder' : 'not a regular file'}`);
}

/** All iterations of a loop over one file are probed at once, and get the same bytes. */
const decoded = new WeakMap<Buffer, string>();

export async function readTextFile(host: HostReader, path: string): Promise<TextFile> {
  const absolute = await resolvePath(host, path);
  const undoFile = undoFileOf(absolute);
  const [target, content, undo] = await Promise.all([
    readTarget(host, absolute),
    host.read(fileContent, absolute),
    undoFile === undefined ? undefined : host.read(linkStatus, undoFile),
  ]);
  assertFileOrAbsent(target);
  if (undoFile !== undefined && undo && undo.uid === target.status?.uid) {
    throw new TaskFailure(`${absolute} may be half written, since a write to it was interrupted`, {
      hint: `its old content is in ${undoFile}; put that back with cp, and remove ${undoFile}`,
    });
  }
  if (Boolean(target.status) !== Boolean(content)) throw new TaskFailure(`${absolute} changed while it was being read`);
  return { ...target, text: content && memoize(decoded, content, () => decodeText(content)) };
}

/** Replaces the file atomically, keeping the attributes that `options` leaves out. None when it is already so. */
export function writeTextFile(file: TextFile, text: string, options: WriteOptions = {}): Change[] {
  if (file.text === text) return changeAttributes(file, options);
  const content = encodeText(text);
  // In a plan, the next edit of the file reads these very bytes.
  decoded.set(content, text);
  const change = writeBytes(file, content, options, file);
  return [{ ...change, diff: textDiff(file, text, statusAfterWrite(file, 0, options)) }];
}

const STALE = 'stale';

/** Another program may write to the file between the probe and the change. */
function stopUnlessAsRead({ text }: TextFile): Script {
  const test =
    text === undefined
      ? sh`[ ! -e "$target" ]`
      : sh`[ "$(sha256sum <"$target")" = ${`${digest(encodeText(text))}  -`} ]`;
  return sh`${test} || { printf ${STALE}; exit; }`;
}

/** Without a diff, and whether or not the content differs. `asRead` is the file that the content was made from. */
export function writeBytes(target: FileTarget, content: Buffer, options: WriteOptions, asRead?: TextFile): Change {
  const { path, status, isLink } = target;
  return {
    summary: describeWrite(target, options),
    predicts: [
      ...predictStatus(path, modifiedNow(statusAfterWrite(target, content.length, options)), isLink),
      ...predictContent(path, content),
    ],
    async apply(host) {
      const script = replaceFile(path, status, sh`cat >"$temp"`, options, asRead && stopUnlessAsRead(asRead));
      const printed = await host.run(script, { stdin: content });
      if (printed === STALE) throw new StaleRead(`${path} keeps changing while it is being edited`);
      return backupResult(printed);
    },
  };
}

/** A link is removed, not what it leads to. */
export function removeFile(file: TextFile): Change[] {
  if (file.status === undefined && file.isLink !== true) return [];
  return [{ ...unlink(file.path), diff: textDiff(file, '', undefined) }];
}

export function unlink(path: string): Change {
  return { summary: `remove ${path}`, predicts: predictAbsent(path), apply: durably([path], sh`rm -f -- ${path}`) };
}

/** None when the target is absent or already so. */
export function changeAttributes(target: FileTarget, wanted: Attributes): Change[] {
  return changeManyAttributes([{ target, wanted }]);
}

export function changeManyAttributes(entries: readonly { target: FileTarget; wanted: Attributes }[]): Change[] {
  const wrong = entries.flatMap(({ target: { path, status, isLink }, wanted }) => {
    const unmet = status && unmetAttributes(status, wanted);
    return unmet ? { path, status, isLink, unmet } : [];
  });
  const [first] = wrong;
  if (!first) return [];
  const predicts = wrong.flatMap((one) => predictStatus(one.path, withAttributes(one.status, one.unmet), one.isLink));
  const paths = wrong.map(({ path }) => path);
  const apply = durably(paths, setManyAttributes(wrong, false));
  return [{ summary: describeCorrections(first, wrong.length), predicts, apply }];
}

export function statusAfterWrite({ status }: FileTarget, size: number, wanted: Attributes): FileStatus {
  return { ...withAttributes(status ?? newStatus('file'), wanted), size };
}

export function describeWrite({ path, status }: FileTarget, wanted: Attributes): string {
  if (!status) return `create ${path}`;
  const unmet = unmetAttributes(status, wanted);
  return `update ${path}${unmet ? ` (${describeAttributes(status, unmet)})` : ''}`;
}

export function textDiff(file: TextFile, after: string, statusAfter: FileStatus | undefined): TextDiff {
  const isPublic = [file.status, statusAfter].every((status) => !status || isWorldReadable(status.mode));
  return { before: file.text ?? '', after, private: !isPublic };
}
