import type { Evaluation } from '../evaluate/evaluation.ts';
import { PassedArgument, UnreadMap, type Reference } from '../evaluate/reference.ts';
import type { Expression } from '../expression.ts';
import type { Lookup } from '../lookup.ts';
import { losesDigits } from '../numerals.ts';
import { asNumber, asText, describe, isList, isMap, ValueError, type MapValue } from '../values.ts';

/** A call's arguments. Each is evaluated when asked for, every time, and a wrong type is reported at its place. */
export class Arguments {
  readonly #evaluation: Evaluation;
  readonly #expressions: readonly Expression[];

  constructor(evaluation: Evaluation, expressions: readonly Expression[]) {
    this.#evaluation = evaluation;
    this.#expressions = expressions;
  }

  get count(): number {
    return this.#expressions.length;
  }

  get variables(): Lookup {
    return this.#evaluation.lookup;
  }

  has(index: number): boolean {
    return index < this.count;
  }

  every<T>(read: (index: number) => T): T[] {
    return this.#expressions.map((_, index) => read(index));
  }

  reference(index: number): Reference {
    return this.#evaluation.reference(this.#at(index));
  }

  deferred(index: number): PassedArgument {
    const reference = this.reference(index);
    return reference instanceof PassedArgument ? reference : new PassedArgument(reference, this.#at(index).span);
  }

  value(index: number): unknown {
    return this.#evaluation.value(this.#at(index));
  }

  /** Reads a reference that came from the argument, where an undefined value is then reported. */
  read(index: number, reference: Reference): unknown {
    return this.#evaluation.value(this.#at(index), reference);
  }

  /** The value, except that a map stays unread, as an `UnreadMap`. */
  outline(index: number): unknown {
    return this.#evaluation.outline(this.#at(index));
  }

  truth(index: number, outline = this.outline(index)): boolean {
    return this.#evaluation.truth(this.#at(index), outline);
  }

  text(index: number, value = this.value(index)): string {
    return this.#evaluation.argument(this.#at(index), this.#evaluation.text(this.#at(index), value));
  }

  /** The items of a list, as text. */
  texts(index: number, value = this.value(index)): string[] {
    return this.list(index, value).map((item) => {
      const text = asText(item);
      if (text === undefined) throw new ValueError(`an item of the list is ${describe(item)}, not text`);
      return this.#evaluation.argument(this.#at(index), text);
    });
  }

  number(index: number, value = this.value(index)): number {
    if (typeof value === 'string' && /^\s*[-+]?\d{16,}\s*$/.test(value) && losesDigits(value))
      throw new ValueError('the number has too many digits to calculate with');
    return asNumber(value) ?? this.refuse(index, value, 'a number');
  }

  integer(index: number): number {
    const number = this.number(index);
    return Number.isSafeInteger(number) ? number : this.refuse(index, number, 'a whole number');
  }

  list(index: number, value = this.value(index)): readonly unknown[] {
    return isList(value) ? value : this.refuse(index, value, 'a list');
  }

  map(index: number): MapValue {
    const value = this.value(index);
    return isMap(value) ? value : this.refuse(index, value, 'a map');
  }

  unreadMap(index: number): UnreadMap {
    const outline = this.outline(index);
    return outline instanceof UnreadMap ? outline : this.refuse(index, outline, 'a map');
  }

  refuse(index: number, value: unknown, wanted: string): never {
    throw this.#evaluation.mismatch(this.#at(index), value, wanted);
  }

  #at(index: number): Expression {
    const expression = this.#expressions[index];
    if (!expression) throw new RangeError(`a function read argument ${index}, which its parameters do not promise`);
    return expression;
  }
}
