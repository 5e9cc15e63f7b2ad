import { readFileSync } from 'node:fs';
import type { Project } from '../../config/project.ts';
import type { Library } from '../../config/roles.ts';
import type { Layer } from '../../config/scope.ts';
import type { Sourced } from '../../config/sourced.ts';
import { NameIndex } from '../../diagnostics/suggest.ts';
import { memoize } from '../../memoize.ts';
import { Template } from '../../template/template.ts';

/** A variable that nothing reads is taken for a typo if its name is close to one that a role declares. */
export function checkUnused({ inventory, library, overrides, problems }: Project): void {
  const roles = library.loadedRoles;
  const declared = new Set(
    roles.flatMap(({ defaults, vars, schemas }) => [
      ...[...defaults, ...vars].flatMap(({ values }) => Object.keys(values)),
      ...Object.keys(schemas),
    ]),
  );
  const hosts = [...inventory.hosts.values()];
  const entries = [...new Set(hosts.flatMap((host) => host.roles))];
  const entryVars = entries.flatMap(({ vars }) => vars ?? []);
  const entryConditions = entries.flatMap(({ when }) =>
    when.flatMap(({ references }) => references.flat().map(String)),
  );
  const layers = [
    ...new Set<Layer>([...overrides, ...inventory.vars, ...entryVars, ...hosts.flatMap(({ vars }) => vars)]),
  ];
  const verdicts = new Map<string, string | undefined>();
  let index: NameIndex | undefined;
  let used: Set<string> | undefined;

  const hintFor = (name: string): string | undefined => {
    used ??= new Set([...layers.flatMap(({ source }) => namesReadBy(source)), ...wordsIn(library), ...entryConditions]);
    if (used.has(name)) return undefined;
    // A role with schemas owns the names that start with its own, so any such name that it does not declare is reported.
    const owner = roles.find((role) => name.startsWith(`${role.name}_`) && Object.keys(role.schemas).length > 0);
    index ??= new NameIndex(declared);
    const meant = index.nearest(name, owner ? Math.ceil(name.length / 3) : Math.min(2, Math.floor(name.length / 4)));
    if (meant === undefined && !owner) return undefined;
    return meant === undefined
      ? `role ${owner?.name ?? ''} lists its variables in its defaults`
      : `did you mean "${meant}"?`;
  };
  for (const { values, source } of layers) {
    for (const name of Object.keys(values).filter((key) => !declared.has(key))) {
      const hint = memoize(verdicts, name, () => hintFor(name));
      if (hint) problems.add({ message: `nothing uses the variable "${name}"`, at: source?.get(name)?.keyAt, hint });
    }
  }
}

function namesReadBy(source: Sourced | undefined): string[] {
  if (source?.value instanceof Template) return source.value.references.flat().map(String);
  return [...(source?.parts.values() ?? [])].flatMap(namesReadBy);
}

/** Also from files that this run does not include, since another may. */
function wordsIn(library: Library): string[] {
  return library
    .filesIn('tasks', 'handlers', 'templates', 'defaults', 'vars', 'meta')
    .flatMap((path) => readFileSync(path, 'utf8').match(/\w+/g) ?? []);
}
