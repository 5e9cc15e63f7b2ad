import type { Module } from '../modules/module.ts';
import { memoize } from '../memoize.ts';

/** With an `owner`, it is private to the role of that name. */
export type BuiltInModule = Module & { owner?: string };

/** Which modules the task files of each role can call. */
export class ModuleTable {
  readonly #byOwner = new Map<string | undefined, ReadonlyMap<string, Module>>();

  /** Of two with one name the later counts, except that nothing replaces a role's private module. */
  constructor(private readonly modules: readonly BuiltInModule[]) {}

  /** By name. Without a role, for a file that is in none. */
  visibleIn(role: string | undefined): ReadonlyMap<string, Module> {
    return memoize(this.#byOwner, role, () => {
      const visible = [undefined, role].flatMap((wanted) => this.modules.filter(({ owner }) => owner === wanted));
      return new Map(
        visible.flatMap((module) => [module.name, ...(module.otherNames ?? [])].map((name) => [name, module])),
      );
    });
  }
}
