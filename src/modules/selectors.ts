/**
 * How a parameter selects what is removed or changed recursively.
 * - `tree`: a path that is removed, or changed with all below it.
 * - `destination`: a folder that is filled or covered. Unlike a tree, it may be `/` or a folder of the system.
 * - `pattern`: a regular expression or glob.
 * - `script`: shell text or a command's words, of which the recursive commands count.
 */
export type SelectorKind = 'tree' | 'destination' | 'pattern' | 'script';

/** By parameter. One that selects nothing in this call is left out, or false. */
export type Selectors = Readonly<Record<string, SelectorKind | false | undefined>>;

const PATH_NAME = /(^|_)(path|dest|dir|directory|folder|root)s?$/;

/** For a user's module that declares none. It may remove any path that it is given. */
export function everyPath(params: object): Selectors {
  const kindOf = (name: string, value: unknown): SelectorKind | false => {
    if (PATH_NAME.test(name)) return 'tree';
    return [value].flat().some((item) => typeof item === 'string' && /^~?\/.*$/.test(item)) && 'destination';
  };
  return Object.fromEntries(Object.entries(params).map(([name, value]) => [name, kindOf(name, value)]));
}
