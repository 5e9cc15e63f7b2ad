import { isDeepStrictEqual } from 'node:util';
import type { Diagnostic } from '../diagnostics/diagnostic.ts';
import { memoize } from '../memoize.ts';
import { isMap } from '../schema/types.ts';
import { Template } from '../template/template.ts';
import type { Group, Level } from './groups.ts';
import type { Layer } from './scope.ts';

/** Two layers have different values at one path. */
interface Clash {
  kind: 'vars' | 'ssh';
  left: Layer;
  right: Layer;
  path: string[];
}

/** Finds where two levels of one host disagree, although neither is more specific and nothing overrides either. */
export class Conflicts {
  /** Many hosts are in the same groups. */
  readonly #byGroups = new Map<string, Clash[]>();

  of(host: string, groups: readonly Group[], own: readonly Level[], hostFiles: Layer[]): Diagnostic[] {
    const files: Level = { vars: hostFiles, ssh: [], roles: [] };
    const setting = groups.filter(({ vars, ssh }) => vars.length + ssh.length > 0);
    const shared = memoize(this.#byGroups, JSON.stringify(setting.map(({ name }) => name)), () => among(setting));
    const ownClashes = pairs(own).flatMap(([a, b]) => between(a, b));
    const hint = `both apply to ${host}: set it once on that host, or make one group a child of the other`;
    const clashes = [...undecided(shared, [files, ...own]), ...undecided(ownClashes, [files])];
    return [
      ...clashes.map((clash) => disagreement(clash, hint)),
      ...own.flatMap(({ vars }) => againstFiles(vars, hostFiles)),
    ];
  }
}

/** Where the inventory disagrees with its own level's `group_vars` or `host_vars`, which other inventories may share. */
export function againstFiles(written: Layer[], files: Layer[]): Diagnostic[] {
  const level = (vars: Layer[]): Level => ({ vars, ssh: [], roles: [] });
  const hint = 'neither is more specific: remove one of them';
  return between(level(files), level(written)).map((clash) => disagreement(clash, hint));
}

function among(groups: readonly Group[]): Clash[] {
  const below = (a: Group, b: Group): Group[] => groups.filter(({ ancestors }) => ancestors.has(a) || ancestors.has(b));
  return pairs(groups)
    .filter(([a, b]) => !a.ancestors.has(b) && !b.ancestors.has(a))
    .flatMap(([a, b]) => between(a, b).flatMap((clash) => undecided([clash], below(a, b))));
}

/** Those that a more specific layer of either level decides are left out. */
function between(a: Level, b: Level): Clash[] {
  const clashes: Clash[] = [];
  for (const kind of ['vars', 'ssh'] as const) {
    for (const [i, left] of a[kind].entries()) {
      for (const [j, right] of b[kind].entries()) {
        const above = [...a[kind].slice(0, i), ...b[kind].slice(0, j)];
        for (const path of differences(left.values, right.values, []))
          if (!above.some(({ values }) => decides(values, path))) clashes.push({ kind, left, right, path });
      }
    }
  }
  return clashes;
}

function undecided(clashes: readonly Clash[], deciders: readonly Level[]): Clash[] {
  return clashes.filter(
    ({ kind, path }) => !deciders.some((level) => level[kind].some(({ values }) => decides(values, path))),
  );
}

function pairs<T>(items: readonly T[]): [T, T][] {
  return items.flatMap((a, index) => items.slice(index + 1).map((b): [T, T] => [a, b]));
}

function* differences(a: unknown, b: unknown, path: string[]): Generator<string[]> {
  if (isMap(a) && isMap(b)) {
    for (const key of Object.keys(a)) if (Object.hasOwn(b, key)) yield* differences(a[key], b[key], [...path, key]);
  } else if (!isDeepStrictEqual(spelling(a), spelling(b))) {
    yield path;
  }
}

/** A value without the places where its templates stand. */
function spelling(value: unknown): unknown {
  if (Array.isArray(value)) return value.map(spelling);
  if (isMap(value)) return new Map(Object.entries(value).map(([key, part]) => [key, spelling(part)]));
  return value instanceof Template ? value.text : value;
}

function decides(value: unknown, [key, ...rest]: string[]): boolean {
  return key === undefined || !isMap(value) || (Object.hasOwn(value, key) && decides(value[key], rest));
}

function disagreement({ left, right, path, kind }: Clash, hint: string): Diagnostic {
  const [first, second] = [left, right].map(({ source }) => path.reduce((part, key) => part?.get(key), source)?.at);
  return {
    message: `${left.origin} and ${right.origin} disagree about ${kind === 'ssh' ? 'ssh.' : ''}${path.join('.')}`,
    at: second,
    related: first ? [{ message: 'the other value', at: first }] : [],
    hint,
  };
}
