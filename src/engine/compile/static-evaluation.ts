import { isDeepStrictEqual } from 'node:util';
import type { Host } from '../../config/inventory.ts';
import { UNKNOWN, UnknownValue, type Scope } from '../../config/scope.ts';
import type { Sourced } from '../../config/sourced.ts';
import type { Static, TSchema } from '../../schema/types.ts';
import { withoutSecrets } from '../secrets/errors.ts';
import type { Frame } from '../evaluate/frame.ts';
import { allHold, type Guards } from '../evaluate/guards.ts';
import { evaluate } from '../evaluate/invocation.ts';
import { includesHostVariable } from './host-classes.ts';
import type { CompileLog } from './compile-cache.ts';
import { unlessUnknown } from '../evaluate/unknown.ts';
import type { Variables } from '../evaluate/variables.ts';

const NO_ANSWER = Symbol('no answer');

/** Most values, such as the names of included files, read no variable. */
const constants = new WeakMap<Sourced, unknown>();

/** It may be put to other hosts too, so it must know the host only through its arguments. */
type Question<T> = (scope: Scope, host: Host) => T;

/** Reads the values that shape one host's graph, and so are needed before any task runs. */
export class StaticEvaluation {
  /** The variables that the tasks so far set. */
  readonly #expected = new Set<string>();

  constructor(
    private readonly context: { variables: Variables; guards: Guards },
    private readonly host: Host,
    /** The host has not been reached, so a value that depends on its facts is undefined rather than refused. */
    private readonly blind: boolean,
    private readonly log?: CompileLog,
  ) {}

  /** Undefined if only the run can tell. */
  peek<T>(frame: Frame, read: Question<T>): T | undefined {
    return this.#ask(frame, (scope, host) => unlessUnknown(() => read(scope, host)));
  }

  /** Whether every `when` around `frame` holds, with the variables of `where`. */
  admits(frame: Frame, where = frame): boolean | undefined {
    const { guards } = this.context;
    return (
      guards.areSure(this.host, frame) || this.peek(where, (scope, host) => guards.admit(host, frame, scope, true))
    );
  }

  /** Whether the frame's own `when` holds, with the variables of `where`. */
  holds({ task: { when } }: Frame, where: Frame): boolean | undefined {
    return when.length === 0 || this.peek(where, (scope) => allHold(when, scope));
  }

  /** Such values show in messages and in the names of vertices, so none may be a secret. */
  value<Schema extends TSchema>(
    source: Sourced,
    schema: Schema,
    subject: string,
    frame: Frame,
  ): Static<Schema> | undefined {
    if (constants.has(source)) return constants.get(source) as Static<Schema>;
    return this.require(source, frame, (scope) => {
      const value = scope.watch(() => evaluate(source, schema, subject, scope));
      if (value.secret) throw source.error(`${subject} cannot depend on a secret`);
      if (scope.namesRead.size === 0) constants.set(source, value.value);
      return value.value as Static<Schema>;
    });
  }

  require<T>(source: Sourced, frame: Frame, read: Question<T>): T | undefined {
    return this.#ask(frame, (scope, host) => {
      try {
        return read(scope, host);
      } catch (error) {
        if (!(error instanceof UnknownValue)) throw withoutSecrets(error, scope);
        const isResult = (name: string): boolean =>
          scope.namesRead.has(name) && unlessUnknown(() => [scope.get([name])]) === undefined;
        if (this.blind && ![...this.#expected].some(isResult)) return undefined;
        const hint = 'use variables and facts here; a when, or a loop on a single task, can use results';
        throw source.error(
          "this is needed before any task runs, so it cannot depend on a task's result or set_fact",
          hint,
        );
      }
    });
  }

  /** From here on a task may have set the variable. */
  expect(name: string): void {
    this.#expected.add(name);
    this.#note((host) => this.context.variables.set(host, 'register', name, UNKNOWN));
  }

  /** The `when` of this include or role holds for all of its tasks. */
  settle(frame: Frame): void {
    this.#note((host) => this.context.guards.decide(host, frame, true));
  }

  #note(action: (host: Host) => void): void {
    action(this.host);
    this.log?.push((other) => {
      action(other);
      return true;
    });
  }

  #ask<T>(frame: Frame, question: Question<T>): T {
    const { host, log } = this;
    const { variables } = this.context;
    const scope = variables.scope(host, frame);
    let answer: T | typeof NO_ANSWER = NO_ANSWER;
    try {
      return (answer = question(scope, host));
    } finally {
      if (log && (scope.namesRead.has('inventory_hostname') || includesHostVariable(host, scope.namesRead))) {
        const agrees = (other: Host): boolean =>
          isDeepStrictEqual(question(variables.scope(other, frame), other), answer);
        log.push((other) => unlessUnknown(() => agrees(other)) ?? false);
      }
    }
  }
}
