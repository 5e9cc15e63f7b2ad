import { checkItemCount } from '../limits.ts';
import { asNumber, isList, ValueError } from '../values.ts';
import type { Arguments } from './arguments.ts';
import { concatenate } from './collections.ts';
import { define, type Definitions } from './definition.ts';

/** Returns `result`, unless it is infinite, or whole numbers gave a rounded one. */
function exact(result: number, operands: number[], operate: (a: bigint, b: bigint) => bigint): number {
  const mayBeRounded = ![result, ...operands].every(Number.isSafeInteger) && operands.every(Number.isInteger);
  if (Number.isFinite(result) && (!mayBeRounded || String(operands.map(BigInt).reduce(operate)) === String(result)))
    return result;
  throw new ValueError('the result has too many digits to be exact');
}

function subtract(args: Arguments): number {
  const [a, b] = [args.number(0), args.number(1)];
  return exact(a - b, [a, b], (x, y) => x - y);
}

function multiply(args: Arguments): number {
  const [a, b] = [args.number(0), args.number(1)];
  return exact(a * b, [a, b], (x, y) => x * y);
}

/** Infix `+` joins strings and lists too, so two numerals could mean either. */
function add(args: Arguments): unknown {
  const values = args.every((i) => args.value(i));
  const allStrings = values.every((value) => typeof value === 'string');
  if (allStrings && values.every((value) => asNumber(value) !== undefined)) {
    throw new ValueError('these strings could be added or joined', 'convert one with "int", or use "concat"');
  }
  if (allStrings || values.every(isList)) return concatenate(args, values);
  const terms = values.map((value, i) => args.number(i, value));
  return terms.reduce((sum, term) => exact(sum + term, [sum, term], (x, y) => x + y));
}

function divisor(args: Arguments): number {
  const number = args.number(1);
  if (number === 0) throw new ValueError('division by zero');
  return number;
}

function modulo(args: Arguments): number {
  const [a, b] = [args.number(0), divisor(args)];
  return a - b * Math.floor(a / b);
}

function toNumber(args: Arguments): number {
  const value = args.value(0);
  return typeof value === 'boolean' ? Number(value) : args.number(0, value);
}

function range(args: Arguments): number[] {
  const [start, end] = args.has(1) ? [args.integer(0), args.integer(1)] : [0, args.integer(0)];
  const step = args.has(2) ? args.integer(2) : 1;
  if (step === 0) throw new ValueError('the step of a range cannot be 0');
  const length = Math.ceil((end - start) / step);
  checkItemCount(length);
  return Array.from({ length }, (_, i) => start + i * step);
}

export const numbers: Definitions = {
  int: define('value', 'The whole part of a number or numeral.', (args) => Math.trunc(toNumber(args))),
  float: define('value', 'The number that a numeral spells.', toNumber),
  add: define('a b...', 'The sum; strings and lists are joined.', add),
  sub: define('a b', 'a minus b.', subtract),
  mul: define('a b', 'a times b.', multiply),
  div: define('a b', 'a divided by b, with its fraction.', (args) => args.number(0) / divisor(args)),
  mod: define('a b', 'The remainder of a divided by b, with the sign of b.', modulo),
  floor: define('number', 'The number, rounded down.', (args) => Math.floor(args.number(0))),
  range: define('[start] end [step]', 'Whole numbers from start (0) up to, but without, end.', range),
};
