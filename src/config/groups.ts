import type { Problems } from '../diagnostics/diagnostic.ts';
import { didYouMean } from '../diagnostics/suggest.ts';
import type { Layer } from './scope.ts';
import type { Sourced } from './sourced.ts';
import type { RoleTask } from './task.ts';

/** What the inventory as a whole, a group or one entry for a host sets. */
export interface Level {
  /** The most specific first. */
  vars: Layer[];
  ssh: Layer[];
  roles: RoleTask[];
}

export interface Group extends Level {
  name: string;
  source: Sourced;
  /** Every group that it is inside of, at any depth. */
  ancestors: Set<Group>;
}

/** Fills in each group's ancestors from the `children` lists. */
export function linkGroups(groups: ReadonlyMap<string, Group>, problems: Problems): void {
  const inCycles = new Set<Sourced>();
  const visit = (root: Group, parent: Group, route: Sourced[]): void => {
    for (const entry of parent.source.get('children')?.items() ?? []) {
      const { text: name, at } = entry;
      if (name === undefined || inCycles.has(entry)) continue;
      const child = groups.get(name);
      if (!child) {
        problems.add({ message: `there is no group "${name}"`, at, hint: didYouMean(name, groups.keys()) });
      } else if (child === root) {
        inCycles.add(entry);
        const related = route.map((hop) => ({ message: `by way of ${hop.text ?? ''}`, at: hop.at }));
        problems.add({ message: `group ${name} contains itself`, at, related });
      } else if (!child.ancestors.has(root)) {
        child.ancestors.add(root);
        visit(root, child, [...route, entry]);
      }
    }
  };
  for (const group of groups.values()) visit(group, group, []);
}
