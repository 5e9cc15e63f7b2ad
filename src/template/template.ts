import type { Location } from '../diagnostics/diagnostic.ts';
import { Analysis, type Requirement, type Use } from './analysis.ts';
import { Evaluation } from './evaluate/evaluation.ts';
import { Rendering } from './evaluate/rendering.ts';
import type { Statement } from './expression.ts';
import type { Lookup, Path } from './lookup.ts';
import { Source } from './source.ts';
import { JINJA_STATEMENT } from './syntax/other-languages.ts';
import { parseTemplate } from './syntax/statements.ts';

/** Jinja's statements count, so that they meet an error instead of reaching a host as text. */
export function isTemplate(text: string): boolean {
  return text.includes('{{') || JINJA_STATEMENT.test(text);
}

/** A parsed Handlebars template. Every mistake in it, when parsing or rendering, is an InputError. */
export class Template {
  /** Every variable path that could be read; a computed key is '*'. */
  readonly references: readonly Path[];
  /** The paths that must be defined whatever the other variables hold. */
  readonly required: readonly Requirement[];
  readonly uses: readonly Use[];
  readonly alias: Path | undefined;
  readonly #source: Source;
  readonly #statements: readonly Statement[];

  constructor(
    readonly text: string,
    readonly at?: Location,
  ) {
    this.#source = new Source(text, at);
    this.#statements = parseTemplate(this.#source);
    const analysis = new Analysis(this.#source, this.#statements);
    ({ references: this.references, required: this.required, uses: this.uses, alias: this.alias } = analysis);
  }

  /** Keeps the value's type when the text is exactly one mustache. */
  render(lookup: Lookup): unknown {
    const [first] = this.#statements;
    if (this.#statements.length > 1 || first?.kind !== 'output') return this.renderText(lookup);
    return new Evaluation(this.#source, lookup).output(first.value);
  }

  /** The text that every rendering has, with `placeholder` for each part that may vary. */
  fixedText(placeholder: string): string {
    return this.#statements.map((statement) => (statement.kind === 'text' ? statement.text : placeholder)).join('');
  }

  renderText(lookup: Lookup): string {
    return new Rendering(this.#source, lookup).render(this.#statements);
  }
}
