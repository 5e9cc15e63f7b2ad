import type { Block, Expression, Statement } from '../expression.ts';
import { MAX_PASSES, MAX_TEXT, TEXT_TOO_LONG } from '../limits.ts';
import type { Lookup } from '../lookup.ts';
import type { Gap } from '../provenance.ts';
import type { Source } from '../source.ts';
import { isList } from '../values.ts';
import { Evaluation, type BlockFrame } from './evaluation.ts';
import { UnreadMap, Reference } from './reference.ts';

/** One run of a template's statements into text. */
export class Rendering {
  readonly #evaluation: Evaluation;
  #output = '';
  #passes = 0;
  /** The output with its gaps marked, and their causes. */
  #marked = '';
  readonly #causes = new Set<string>();

  constructor(source: Source, lookup: Lookup) {
    this.#evaluation = new Evaluation(source, lookup);
  }

  render(statements: readonly Statement[]): string {
    this.#run(statements);
    if (this.#causes.size > 0)
      this.#evaluation.trace.addGap(this.#output, { marked: this.#marked, causes: [...this.#causes] });
    return this.#output;
  }

  #run(statements: readonly Statement[]): void {
    for (const statement of statements) {
      if (statement.kind === 'text') this.#write(statement.text);
      else if (statement.kind === 'output') this.#interpolate(statement.value);
      else this.#block(statement);
    }
  }

  #interpolate(expression: Expression): void {
    const text = this.#evaluation.text(expression, this.#evaluation.output(expression));
    this.#write(text, this.#evaluation.gapIn(expression, text));
  }

  /** One that writes nothing is an empty value too. */
  #block(block: Block): void {
    const start = this.#output.length;
    if (block.kind === 'each') this.#each(block);
    else if (block.kind === 'with') this.#with(block);
    else this.#run(this.#evaluation.truth(block.subject) ? block.body : block.otherwise);
    if (this.#output.length === start) this.#write('', this.#evaluation.gapIn(block.subject, ''));
  }

  #write(text: string, gap?: Gap): void {
    const { source } = this.#evaluation;
    if (this.#output.length + text.length > MAX_TEXT) {
      throw source.error({ start: 0, end: source.text.length }, TEXT_TOO_LONG);
    }
    this.#output += text;
    this.#marked += gap?.marked ?? text;
    for (const cause of gap?.causes ?? []) this.#causes.add(cause);
  }

  #each({ subject, body, otherwise }: Block): void {
    const { outline, reference } = this.#open(subject);
    if (!(outline instanceof UnreadMap) && !isList(outline)) {
      throw this.#evaluation.mismatch(subject, outline, 'a list or map');
    }
    const keys = outline instanceof UnreadMap ? outline.names : [...outline.keys()];
    this.#passes += keys.length;
    if (this.#passes > MAX_PASSES) {
      throw this.#evaluation.source.error(subject.span, `the template loops more than ${MAX_PASSES} times`);
    }
    if (keys.length === 0) this.#run(otherwise);
    keys.forEach((key, index) => {
      const loop = { index, key, first: index === 0, last: index === keys.length - 1 };
      this.#inside({ item: reference.child(key), loop }, body);
    });
  }

  #with({ subject, body, otherwise }: Block): void {
    const { outline, reference } = this.#open(subject);
    if (this.#evaluation.truth(subject, outline)) this.#inside({ item: reference }, body);
    else this.#run(otherwise);
  }

  /** A map stays unread; anything else is read here, once for the whole block. */
  #open(subject: Block['subject']): { outline: unknown; reference: Reference } {
    const named = this.#evaluation.reference(subject);
    const outline = this.#evaluation.outline(subject, named);
    return { outline, reference: outline instanceof UnreadMap ? outline : Reference.to(outline, named.name) };
  }

  #inside(frame: BlockFrame, body: readonly Statement[]): void {
    this.#evaluation.frames.push(frame);
    this.#run(body);
    this.#evaluation.frames.pop();
  }
}
