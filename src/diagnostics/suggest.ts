import leven from 'leven';
import { memoize } from '../memoize.ts';

/** The candidate that `name` is most likely a misspelling of. */
export function nearest(name: string, candidates: Iterable<string>, maxDistance?: number): string | undefined {
  let best: string | undefined;
  let bestDistance = (maxDistance ?? Math.max(2, Math.floor(name.length / 3))) + 1;
  const wanted = name.toLowerCase();
  for (const candidate of candidates) {
    if (Math.abs(candidate.length - name.length) >= bestDistance) continue;
    const distance = leven(wanted, candidate.toLowerCase(), { maxDistance: bestDistance });
    if (distance < bestDistance && distance < name.length) [best, bestDistance] = [candidate, distance];
  }
  return best;
}

export function didYouMean(name: string, candidates: Iterable<string>): string | undefined {
  const match = nearest(name, candidates);
  return match === undefined ? undefined : `did you mean "${match}"?`;
}

interface Branch {
  next: Map<string, Branch>;
  /** The first name that ends here. */
  name?: { text: string; position: number };
}

/** Gives what `nearest` would, for many names, without comparing each with every candidate. */
export class NameIndex {
  readonly #root: Branch = { next: new Map() };

  constructor(candidates: Iterable<string>) {
    for (const [position, text] of [...candidates].entries()) {
      let branch = this.#root;
      for (const letter of text.toLowerCase().split(''))
        branch = memoize(branch.next, letter, () => ({ next: new Map() }));
      branch.name ??= { text, position };
    }
  }

  nearest(name: string, maxDistance: number): string | undefined {
    for (let distance = 0; distance <= Math.min(maxDistance, name.length - 1); distance++) {
      const [first] = this.#within(name.toLowerCase(), distance).sort((a, b) => a.position - b.position);
      if (first) return first.text;
    }
    return undefined;
  }

  /** Each branch has one row of Levenshtein's table, and is left once all of that is over the distance. */
  #within(wanted: string, distance: number): NonNullable<Branch['name']>[] {
    const found = [];
    const open = [{ branch: this.#root, above: Array.from({ length: wanted.length + 1 }, (_, i) => i) }];
    for (const { branch, above } of open) {
      if (branch.name && (above.at(-1) ?? 0) <= distance) found.push(branch.name);
      for (const [letter, next] of branch.next) {
        const row = [(above[0] ?? 0) + 1];
        for (let i = 0; i < wanted.length; i++) {
          const replaced = (above[i] ?? 0) + Number(wanted[i] !== letter);
          row.push(Math.min(replaced, (row[i] ?? 0) + 1, (above[i + 1] ?? 0) + 1));
        }
        if (row.some((cost) => cost <= distance)) open.push({ branch: next, above: row });
      }
    }
    return found;
  }
}
