import { UnknownValue, type Scope } from '../../config/scope.ts';
import type { Sourced } from '../../config/sourced.ts';
import { InputError } from '../../diagnostics/diagnostic.ts';
import type { Static, TSchema } from '../../schema/types.ts';
import type { Evaluator } from '../evaluate/evaluator.ts';
import type { Frame } from '../evaluate/frame.ts';
import { evaluate } from '../evaluate/invocation.ts';
import { unlessUnknown } from '../evaluate/unknown.ts';

/** The value depends on what a task sets. */
export class NeedsResult extends InputError {
  constructor({ at }: Sourced) {
    const message = "this is needed before any task runs, so it cannot depend on a task's result or set_fact";
    super({ message, at, hint: 'use variables and facts here; a when, a loop or an include can use results' });
  }
}

/** Most values, such as the names of included files, read no variable. */
const constants = new WeakMap<Sourced, unknown>();

/** Reads the values that give one host's graph its shape. Undefined stands for one that needs the host's facts. */
export class GraphValues {
  /** The variables that the tasks compiled so far set. */
  readonly setByTasks = new Set<string | number>();

  constructor(
    private readonly evaluator: Evaluator,
    private readonly hasFacts: boolean,
  ) {}

  /** Such values show in messages and in the names of vertices, so none may be a secret. */
  checked<Schema extends TSchema>(
    source: Sourced,
    schema: Schema,
    subject: string,
    frame: Frame,
  ): Static<Schema> | undefined {
    const check = (scope: Scope): unknown => {
      const { value, secret } = scope.watch(() => evaluate(source, schema, subject, scope));
      if (secret) throw source.error(`${subject} cannot depend on a secret`);
      if (scope.namesRead.size === 0) constants.set(source, value);
      return value;
    };
    // eslint-disable-next-line @typescript-eslint/no-unsafe-type-assertion -- `check` has validated it
    return (constants.get(source) ?? this.read(source, frame, check)) as Static<Schema> | undefined;
  }

  /** Throws `NeedsResult`, or another `InputError` for a mistake. */
  read<T>(source: Sourced, frame: Frame, question: (scope: Scope) => T): T | undefined {
    const { value, error, scope } = this.evaluator.ask(frame, question);
    if (!error) return value;
    const isResult = (name: string | number): boolean =>
      this.setByTasks.has(name) && unlessUnknown(() => scope.get([name])) === undefined;
    const isUnknown = error instanceof UnknownValue;
    if ((isUnknown && this.hasFacts) || [...scope.namesRead].some(isResult)) throw new NeedsResult(source);
    if (error instanceof InputError) throw error;
    return undefined;
  }
}
