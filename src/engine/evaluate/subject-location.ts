import type { Inventory } from '../../config/inventory.ts';
import type { Scope } from '../../config/scope.ts';
import type { Sourced } from '../../config/sourced.ts';
import type { Location, Subject } from '../../diagnostics/diagnostic.ts';
import { isMap } from '../../schema/types.ts';

/** Where the user wrote what a module's error is about. Undefined for a value that no file holds. */
export function locationOf(subject: Subject | undefined, inventory: Inventory, scope: Scope): Location | undefined {
  if (subject === undefined) return undefined;
  if (subject === 'inventory') return inventory.at;
  if ('host' in subject) return inventory.hosts.get(subject.host)?.at;
  const written = (paths: readonly (readonly string[])[]): Sourced | undefined =>
    scope.layers.flatMap(({ source }) => paths.flatMap((path) => partAt(source, path) ?? []))[0];
  return (written(subject.variables) ?? written(subject.variables.map((path) => path.slice(0, 1))))?.at;
}

/** A template or other scalar along the path stands for all that is below it. */
function partAt(source: Sourced | undefined, [key, ...rest]: readonly string[]): Sourced | undefined {
  if (!source || key === undefined) return source;
  return partAt(source.get(key), rest) ?? (isMap(source.value) ? undefined : source);
}
