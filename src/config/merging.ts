import { isMap } from '../schema/types.ts';
import { childOf } from '../template/lookup.ts';
import type { Gaps } from '../template/provenance.ts';

/** A final value, such as a task's result. Nothing in it is rendered, or copied. */
export class Resolved {
  constructor(
    readonly value: unknown,
    readonly secret = false,
    readonly gaps?: Gaps,
  ) {}

  /** An item or field of the value, of which the same holds. */
  part(value: unknown): Resolved {
    return new Resolved(value, this.secret, this.gaps);
  }
}

/** Listing a smaller map again costs less than remembering it. */
const MANY_KEYS = 32;

/** By the top map. A test of each host's name against a map of all hosts would otherwise take quadratic time. */
const listed = new WeakMap<object, { maps: object[]; keys: string[] }>();

export function bare(value: unknown): unknown {
  return value instanceof Resolved ? value.value : value;
}

/** Steps into `key` in each of the merging values, the most specific first. A null deletes what is below it. */
export function descend(visible: readonly unknown[], key: string | number): unknown[] {
  const stack: unknown[] = [];
  for (const entry of visible) {
    const child = childOf(bare(entry), key);
    if (child === null && entry !== visible.at(-1)) break;
    if (child !== undefined) stack.push(entry instanceof Resolved ? entry.part(child) : child);
  }
  return stack;
}

/** The keys of the map that the values merge to; undefined if they are no maps. */
export function keysOf(visible: readonly unknown[]): string[] | undefined {
  const maps = visible.map(bare).filter(isMap);
  const [top] = maps;
  if (!top) return undefined;
  const known = listed.get(top);
  if (known?.maps.length === maps.length && known.maps.every((map, i) => map === maps[i])) return known.keys;
  const all = maps.length === 1 ? Object.keys(top) : [...new Set(maps.toReversed().flatMap((map) => Object.keys(map)))];
  const keys = all.filter((key) => descend(visible, key).length > 0);
  if (keys.length >= MANY_KEYS) listed.set(top, { maps, keys });
  return keys;
}
