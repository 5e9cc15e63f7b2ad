import { existsSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { homedir, tmpdir, userInfo } from 'node:os';
import { dirname, join, relative } from 'node:path';
import { hasCode } from '../local/errors.ts';
import { memoize } from '../memoize.ts';
import { messageOf } from '../message-of.ts';
import { unlessThrown } from '../unless-thrown.ts';
import { Unreachable } from './link.ts';

/** A file that exists but cannot be read is an error: it may hold the very key that refuses an impostor. */
export function readIfPresent(path: string): string | undefined {
  try {
    return readFileSync(path, 'utf8');
  } catch (error) {
    if (hasCode(error, 'ENOENT', 'ENOTDIR')) return undefined;
    throw new Unreachable(`cannot read ${path}: ${messageOf(error)}`);
  }
}

/** The controller's account. In a container it may have no entry in the password file. */
export function localAccount(): { username: string; homedir: string } {
  return unlessThrown(() => userInfo()) ?? { username: process.env.USER ?? '', homedir: homedir() };
}

/** `$HOME`, and the home in the password file, which is the only one that ssh knows. They differ in many containers. */
export class Homes {
  readonly #variable = homedir();
  readonly #account = localAccount().homedir;
  readonly #located = new Map<string, string>();

  /** Expands a leading `~` to `$HOME`, unless only the account's home has the file. */
  locate(path: string): string {
    if (!path.startsWith('~/')) return path;
    return memoize(this.#located, path, () => {
      const [own, account] = [join(this.#variable, path.slice(2)), join(this.#account, path.slice(2))];
      return existsSync(own) || !existsSync(account) ? own : account;
    });
  }

  /** For a path in which ssh may have expanded a `~`: the file that `locate` finds, and then the path itself. */
  alternatives(path: string): string[] {
    if (!path.startsWith(join(this.#account, '.ssh/'))) return [this.locate(path)];
    return [...new Set([this.locate(`~/${relative(this.#account, path)}`), path])];
  }

  /** False for a file that ssh would not find by itself. */
  isWhereSshLooks(path: string): boolean {
    return relative(this.#variable, this.#account) === '' || !path.startsWith(join(this.#variable, '.ssh/'));
  }
}

/** A private file for ssh to read or run. It is written on first use, and removed at exit. */
export class TemporaryFile {
  #path: string | undefined;

  constructor(
    private readonly name: string,
    private readonly content: string,
  ) {}

  get path(): string {
    if (this.#path !== undefined) return this.#path;
    try {
      const path = join(mkdtempSync(join(tmpdir(), 'kprov-')), this.name);
      writeFileSync(path, this.content, { mode: 0o700 });
      process.once('exit', this.remove);
      return (this.#path = path);
    } catch (error) {
      throw new Unreachable(`cannot write a file for ssh: ${messageOf(error)}`, 'set TMPDIR to a writable folder');
    }
  }

  readonly remove = (): void => {
    process.off('exit', this.remove);
    if (this.#path !== undefined) rmSync(dirname(this.#path), { recursive: true, force: true });
    this.#path = undefined;
  };
}
