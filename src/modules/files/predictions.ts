import { createHash } from 'node:crypto';
import { predict, type Prediction } from '../module.ts';
import { ALGORITHMS, fileAccess, fileChecksum, fileContent, fileStatus, linkStatus, linkTarget } from './readers.ts';
import type { Algorithm, FileStatus } from './readers.ts';

export function digest(bytes: Uint8Array, algorithm: Algorithm = 'sha256'): string {
  return createHash(algorithm).update(bytes).digest('hex');
}

export function modifiedNow(status: FileStatus): FileStatus {
  return { ...status, modified: Math.floor(Date.now() / 1000) };
}

/** When the path is a link, the status is that of what it leads to, and the link stays as it is. */
export function predictStatus(path: string, status: FileStatus | undefined, isLink = false): Prediction[] {
  const exists = status !== undefined;
  const access = { readable: exists, writeable: exists, executable: exists && (status.mode & 0o111) !== 0 };
  const followed = [predict(fileStatus, path, status), predict(fileAccess, path, access)];
  return isLink ? followed : [...followed, predict(linkStatus, path, status), predict(linkTarget, path, undefined)];
}

/** Undefined for what is not a regular file. */
export function predictContent(path: string, content: Buffer | undefined): Prediction[] {
  return [
    predict(fileContent, path, content),
    ...ALGORITHMS.map((name) => ({
      reader: fileChecksum[name],
      key: path,
      // Worked out only if a later task of a plan asks.
      get value() {
        return content && digest(content, name);
      },
    })),
  ];
}

export function predictAbsent(path: string): Prediction[] {
  return [...predictStatus(path, undefined), ...predictContent(path, undefined)];
}
