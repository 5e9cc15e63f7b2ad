import type { Host, Inventory } from '../../config/inventory.ts';
import { matchHosts } from '../../config/patterns.ts';
import { InputError, type Diagnostic } from '../../diagnostics/diagnostic.ts';
import { didYouMean } from '../../diagnostics/suggest.ts';

/** Which part of the inventory a run converges. */
export interface Selection {
  limit?: string | undefined;
  tags?: readonly string[] | undefined;
  skipTags?: readonly string[] | undefined;
}

export function selectHosts(inventory: Inventory, limit: string | undefined): Host[] {
  const hosts = limit === undefined ? [...inventory.hosts.values()] : matchHosts(inventory, limit);
  const present = hosts.filter(({ absent }) => !absent);
  if (present.length === 0 && limit !== undefined && hosts.length > 0)
    throw new InputError({ message: `"${limit}" matches only absent hosts`, hint: 'add a master, which removes them' });
  if (present.length === 0)
    throw new InputError({ message: limit === undefined ? 'every host is absent' : `"${limit}" matches no host` });
  return present;
}

/** The absent hosts that a run may remove. A group never stands for one, so a limit must name it. */
export function selectAbsent(inventory: Inventory, limit: string | undefined): Host[] {
  return (limit === undefined ? [...inventory.hosts.values()] : matchHosts(inventory, limit)).filter(
    ({ absent }) => absent,
  );
}

/** Ansible's rules, with `always` and `never`. It remembers the tags that it was shown. */
export class TagFilter {
  readonly #seen = new Set(['all', 'always', 'never']);
  readonly #only: readonly string[];
  readonly #skip: readonly string[];

  constructor({ tags = ['all'], skipTags = [] }: Selection) {
    [this.#only, this.#skip] = [tags, skipTags];
  }

  readonly wants = (tags: readonly string[]): boolean => {
    for (const tag of tags) this.#seen.add(tag);
    if (tags.some((tag) => this.#skip.includes(tag))) return false;
    if (tags.some((tag) => tag === 'always' || this.#only.includes(tag))) return true;
    return this.#only.includes('all') && !this.#skip.includes('all') && !tags.includes('never');
  };

  unmatched(): Diagnostic[] {
    return [...this.#only, ...this.#skip]
      .filter((tag) => !this.#seen.has(tag))
      .map((tag) => ({ message: `no task has the tag "${tag}"`, hint: didYouMean(tag, this.#seen) }));
  }
}
