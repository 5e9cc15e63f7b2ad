import type { Location } from '../diagnostics/diagnostic.ts';
import { Analysis, type Requirement, type Use } from './analysis.ts';
import { Evaluation } from './evaluate/evaluation.ts';
import type { Expression } from './expression.ts';
import type { Lookup, Path } from './lookup.ts';
import { Source } from './source.ts';
import { parseInfix } from './syntax/infix.ts';

/** A parsed infix expression, as in `when`. Every mistake in it, when parsing or evaluating, is an InputError. */
export class Condition {
  /** Every variable path that could be read; a computed key is '*'. */
  readonly references: readonly Path[];
  /** The paths that must be defined whatever the other variables hold. */
  readonly required: readonly Requirement[];
  readonly uses: readonly Use[];
  readonly #source: Source;
  readonly #expression: Expression;

  constructor(
    readonly text: string,
    readonly at?: Location,
  ) {
    this.#source = new Source(text, at);
    this.#expression = parseInfix(this.#source);
    const analysis = new Analysis(this.#source, [{ kind: 'output', value: this.#expression }]);
    ({ references: this.references, required: this.required, uses: this.uses } = analysis);
  }

  evaluate(lookup: Lookup): unknown {
    return new Evaluation(this.#source, lookup).value(this.#expression);
  }

  test(lookup: Lookup): boolean {
    return new Evaluation(this.#source, lookup).truth(this.#expression);
  }
}
