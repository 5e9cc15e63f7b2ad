import type { Layer, Scope } from '../../config/scope.ts';
import type { ActionTask } from '../../config/task.ts';
import { textAt, type Diagnostic, type Location } from '../../diagnostics/diagnostic.ts';
import { NameIndex, nearest } from '../../diagnostics/suggest.ts';
import { memoize } from '../../memoize.ts';
import { parseFacts } from '../../modules/facts.ts';
import { insteadOfAnsibleVariable } from '../../template/ansible-variables.ts';
import { Condition } from '../../template/condition.ts';
import { Reference } from '../../template/evaluate/reference.ts';
import { lookupIn, type Lookup, type Path } from '../../template/lookup.ts';
import type { Template } from '../../template/template.ts';
import { conditionsOf, expressionsIn, expressionsOf, type Evaluable } from '../evaluate/expressions.ts';
import type { Frame } from '../evaluate/frame.ts';

/** Every host has the same facts, so empty ones tell which exist. */
const FACTS = lookupIn({ facts: parseFacts('', { user: '', ssh_address: '' }) });

/**
 * Finds wrong names in what a task may evaluate, without evaluating it, and so also behind values that only a run
 * knows. `runs` says whether its conditions hold, if that is known.
 */
export function wrongNames(
  frame: Frame<ActionTask>,
  scope: Scope,
  files: Template[],
  runs: boolean | undefined,
): Diagnostic[] {
  const { loop, register, until, changedWhen, failedWhen } = frame.task;
  const own = [loop?.itemName, loop?.indexName, register];
  const isSet = (name: string | number): boolean => own.includes(String(name)) || scope.has(name);
  if (runs === false) return conditionsOf(frame).flatMap((condition) => foreignIn(condition, isSet));
  const direct = expressionsOf(frame, files);

  // A name is excused by any condition that may be testing whether it is defined.
  const tested = direct.flatMap((test) => (test instanceof Condition ? optionalNames(test) : []));
  const certain = runs ? expressionsIn([until?.[0], changedWhen?.[0], failedWhen?.[0]]) : [];
  const undefinedIn = (expression: Evaluable): Diagnostic[] =>
    expression.required
      .filter(({ path: [name = ''] }) => !isSet(name) && !tested.includes(name))
      // Where the run may never get, a variable may be left out on purpose, so only a near miss is a mistake.
      .filter(({ path: [name] }) => certain.includes(expression) || isNearMiss(String(name), scope, own))
      .map(({ path, at }) => ({ ...new Reference(namesOf(scope, own), path.slice(0, 1)).explainMissing(), at }));

  return [...direct.flatMap(undefinedIn), ...withVariables(direct, scope).flatMap((one) => foreignIn(one, isSet))];
}

/** Adds the templates in the variables that the expressions read, at any depth. It skips and adds to those `seen`. */
export function withVariables(expressions: Evaluable[], scope: Scope, seen = new Set<Evaluable>()): Evaluable[] {
  const isNew = (expression: Evaluable): boolean => seen.size < seen.add(expression).size;
  const all = expressions.filter(isNew);
  for (const { references } of all) {
    for (const [name = ''] of references) {
      const layer = scope.layers.find(({ values }) => Object.hasOwn(values, name));
      all.push(...expressionsIn(layer?.values[name]).filter(isNew));
    }
  }
  return all;
}

function optionalNames({ references, required }: Evaluable): (string | number)[] {
  return references.map(([name = '']) => name).filter((name) => !required.some(({ path }) => path[0] === name));
}

function namesOf(scope: Scope, own: (string | undefined)[]): Lookup {
  const names = (): string[] => [...(scope.keys([]) ?? []), ...own].filter((name) => name !== undefined);
  return { get: () => undefined, keys: (path) => (path.length === 0 ? names() : undefined) };
}

/** For the variables of each file. What tasks set changes, and is searched anew. */
const indexes = new WeakMap<object, NameIndex>();

function isNearMiss(name: string, scope: Scope, own: (string | undefined)[]): boolean {
  const distance = Math.min(2, Math.floor(name.length / 3));
  const nearestIn = ({ source, values }: Layer): string | undefined =>
    source
      ? memoize(indexes, values, () => new NameIndex(Object.keys(values))).nearest(name, distance)
      : nearest(name, Object.keys(values), distance);
  const ownNames = own.filter((other) => other !== undefined);
  return (
    nearest(name, ownNames, distance) !== undefined || scope.layers.some((layer) => nearestIn(layer) !== undefined)
  );
}

/** Ansible's variables and facts that do not exist. A default or "is defined" would hide them for ever. */
function foreignIn(expression: Evaluable, isSet: (name: string | number) => boolean): Diagnostic[] {
  const { references } = expression;
  return references.flatMap((whole): Diagnostic[] => {
    const path = whole[0] === 'hostvars' ? whole.slice(2) : whole;
    const name = String(path[0]);
    if (name === 'facts') return wrongFact(path).map((problem) => ({ ...problem, at: placeIn(expression, whole) }));
    const hint = insteadOfAnsibleVariable(name);
    if (hint === undefined || isSet(name)) return [];
    // Inside {{#each}}, a name is listed both as a variable and as a field of the item.
    const mayBeField = references.some((other) => other[0] !== 'hostvars' && other.indexOf(name) > 0);
    if (mayBeField) return [];
    return [{ message: `"${name}" is undefined`, at: placeIn(expression, whole), hint }];
  });
}

function wrongFact(path: Path): Diagnostic[] {
  const wrong = path.findIndex((key, i) => key === '*' || !FACTS.keys(path.slice(0, i))?.includes(String(key)));
  const keys = FACTS.keys(path.slice(0, wrong));
  if (wrong < 0 || path[wrong] === '*' || !keys) return [];
  const { message, findHint } = new Reference(FACTS, path).explainMissing();
  return [{ message, hint: nearest(String(path[wrong]), keys) ? findHint?.() : `there are ${keys.join(', ')}` }];
}

/** The same place that evaluating it would report, where that is known. */
function placeIn({ required, at }: Evaluable, path: Path): Location | undefined {
  const exact = required.find((requirement) => requirement.path.join() === path.join())?.at;
  if (exact ?? !at) return exact;
  const name = String(path[0]);
  const index = textAt(at).indexOf(name);
  return index < 0 ? at : { ...at, offset: at.offset + index, length: name.length };
}
