import { InputError } from '../diagnostics/diagnostic.ts';
import type { Evaluated } from '../modules/module.ts';
import { memoize } from '../memoize.ts';
import { isMap, mapValues } from '../schema/types.ts';
import { Condition } from '../template/condition.ts';
import type { Lookup, Path } from '../template/lookup.ts';
import { Provenance } from '../template/provenance.ts';
import { Template } from '../template/template.ts';
import { bare, descend, Resolved, keysOf } from './merging.ts';
import { Secret } from './secrets.ts';
import type { Sourced } from './sourced.ts';

export { Resolved };

/** The variables set in one place. */
export interface Layer {
  /** That place, in words: "group workers". */
  origin: string;
  values: Readonly<Record<string, unknown>>;
  source?: Sourced | undefined;
  /** Its maps hide those of less specific layers instead of merging with them. */
  replaces?: boolean;
  unquotedAt?: Lookup['unquotedAt'];
}

/** Something was read that only a real run would know. */
export class UnknownValue extends Error {}

/** Looking ahead meets this many times for each host, and a new error's stack would cost more than all else. */
const NOT_KNOWN = new UnknownValue();

/** Stands for a variable that throws `UnknownValue` when it is read. */
export const UNKNOWN = Symbol('unknown');

/** A variable whose parts are worked out only when they are read. */
export class Virtual {
  constructor(readonly open: (reader: Scope) => Lookup) {}
}

/** What all the scopes of one evaluation share. */
export class Trace extends Provenance {
  /** Grows with each value that is expanded, also where it is shared with an earlier one. */
  size = 0;
  readonly rendering: Template[] = [];
}

const MAX_REFERENCE_DEPTH = 100;
const MAX_VALUES = 5_000_000;

/** A task's view of the variables. Values expand lazily, so reading `db.user` never touches `db.password`. */
export class Scope implements Lookup {
  readonly #rendered = new Map<Template, { result: Resolved; size: number }>();

  /** `layers` go from the most specific to the least. */
  constructor(
    readonly layers: readonly Layer[],
    readonly trace = new Trace(),
    /** The variables that were looked up. */
    readonly namesRead = new Set<string | number>(),
  ) {}

  with(layer: Layer | undefined): Scope {
    return layer ? new Scope([layer, ...this.layers], this.trace, this.namesRead) : this;
  }

  get unquotedAt(): Lookup['unquotedAt'] {
    return this.layers.find((layer) => layer.unquotedAt)?.unquotedAt;
  }

  /** Whether any layer sets the variable. Its value is not read. */
  has(name: string | number): boolean {
    return this.layers.some(({ values }) => Object.hasOwn(values, name));
  }

  get(path: Path): unknown {
    const found = this.#find(path);
    return 'lookup' in found ? found.lookup.get(found.rest) : this.#merge(found);
  }

  keys(path: Path): string[] | undefined {
    if (path.length === 0) return [...new Set(this.layers.flatMap(({ values }) => Object.keys(values)))];
    const found = this.#find(path);
    if ('lookup' in found) return found.lookup.keys(found.rest);
    const visible = this.#visible(found);
    const keys = keysOf(visible);
    // The keys of a parsed secret are parts of it.
    if (keys && visible.some((map) => map instanceof Resolved && map.secret)) this.trace.secretReads++;
    return keys;
  }

  /** Plain data for a value from a file. */
  expand(value: unknown): unknown {
    if (value instanceof Condition) {
      return { text: value.text, value: () => value.evaluate(this), holds: () => value.test(this) } satisfies Evaluated;
    }
    this.trace.size++;
    const forced = this.#force(value);
    if (forced instanceof Resolved) return this.#unwrap(forced);
    if (Array.isArray(forced)) return forced.map((item) => this.expand(item));
    return isMap(forced) ? mapValues(forced, (item) => this.expand(item)) : forced;
  }

  /** Expands `value`, and notes whether a secret or an empty value went into it. */
  resolve(value: unknown): Resolved {
    return this.watch(() => this.expand(value));
  }

  watch(evaluate: () => unknown): Resolved {
    const { trace } = this;
    const { secretReads, gaps } = trace;
    trace.gaps = undefined;
    try {
      return new Resolved(evaluate(), trace.secretReads > secretReads, trace.gaps);
    } finally {
      trace.gaps = gaps;
    }
  }

  /** What each layer has at `path`, the most specific first. */
  #find(path: Path): unknown[] | { lookup: Lookup; rest: Path } {
    const name = path[0] ?? '';
    const keys = path.slice(1);
    this.namesRead.add(name);
    let stack: unknown[] = [];
    for (const { values, replaces } of this.layers) {
      if (!Object.hasOwn(values, name)) continue;
      stack.push(values[name]);
      if (replaces) break;
    }
    if (stack[0] instanceof Virtual) return { lookup: stack[0].open(this), rest: keys };
    for (const key of keys) stack = descend(this.#visible(stack), key);
    return stack;
  }

  /** The top of the stack, and the maps below it that it merges with. */
  #visible(stack: unknown[]): unknown[] {
    const visible: unknown[] = [];
    for (const entry of stack) {
      const value = this.#force(entry);
      if (!isMap(bare(value))) return visible.length > 0 ? visible : [value];
      visible.push(value);
    }
    return visible;
  }

  #merge(stack: unknown[]): unknown {
    const visible = this.#visible(stack);
    if (visible.length <= 1) return this.expand(visible[0]);
    return Object.fromEntries((keysOf(visible) ?? []).map((key) => [key, this.#merge(descend(visible, key))]));
  }

  /** Resolves the outermost level of a value only. */
  #force(value: unknown): unknown {
    if (value === UNKNOWN || (value instanceof Secret && value.value === undefined)) throw NOT_KNOWN;
    if (value instanceof Secret) return new Resolved(value.value, true);
    return value instanceof Template ? this.#render(value) : value;
  }

  #unwrap({ value, secret, gaps }: Resolved): unknown {
    if (secret) this.trace.secretReads++;
    if (gaps) this.trace.inherit(value, gaps);
    return value;
  }

  #render(template: Template): Resolved {
    const { result, size } = memoize(this.#rendered, template, () => this.#renderAnew(template));
    this.trace.size += size;
    return result;
  }

  #renderAnew(template: Template): { result: Resolved; size: number } {
    const { rendering, size: before } = this.trace;
    if (rendering.length > MAX_REFERENCE_DEPTH) throw endlessReference(rendering);
    rendering.push(template);
    try {
      const result = this.watch(() => template.render(this));
      // A list or map holds what was read for it, so a few lines of them can stand for more than memory holds.
      const size = typeof result.value === 'object' ? this.trace.size - before : 0;
      if (size <= MAX_VALUES) return { result, size };
      throw new InputError({ message: `this expands to over ${MAX_VALUES} values`, at: template.at });
    } finally {
      this.trace.size = before;
      rendering.pop();
    }
  }
}

function endlessReference(rendering: Template[]): InputError {
  const [last, ...earlier] = rendering.toReversed();
  const length = last ? earlier.indexOf(last) : -1;
  if (length < 0) {
    return new InputError({ message: `variables refer to each other over ${MAX_REFERENCE_DEPTH} deep`, at: last?.at });
  }
  const hops = earlier.slice(0, length).toReversed();
  return new InputError({
    message: 'this value is defined in terms of itself',
    at: last?.at,
    related: hops.flatMap(({ at }) => (at ? [{ message: 'which reads this value', at }] : [])),
  });
}
