import { isDeepStrictEqual } from 'node:util';
import type { Host } from '../../config/inventory.ts';
import type { VariableSchema } from '../../config/role-meta.ts';
import { UNKNOWN, UnknownValue, type Scope } from '../../config/scope.ts';
import type { Sourced } from '../../config/sourced.ts';
import { InputError, type Problems } from '../../diagnostics/diagnostic.ts';
import { memoize } from '../../memoize.ts';
import { validateValue, type Origin } from '../../schema/validate.ts';
import type { HostClasses } from '../compile/host-classes.ts';
import type { Frame } from '../evaluate/frame.ts';
import { differsByHost, type Variables } from '../evaluate/variables.ts';

/** Checks hosts' variables against the schemas that their roles declare. */
export class SchemaCheck {
  /** Most values are the same on every host, so those that have passed are remembered, as JSON. */
  readonly #passed = new Map<VariableSchema, Set<string>>();
  readonly #first = new Map<VariableSchema, { host: Host; value: unknown; origin: Origin | undefined }>();
  /** For each class of hosts, the variables that must be checked on each host, and not only on the first. */
  readonly #open = new Map<Frame, Map<string, [string, VariableSchema][]>>();

  constructor(
    private readonly variables: Variables,
    private readonly classes: HostClasses,
    private readonly problems: Problems,
  ) {}

  /** Checks the role that `frame` is in. Returns whether other hosts of the same class need a check of their own. */
  check(host: Host, frame: Frame): boolean {
    const [byClass, kind] = [memoize(this.#open, frame, () => new Map()), this.classes.of(host)];
    const earlier = byClass.get(kind);
    const open = (earlier ?? Object.entries(frame.roles[0]?.schemas ?? {})).filter(([name, schema]) => {
      const scope = this.variables.scope(host, frame);
      const fits = this.problems.attempt(() => {
        this.#checkVariable(host, scope, name, schema);
        return true;
      });
      // A wrong value becomes unknown, or each task that reads it would report it.
      if (!fits) this.variables.set(host, 'register', name, UNKNOWN);
      return !fits || differsByHost(host, scope.namesRead);
    });
    if (!earlier) byClass.set(kind, open);
    return open.length > 0;
  }

  #checkVariable(host: Host, scope: Scope, name: string, schema: VariableSchema): void {
    const written = knownValue(scope, name);
    if (written === undefined) return;
    const [passed, json] = [memoize(this.#passed, schema, () => new Set<string>()), JSON.stringify(written)];
    if (passed.has(json)) return;
    const origin = mergedOrigin(scope.layers.flatMap(({ source }) => source?.get(name) ?? []));
    const value = written === null ? null : validateValue(written, schema, name, origin);
    const first = memoize(this.#first, schema, () => ({ host, value, origin }));
    if (schema.same_on_all_hosts && !isDeepStrictEqual(first.value, value)) {
      throw new InputError({
        message: `${name} must be the same on every host, but differs between ${first.host.name} and ${host.name}`,
        at: origin?.at,
        related: first.origin ? [{ message: `its value on ${first.host.name}`, at: first.origin.at }] : [],
        hint: "set it once, in the inventory's vars or on the role entry",
      });
    }
    passed.add(json);
  }
}

function knownValue(scope: Scope, name: string): unknown {
  try {
    return scope.get([name]);
  } catch (error) {
    if (error instanceof UnknownValue) return undefined;
    throw error;
  }
}

/** Where each part of a merged value was written. */
function mergedOrigin(sources: Sourced[]): Origin | undefined {
  const [top] = sources;
  const get = (key: string | number): Origin | undefined =>
    mergedOrigin(sources.flatMap((part) => part.get(key) ?? []));
  return top && { at: top.at, keyAt: top.keyAt, get };
}
