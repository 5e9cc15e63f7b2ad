import { memoize } from '../../../memoize.ts';
import { isPrivate, tidyPath } from '../../../modules/files/paths.ts';
import { fileChecksum, fileContent } from '../../../modules/files/readers.ts';
import type { Change, HostReader, Module } from '../../../modules/module.ts';
import { textsIn } from '../../../schema/types.ts';
import { identityOf, readerFor } from '../../hosts/host-access.ts';
import { resolve } from '../../hosts/real-paths.ts';
import type { Session } from '../../hosts/session.ts';
import { filesOfCommand, type CommandFiles } from './command-files.ts';
import type { ModuleCall } from './convergence.ts';
import type { Outcome } from './outcome.ts';
import { publicTexts } from './redaction-policy.ts';

const CONTENT_READERS = new Set<unknown>([fileContent, ...Object.values(fileChecksum)]);
/** What `backup: true` appends to the name of a file. */
const BACKUP_SUFFIX = /\.\d+\.[\d@:-]+~$/;
/** A text of a result counts as taken from a file from this length. */
const MIN_QUOTED_LENGTH = 4;

interface FileLocation {
  /** With every link followed. */
  real: string;
  /** Its mode, or that of a folder above it, keeps others from reading it. */
  isPrivate: boolean;
}

/** What a run knows of one host's files. */
interface KnownFiles {
  /** Those that hold secrets, or would after a plan, besides the ones that the host lists. */
  secret: Set<string>;
  /** For the latest step, whose loop may edit one file many times. */
  places?: { since: number; byPath: Map<string, Promise<FileLocation>> };
}

const filesOfHosts = new WeakMap<Session, KnownFiles>();

/**
 * Runs an iteration, and notes in its outcome whether it read a file that holds a secret or is private.
 *
 * A file holds a secret once a task that was given one has managed it. The host lists those files, because a later run
 * may not get to that task, and cannot know a secret's old value.
 */
export async function trackSecretFiles(
  call: ModuleCall,
  run: (call: ModuleCall) => Promise<Outcome>,
): Promise<Outcome> {
  if (call.module.keepsSecrets ?? call.module.touchesNoHost) return run(call);
  const tracker = new SecretFileTracker(call);
  const outcome = await run({
    ...call,
    module: tracker.watching(call.module),
    showOutput: call.showOutput && !tracker.mayPrintSecret(),
    async beforeChange(change) {
      await call.beforeChange(change);
      await tracker.noteWrites(true);
    },
  });
  // A file that is already as wanted holds the secret too. If that cannot be recorded, the next run tries again.
  if (outcome.status !== 'unreachable') await tracker.noteWrites(!call.dry && outcome.status === 'ok').catch(() => []);
  return tracker.classify(outcome);
}

class SecretFileTracker {
  readonly #files: KnownFiles;
  readonly #command: CommandFiles;
  /** The answers about the content of files that the probe got, by path. */
  readonly #read = new Map<string, Promise<unknown>[]>();

  constructor(private readonly call: ModuleCall) {
    this.#files = memoize(filesOfHosts, call.target, () => ({ secret: new Set<string>() }));
    this.#command = filesOfCommand(this.#given('cmd', 'argv').join(' '), this.#given('chdir').join());
  }

