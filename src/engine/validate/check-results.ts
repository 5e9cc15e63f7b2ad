import { readFileSync } from 'node:fs';
import type { Project } from '../../config/project.ts';
import type { Scope } from '../../config/scope.ts';
import type { ActionTask } from '../../config/task.ts';
import type { Diagnostic } from '../../diagnostics/diagnostic.ts';
import { didYouMean } from '../../diagnostics/suggest.ts';
import { memoize } from '../../memoize.ts';
import { ANYTHING, branchesOf, choicesOf, partsAt } from '../../schema/parts.ts';
import type { JsonSchema } from '../../schema/types.ts';
import { describe } from '../../schema/validate.ts';
import type { Use } from '../../template/analysis.ts';
import { equal } from '../../template/comparison.ts';
import type { Expression } from '../../template/expression.ts';
import { formatPath, type Path } from '../../template/lookup.ts';
import { Template } from '../../template/template.ts';
import { expressionsOf } from '../evaluate/expressions.ts';
import type { Evaluable } from '../evaluate/expressions.ts';
import type { Frame } from '../evaluate/frame.ts';
import { withVariables } from './check-references.ts';

/** What the engine adds to every result. */
const COMMON_FIELDS = {
  changed: { type: 'boolean' },
  failed: { type: 'boolean' },
  skipped: { type: 'boolean' },
  msg: { type: 'string' },
  attempts: { type: 'integer' },
};
/** Ends the search through variables that stand for each other. */
const MAX_ALIASES = 10;

/** A task that may run, with its variables and the template files that it renders. */
interface ReadingTask {
  frame: Frame<ActionTask>;
  scope: Scope;
  files: Template[];
}

/** A path that leads into the registered variable `name`, as far as the schemas of its results allow it. */
interface Walk {
  name: string;
  /** What may be at the end of the part that is allowed. */
  schemas: JsonSchema[];
  /** The keys that are left. The first is in none of the schemas. */
  rest: Path;
}

/**
 * Compares what expressions read from registered results with the modules' result schemas. A name may be registered by
 * several tasks on several hosts, so a read is a mistake only if it fits none of them.
 */
export class ResultCheck {
  /** The tasks that register each name. */
  readonly #tasks = new Map<string, Set<ActionTask>>();
  readonly #schemas = new Map<string, JsonSchema[]>();
  readonly #facts = new Set<string>();
  readonly #readers = new Map<Frame, ReadingTask>();

