import { compare, compareVersions, equal } from '../comparison.ts';
import type { Reference } from '../evaluate/reference.ts';
import { asBoolean, isTrue, typeOf, ValueError } from '../values.ts';
import type { Arguments } from './arguments.ts';
import { define, type Definition, type Definitions } from './definition.ts';

const OPERATORS: readonly [spellings: string[], holds: (order: number) => boolean][] = [
  [['<', 'lt'], (order) => order < 0],
  [['>', 'gt'], (order) => order > 0],
  [['==', '=', 'eq'], (order) => order === 0],
  [['<=', 'le'], (order) => order <= 0],
  [['>=', 'ge'], (order) => order >= 0],
  [['!=', '<>', 'ne'], (order) => order !== 0],
];

/** Tests the result of a comparison. */
function testFor(operator: string): ((order: number) => boolean) | undefined {
  return OPERATORS.find(([spellings]) => spellings.includes(operator))?.[1];
}

function ordering(operator: string, meaning: string): Definition {
  const holds = testFor(operator);
  return define('a b', `Whether a is ${meaning} b.`, (args) => holds?.(compare(args.value(0), args.value(1))));
}

/** Ansible writes the operator last; it reads better in the middle. */
function version(args: Arguments): boolean {
  const [second, third] = [args.text(1), args.has(2) ? args.text(2) : '=='];
  const [operator, other] = testFor(second) ? [second, third] : [third, second];
  const holds = testFor(operator);
  if (!holds) throw new ValueError('the operator must be one of <, <=, ==, !=, >= and >');
  return holds(compareVersions(args.text(0), other));
}

function firstThatIs(wanted: boolean, args: Arguments): unknown {
  for (let i = 0; i < args.count - 1; i++) {
    const outline = args.outline(i);
    if (args.truth(i, outline) === wanted) return outline;
  }
  return args.deferred(args.count - 1);
}

function withDefault(args: Arguments): unknown {
  const value = args.reference(0).read();
  const absent = value == null || (args.has(2) && args.truth(2) && !isTrue(value));
  return absent ? args.deferred(1) : value;
}

function isDefined(args: Arguments): boolean {
  const reference = args.reference(0);
  return reference.keys() !== undefined || (reference.read() !== undefined && !isUnsetSkipped(reference));
}

/** A result's `skipped` can always be read, but as in Ansible it is defined only if the task was skipped. */
function isUnsetSkipped(field: Reference): boolean {
  if (field.path.at(-1) !== 'skipped') return false;
  const siblings = field.lookup.keys(field.path.slice(0, -1)) ?? [];
  return siblings.includes('changed') && siblings.includes('failed') && field.read() === false;
}

function toBoolean(args: Arguments): boolean {
  const value = args.value(0);
  if (value === null || value === '') return false;
  return asBoolean(value) ?? args.refuse(0, value, 'one of true, false, yes, no, on, off, 1 and 0');
}

function resultHas(flag: string, args: Arguments): boolean {
  const result = args.unreadMap(0);
  if (!['changed', 'failed', 'skipped'].some((name) => result.names.includes(name))) {
    args.refuse(0, result, 'a registered result');
  }
  return isTrue(result.child(flag).read());
}

export const logic: Definitions = {
  default: define(
    'value fallback [orFalse]',
    'The fallback when the value is undefined or null; with `true`, also when it is false or empty.',
    withDefault,
    0,
  ),
  defined: define('value', 'Whether the value exists; null does.', isDefined, 0),
  and: define('a b...', 'The first false argument, or else the last.', (args) => firstThatIs(false, args), 1),
  or: define('a b...', 'The first true argument, or else the last.', (args) => firstThatIs(true, args), 1),
  not: define('value', 'Whether the value is false.', (args) => !args.truth(0)),
  ternary: define(
    'condition then else',
    'One of two values; the other is not read.',
    (args) => args.deferred(args.truth(0) ? 1 : 2),
    1,
  ),
  bool: define('value', 'The boolean that a value spells; other words are an error.', toBoolean),
  type: define('value', 'One of string, number, boolean, list, map and null.', (args) => typeOf(args.outline(0))),
  eq: define('a b', 'Whether two values are equal, at any depth.', (args) => equal(args.value(0), args.value(1))),
  ne: define('a b', 'Whether two values differ.', (args) => !equal(args.value(0), args.value(1))),
  lt: ordering('<', 'less than'),
  le: ordering('<=', 'at most'),
  gt: ordering('>', 'greater than'),
  ge: ordering('>=', 'at least'),
  version: define('a b [operator]', 'Compares versions: `version v "1.30" ">="` or `version v ">=" "1.30"`.', version),
  changed: define('result', 'Whether a registered task changed something.', (args) => resultHas('changed', args)),
  failed: define('result', 'Whether a registered task failed.', (args) => resultHas('failed', args)),
  succeeded: define('result', 'Whether a registered task did not fail.', (args) => !resultHas('failed', args)),
  skipped: define('result', 'Whether a registered task was skipped.', (args) => resultHas('skipped', args)),
};
