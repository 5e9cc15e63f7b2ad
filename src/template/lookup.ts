import type { Location } from '../diagnostics/diagnostic.ts';
import type { Provenance } from './provenance.ts';
import { isMap } from '../schema/types.ts';
import { isList } from './values.ts';

export const BUILT_IN_VARIABLES = ['inventory_hostname', 'group_names', 'groups', 'hostvars', 'facts'];

export type Path = readonly (string | number)[];

export interface Lookup {
  /** Fully expanded plain data at the path, undefined when anything along it is missing. Its errors pass through. */
  get(path: Path): unknown;
  /** The keys of the map at the path, without expanding its values (path [] lists the variables); undefined when it is no map. */
  keys(path: Path): string[] | undefined;
  /** Where an evaluation notes what went into its texts. */
  readonly trace?: Provenance;
  /** Where text that is now under `key` may have been written as a number without quotes, such as 1.0. */
  unquotedAt?: (text: string, key: string) => Location | undefined;
}

/** A negative index counts from the end. */
export function childOf(parent: unknown, key: string | number): unknown {
  if (isList(parent)) return /^-?\d+$/.test(String(key)) ? parent.at(Number(key)) : undefined;
  return isMap(parent) && Object.hasOwn(parent, key) ? parent[key] : undefined;
}

/** A lookup over plain data, which sees own properties only. */
export function lookupIn(data: unknown): Lookup {
  const get = (path: Path): unknown => path.reduce(childOf, data);
  return {
    get,
    keys(path) {
      const value = get(path);
      return isMap(value) ? Object.keys(value) : undefined;
    },
  };
}

/** The path as messages show it, continuing `origin`: `users[0].name`. */
export function formatPath(path: Path, origin = ''): string {
  return path.reduce<string>((text, key) => {
    if (typeof key === 'number' || /[^\w*-]/.test(key)) return `${text}[${JSON.stringify(key)}]`;
    return text === '' ? key : `${text}.${key}`;
  }, origin);
}