  note(frame: Frame<ActionTask>, scope: Scope, files: Template[], runs: boolean | undefined): void {
    const { task } = frame;
    if (task.register !== undefined) memoize(this.#tasks, task.register, () => new Set()).add(task);
    if (task.module.setsVariables) for (const name of Object.keys(task.params)) this.#facts.add(name);
    if (runs !== false) memoize(this.#readers, frame, () => ({ frame, scope, files }));
  }

  /** Once any expression tests whether a field exists, no read of it is a mistake, since the test may guard them all. */
  mistakes(project: Project): Diagnostic[] {
    if (this.#tasks.size === 0) return [];
    // Many tasks share a variable or an enclosing `when`. Each is checked with the first of them.
    const seen = new Set<Evaluable>();
    const reads = [...this.#readers.values()].flatMap((reader) =>
      withVariables(expressionsOf(reader.frame, reader.files), reader.scope, seen)
        .flatMap(({ uses }) => uses)
        .flatMap((use) => {
          const walk = this.#walk(use.path, reader);
          // Inside a block, a name that the item lacks means something else.
          return walk && walk.rest.length < (use.otherPaths.at(-1)?.length ?? Infinity) ? { use, ...walk } : [];
        }),
    );
    const tested = new Set(
      reads.map(({ use, name, rest }) => `${name} ${(use.isOptional ? rest[0] : soughtIn(use)) ?? ''}`),
    );
    const setElsewhere = new Map<string, boolean>();
    return reads.flatMap(({ use, ...walk }) => {
      const { name, rest, schemas } = walk;
      if (rest.length > 0 && tested.has(`${name} ${rest[0] ?? ''}`)) return [];
      const problem = rest.length > 0 ? missingField(use, walk) : impossibleValue(use, schemas);
      if (!problem || memoize(setElsewhere, name, () => isSetElsewhere(name, project))) return [];
      return { ...problem, at: use.at, missing: name };
    });
  }

  /** Undefined unless the path leads into a registered variable, also by way of `hostvars`, an alias or a loop's item. */
  #walk(path: Path, reader: ReadingTask, aliases = 0): Walk | undefined {
    const [first, ...keys] = path[0] === 'hostvars' ? path.slice(2) : path;
    const [name, { task }] = [String(first), reader.frame];
    if (this.#facts.has(name) || name === task.loop?.indexName) return undefined;
    const values = reader.scope.layers
      .filter((layer) => layer.origin !== 'register' && Object.hasOwn(layer.values, name))
      .map((layer) => layer.values[name]);
    const tasks = this.#tasks.get(name);
    const isItem = name === task.loop?.itemName;
    if (tasks && !isItem) {
      if (values.length > 0) return undefined;
      const schemas = memoize(this.#schemas, name, () => [...tasks].map(registeredBy));
      // A looped task's own conditions see the result of one item.
      return descend({ name, schemas: task.register === name ? [...schemas, resultOf(task)] : schemas, rest: keys });
    }
    // Maps from several places merge, and so stand for no one variable.
    const alias = isItem ? itemPath(task) : values.length === 1 ? aliasIn(values[0]) : undefined;
    return alias && aliases < MAX_ALIASES ? this.#walk([...alias, ...keys], reader, aliases + 1) : undefined;
  }
}

function aliasIn(value: unknown): Path | undefined {
  return value instanceof Template ? value.alias : undefined;
}

/** Flattening leaves `results` as they are. In any other list it may make the items those of an inner one. */
function itemPath({ loop }: ActionTask): Path | undefined {
  const list = aliasIn(loop?.items.value);
  return list && (!loop?.flatten || list.at(-1) === 'results') ? [...list, '*'] : undefined;
}

/** The result of one run of the task, with any `more` fields. */
function resultOf({ module }: ActionTask, more: JsonSchema['properties'] = {}): JsonSchema {
  const own: JsonSchema = module.result ?? ANYTHING;
  return { ...own, properties: { ...own.properties, ...COMMON_FIELDS, ...more } };
}

function registeredBy(task: ActionTask): JsonSchema {
  if (!task.loop) return resultOf(task);
  const { itemName, indexName = itemName } = task.loop;
  const results = { type: 'array', items: resultOf(task, { [indexName]: ANYTHING, [itemName]: ANYTHING }) };
  return { type: 'object', properties: { results, ...COMMON_FIELDS }, additionalProperties: false };
}

function descend(walk: Walk): Walk {
  const [key, ...rest] = walk.rest;
  const schemas = key === undefined ? [] : walk.schemas.flatMap((schema) => partsAt(schema, key));
  return schemas.length === 0 ? walk : descend({ name: walk.name, schemas, rest });
}

function missingField({ path }: Use, { schemas, rest }: Walk): Diagnostic {
  const names = [...new Set(schemas.flatMap(branchesOf).flatMap(({ properties = {} }) => Object.keys(properties)))];
  const parent = formatPath(path.slice(0, -rest.length));
  const listing =
    names.length > 0 ? `"${parent}" has ${names.join(', ')}` : `"${parent}" is ${describe({ anyOf: schemas })}`;
  const message = `"${formatPath(path.slice(0, path.length - rest.length + 1))}" is undefined`;
  return { message, hint: didYouMean(String(rest[0]), names) ?? listing };
}

function textsOf(expression: Expression | undefined): string[] {
  if (expression?.kind === 'call' && expression.name === 'list') return expression.args.flatMap(textsOf);
  return expression?.kind === 'literal' && typeof expression.value === 'string' ? [expression.value] : [];
}

/** For `in` and `contains`: what is looked for, and where. */
function searchIn({ call }: Use): { part?: Expression; whole?: Expression } {
  const [a, b] = call?.args ?? [];
  return call?.name === 'in' ? { part: a, whole: b } : call?.name === 'contains' ? { part: b, whole: a } : {};
}

/** The text of `"text" in value`. */
function soughtIn(use: Use): string | undefined {
  const { part, whole } = searchIn(use);
  return whole === use.expression && part?.kind === 'literal' ? textsOf(part)[0] : undefined;
}

/** A text that the value, or an item of it, is compared with and can never be. */
function impossibleValue(use: Use, schemas: JsonSchema[]): Diagnostic | undefined {
  const { call, path } = use;
  const [sought, { whole }] = [soughtIn(use), searchIn(use)];
  const operands = call?.name === 'eq' || call?.name === 'ne' ? call.args.filter(({ kind }) => kind === 'literal') : [];
  const texts =
    sought === undefined ? [...operands, whole?.kind === 'call' ? whole : undefined].flatMap(textsOf) : [sought];
  const itemsOf = (branch: JsonSchema): JsonSchema[] => (branch.type === 'array' ? partsAt(branch, '*') : [ANYTHING]);
  const compared = sought === undefined ? schemas : schemas.flatMap(branchesOf).flatMap(itemsOf);
  const lists = compared.flatMap(branchesOf).map(choicesOf);
  if (lists.includes(undefined)) return undefined;
  const choices = [...new Set(lists.flat())];
  const wrong = texts.find((text) => !choices.some((choice) => equal(choice, text)));
  if (wrong === undefined) return undefined;
  return {
    message: `"${formatPath(path)}" ${sought === undefined ? 'is never' : 'never holds'} "${wrong}"`,
    hint: didYouMean(wrong, choices.map(String)) ?? `the values are ${choices.map(String).join(', ')}`,
  };
}

/** Whether another host's variables, or a task file that `validate` cannot open yet, may set the name too. */
function isSetElsewhere(name: string, { inventory, library }: Project): boolean {
  const layers = [
    ...[...inventory.hosts.values()].flatMap(({ vars }) => vars),
    ...library.loadedRoles.flatMap(({ defaults, vars }) => [...defaults, ...vars]),
  ];
  if (layers.some(({ values }) => Object.hasOwn(values, name))) return true;
  const assignments = /(?:register["']?:\s*["']?)([\w-]+)|([\w-]+)["']?(?::\s|=(?!=))/g;
  return library.unopenedTaskFiles.some((path) =>
    [...readFileSync(path, 'utf8').matchAll(assignments)].some(([, registered, key]) => (registered ?? key) === name),
  );
}
