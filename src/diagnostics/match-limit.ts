import { types } from 'node:util';
import { createContext, Script, type Context } from 'node:vm';
import { InputError } from './diagnostic.ts';

const LIMIT_MS = 2000;
/** For a pattern that has failed before, which each host and each item of a loop may try again. */
const REPEAT_LIMIT_MS = 20;
/** A large text gets longer. */
const CHARACTERS_PER_MS = 1000;
/** So many steps take a few milliseconds. */
const FEW_STEPS = 1e7;

const tooSlow = new Set<string>();
let runner: { script: Script; context: Context } | undefined;

/**
 * Runs `work`, which matches a user's regular expressions against `length` characters, and throws `InputError` if that
 * takes too long. `work` must have no effects, since it may be cut off anywhere, and run again.
 */
export function withinMatchLimit<T>(patterns: readonly (string | undefined)[], length: number, work: () => T): T {
  const given = patterns.filter((pattern) => pattern !== undefined);
  if (given.every((pattern) => mostSteps(pattern, length) <= FEW_STEPS)) return work();
  const key = JSON.stringify(given);
  const limit = (tooSlow.has(key) ? REPEAT_LIMIT_MS : LIMIT_MS) + Math.ceil(length / CHARACTERS_PER_MS);
  // The limit is on processor time, so that a loaded or suspended controller fails no pattern.
  for (let timeout = limit; ; timeout *= 2) {
    const before = process.cpuUsage();
    try {
      return runFor(timeout, work);
    } catch (error) {
      const isOutOfStack = error instanceof RangeError && error.message.includes('call stack');
      const isTimeout = types.isNativeError(error) && 'code' in error && error.code === 'ERR_SCRIPT_EXECUTION_TIMEOUT';
      if (!isOutOfStack && !isTimeout) throw error;
      const { user, system } = process.cpuUsage(before);
      if (isOutOfStack || (user + system) / 1000 >= limit / 2) break;
    }
  }
  tooSlow.add(key);
  throw new InputError({
    message: 'the regular expression backtracks too much on this text, and was stopped',
    hint: String.raw`avoid a repeat inside a repeat: for (\w+\s*)+, write [\w\s]+`,
  });
}

/** An upper bound: the match may start anywhere, each repeat may end anywhere, and each `|` is a choice. */
function mostSteps(pattern: string, length: number): number {
  const mayRepeatGroup = /\)\s*[*+{#]/.test(pattern);
  const count = (syntax: RegExp): number => pattern.match(syntax)?.length ?? 0;
  return mayRepeatGroup ? Infinity : (length + 1) ** (1 + count(/[*+{]|\\[1-9k]|P=/g)) * 2 ** count(/[|?]/g);
}

/** Only a script's timeout can stop a match that is under way. */
function runFor<T>(timeout: number, work: () => T): T {
  const { script, context } = (runner ??= { script: new Script('work()'), context: createContext() });
  context['work'] = work;
  try {
    // eslint-disable-next-line @typescript-eslint/no-unsafe-type-assertion -- the script returns what `work` does
    return script.runInContext(context, { timeout }) as T;
  } finally {
    context['work'] = undefined;
  }
}
