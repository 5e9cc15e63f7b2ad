import type { HostReader, PathPart } from '../../modules/module.ts';
import { AlteredPaths, nameOf, partsOf, resolve, type RealPath } from './real-paths.ts';

/** What a task has read on a host, and what it is about to alter there. */
export interface PathAccess {
  reads: readonly PathPart[];
  writes: readonly PathPart[];
  /** A user's command may run for long, and may wait for other tasks, so only other commands can conflict with it. */
  isCommand: boolean;
}

interface LockedPaths {
  all: RealPath[];
  written: AlteredPaths;
}

/** One task's lock on some paths of a host. */
export class PathLock {
  readonly access: PathAccess;
  readonly released: Promise<void>;
  /** Asked of the host only once another task is at work there. */
  resolved: LockedPaths | undefined;
  #resolving: Promise<void> | undefined;
  #release: (() => void) | undefined;
  readonly #names: Record<'reads' | 'writes', Set<string>>;

  constructor(
    private readonly host: HostReader,
    { reads, writes, isCommand }: PathAccess,
  ) {
    this.access = { reads: partsOf(reads), writes: partsOf(writes), isCommand };
    this.#names = { reads: new Set(reads.map(nameOf)), writes: new Set(writes.map(nameOf)) };
    this.released = new Promise((release) => (this.#release = release));
  }

  covers(access: PathAccess): boolean {
    if (access.isCommand !== this.access.isCommand) return false;
    return (['reads', 'writes'] as const).every((kind) =>
      access[kind].every((part) => this.#names[kind].has(nameOf(part))),
    );
  }

  resolve(): Promise<void> {
    const real = (parts: PathAccess['reads']): Promise<RealPath[]> =>
      Promise.all(parts.map((part) => resolve(this.host, part)));
    this.#resolving ??= Promise.all([real(this.access.reads), real(this.access.writes)]).then(([reads, writes]) => {
      const written = new AlteredPaths();
      for (const path of writes) written.add(path);
      this.resolved = { all: [...reads, ...writes], written };
    });
    return this.#resolving;
  }

  /** The task that it waits for may move a link. */
  forgetResolved(): void {
    this.resolved = this.#resolving = undefined;
  }

  /** Until both are resolved, it knows only of paths that are spelled alike. */
  conflictsWith(other: PathLock): boolean {
    const written = this.resolved?.written;
    if (written && other.resolved) return other.resolved.all.some((path) => written.affecting(path) > 0);
    return [...this.#names.writes].some((name) => other.#names.writes.has(name));
  }

  release(): void {
    this.#release?.();
  }
}

/**
 * Keeps the tasks that work on one host from altering what another has read. A task holds one lock at most, takes it
 * whole, and waits for nothing of the run's while it has it, so no two can wait for each other.
 */
export class PathLocks {
  readonly #held = new Set<PathLock>();

  /** A task that is alone on the host asks it nothing. */
  async take(lock: PathLock, onWait: () => void): Promise<void> {
    if (lock.access.reads.length + lock.access.writes.length === 0) return;
    for (let waited = false; ;) {
      const others = [...this.#held].filter(({ access }) => access.isCommand === lock.access.isCommand);
      const conflicting = others.find((other) => other.conflictsWith(lock) || lock.conflictsWith(other));
      const unresolved = others.length === 0 ? [] : [lock, ...others].filter(({ resolved }) => !resolved);
      if (conflicting) {
        if (!waited) onWait();
        waited = true;
        lock.forgetResolved();
        await conflicting.released;
      } else if (unresolved.length > 0) await Promise.all(unresolved.map((each) => each.resolve()));
      else break;
    }
    this.#held.add(lock);
  }

  release(lock: PathLock): void {
    this.#held.delete(lock);
    lock.release();
  }
}
