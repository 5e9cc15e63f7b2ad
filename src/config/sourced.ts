import { InputError, type Location } from '../diagnostics/diagnostic.ts';
import { validateValue, type Origin } from '../schema/validate.ts';
import type { Static, TSchema } from '../schema/types.ts';

const NO_PARTS: ReadonlyMap<string, Sourced> = new Map();

/** A value from a file that knows where it, and each of its parts, was written. */
export class Sourced implements Origin {
  constructor(
    /** Plain data, with a `Template` or `Secret` where the file has one. */
    readonly value: unknown,
    readonly at: Location,
    /** A scalar as it was spelt. */
    readonly text?: string,
    readonly parts: ReadonlyMap<string, Sourced> = NO_PARTS,
    readonly keyAt?: Location,
  ) {}

  static map(parts: ReadonlyMap<string, Sourced>, at: Location, keyAt?: Location): Sourced {
    const value = Object.fromEntries([...parts].map(([key, part]) => [key, part.value]));
    return new Sourced(value, at, undefined, parts, keyAt);
  }

  get(key: string | number): Sourced | undefined {
    return this.parts.get(String(key));
  }

  /** The items of a list; a lone value counts as a list of one, and null as an empty one. */
  items(): Sourced[] {
    if (Array.isArray(this.value)) return [...this.parts.values()];
    return this.value === null ? [] : [this];
  }

  underKey(keyAt: Location): Sourced {
    return new Sourced(this.value, this.at, this.text, this.parts, keyAt);
  }

  as<Schema extends TSchema>(schema: Schema, subject: string): Static<Schema> {
    return validateValue(this.value, schema, subject, this);
  }

  error(message: string, hint?: string): InputError {
    return new InputError({ message, at: this.at, hint });
  }

  keyError(message: string, hint?: string): InputError {
    return new InputError({ message, at: this.keyAt ?? this.at, hint });
  }
}