  watching(module: Module): Module {
    const watched = (host: HostReader): HostReader => ({
      ...host,
      read: (reader, key) => {
        const answer = host.read(reader, key);
        if (CONTENT_READERS.has(reader)) memoize(this.#read, String(key), () => []).push(answer);
        return answer;
      },
    });
    return { ...module, probe: (wanted, host) => module.probe(wanted, watched(host)) };
  }

  /** Whether what the task prints while it runs, as a `validate` command may, could quote a secret. */
  mayPrintSecret(): boolean {
    return this.#printsSecret() || this.#paths('path', 'dest', 'src').some((path) => this.#isSecret(path));
  }

  async noteWrites(onHost: boolean): Promise<void> {
    const { target } = this.call;
    const unlisted = this.#written().filter((path) => !(onHost ? target.secretFiles.has(path) : this.#isSecret(path)));
    if (unlisted.length === 0) return;
    for (const path of unlisted) this.#files.secret.add(path);
    const places = await Promise.all(unlisted.map((path) => this.#locationOf(path)));
    const paths = [...new Set([...unlisted, ...places.map(({ real }) => real)])];
    for (const path of paths) this.#files.secret.add(path);
    if (onHost) await target.addSecretFiles(paths);
  }

  async classify(outcome: Outcome): Promise<Outcome> {
    const { module, target, dry, invocation } = this.call;
    // A plan only names the command, unless it is told to run it.
    const hasRun = !dry || invocation.settings.check_mode === false;
    if (hasRun && this.#printsSecret()) return { ...outcome, secretFile: { isInResult: true, checksums: [] } };
    const mayQuote =
      outcome.changes.some(({ diff }) => diff) ||
      outcome.status === 'failed' ||
      (module.reports === true && this.#read.size > 0);
    const followsLinks = mayQuote && target.secretFiles.size + this.#files.secret.size > 0;
    const holdsSecret = async (path: string): Promise<boolean> =>
      this.#isSecret(path) || (followsLinks && this.#isSecret((await this.#locationOf(path)).real));
    const paths = this.#managed();
    const [verdicts, changes] = await Promise.all([
      Promise.all(paths.map(holdsSecret)),
      Promise.all(outcome.changes.map((change) => this.#withPrivacy(change))),
    ]);
    const secret = paths.filter((_, index) => verdicts[index]);
    return { ...outcome, changes, ...(secret.length > 0 && { secretFile: await this.#takenFrom(secret, outcome) }) };
  }

  /** A diff shows the file that its change writes, and what that is copied from. */
  async #withPrivacy(change: Change): Promise<Change> {
    const { diff, predicts = [] } = change;
    if (!diff || diff.private) return change;
    const written = predicts.flatMap(({ reader, key }) => (reader === fileContent ? String(key) : []));
    const shown = written.length > 0 ? [...written, ...this.#sources()] : this.#managed();
    const places = await Promise.all(shown.map((path) => this.#locationOf(path)));
    return { ...change, diff: { ...diff, private: places.some((place) => place.isPrivate) } };
  }

  async #takenFrom(paths: readonly string[], { status, result }: Outcome): Promise<Outcome['secretFile']> {
    const { module, invocation } = this.call;
    const settled = await Promise.allSettled(paths.flatMap((path) => this.#read.get(path) ?? []));
    const answers = settled.map((answer) => answer.status === 'fulfilled' && answer.value);
    const contents = answers.filter((answer) => Buffer.isBuffer(answer));
    const given = publicTexts(invocation);
    const texts = textsIn(result).filter((text) => text.length >= MIN_QUOTED_LENGTH && !given.includes(text));
    const isQuoted = (content: Buffer): boolean => module.reports ?? texts.some((text) => content.includes(text));
    return {
      // The message of a failure becomes part of the result.
      isInResult: status === 'failed' || contents.some(isQuoted),
      checksums: answers.filter((answer) => typeof answer === 'string'),
    };
  }

  /** The files into which the task puts a secret. */
  #written(): string[] {
    const { module, invocation } = this.call;
    const { secrets, secretParts, settings } = invocation;
    const { redirected, copied } = this.#command;
    const copies = copied.flatMap(({ from, to }) => (this.#isSecret(from) ? to : []));
    const outputsSecret = secrets !== undefined || settings.no_log === true || this.#printsSecret();
    const writesSecret =
      secretParts !== undefined || settings.no_log === true || this.#sources().some((path) => this.#isSecret(path));
    return [
      ...copies,
      ...(outputsSecret ? redirected : []),
      ...(writesSecret && !module.reports ? this.#managed() : []),
    ];
  }

  #printsSecret(): boolean {
    return this.#command.printed.some((path) => this.#isSecret(path));
  }

  /** The files on the host that the task copies. */
  #sources(): string[] {
    const isIn = (path: string, src: string): boolean => path === src || path.startsWith(`${src}/`);
    return this.#paths('src').flatMap((src) => [...this.#read.keys()].filter((path) => isIn(path, src)));
  }

  /** A module that reads by scripts of its own is taken to work on the path that it is given. */
  #managed(): string[] {
    return this.#read.size > 0 ? [...this.#read.keys()] : this.#paths('path', 'dest');
  }

  #given(...names: string[]): string[] {
    return names.flatMap((name) => textsIn(this.call.invocation.params[name]?.value));
  }

  #paths(...names: string[]): string[] {
    return this.#given(...names).flatMap((path) => (path.startsWith('/') ? tidyPath(path) : []));
  }

  #isSecret(path: string): boolean {
    const names = [path, path.replace(BACKUP_SUFFIX, '')];
    return names.some((name) => this.call.target.secretFiles.has(name) || this.#files.secret.has(name));
  }

  #locationOf(path: string): Promise<FileLocation> {
    const { fleet, target, invocation, since } = this.call;
    if (this.#files.places?.since !== since) this.#files.places = { since, byPath: new Map() };
    const host = readerFor(fleet, target, identityOf(invocation.settings, target), { notBefore: () => 0 });
    // A file that cannot be placed may be anywhere.
    const find = (): Promise<FileLocation> => locate(host, path).catch(() => ({ real: path, isPrivate: true }));
    return memoize(this.#files.places.byPath, path, find);
  }
}

/** It asks what the file modules ask, so that a plan answers from its predictions, and mostly without a round trip. */
async function locate(host: HostReader, path: string): Promise<FileLocation> {
  const real = (await resolve(host, { path })).entry.path;
  if (real === '') return { real: path, isPrivate: true };
  return { real, isPrivate: await isPrivate(host, real) };
}
