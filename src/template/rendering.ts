import { Evaluation, type Frame } from './evaluation.ts';
import type { Block, Expression, Statement } from './expression.ts';
import { MAX_PASSES, MAX_TEXT, TEXT_TOO_LONG } from './limits.ts';
import type { Lookup } from './lookup.ts';
import type { Gap } from './provenance.ts';
import { Outline, Reference } from './reference.ts';
import type { Source } from './source.ts';
import { isList } from './values.ts';

/** One run of a template's statements into text. */
export class Rendering {
  readonly #evaluation: Evaluation;
  #output = '';
  #passes = 0;
  /** The stretches of the output that have gaps, in order. */
  readonly #gaps: { start: number; end: number; gap: Gap }[] = [];

  constructor(source: Source, lookup: Lookup) {
    this.#evaluation = new Evaluation(source, lookup);
  }

  render(statements: readonly Statement[]): string {
    this.#run(statements);
    if (this.#gaps.length > 0) this.#evaluation.trace.addGap(this.#output, this.#joinGaps());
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
    this.#noteGap(expression, text);
    this.#write(text);
  }

  /** One that writes nothing is an empty value too. */
  #block(block: Block): void {
    const start = this.#output.length;
    if (block.kind === 'each') this.#each(block);
    else if (block.kind === 'with') this.#with(block);
    else this.#run(this.#evaluation.truth(block.subject) ? block.body : block.otherwise);
    if (this.#output.length === start) this.#noteGap(block.subject, '');
  }

  /** For the text that is written next. */
  #noteGap(expression: Expression, text: string): void {
    const [start, gap] = [this.#output.length, this.#evaluation.gapIn(expression, text)];
    if (gap) this.#gaps.push({ start, end: start + text.length, gap });
  }

  #joinGaps(): Gap {
    let [marked, done] = ['', 0];
    for (const { start, end, gap } of this.#gaps) {
      marked += this.#output.slice(done, start) + gap.marked;
      done = end;
    }
    const causes = new Set(this.#gaps.flatMap(({ gap }) => gap.causes));
    return { marked: marked + this.#output.slice(done), causes: [...causes] };
  }

  #write(text: string): void {
    const { source } = this.#evaluation;
    if (this.#output.length + text.length > MAX_TEXT) {
      throw source.error({ start: 0, end: source.text.length }, TEXT_TOO_LONG);
    }
    this.#output += text;
  }

  #each({ subject, body, otherwise }: Block): void {
    const { outline, reference } = this.#open(subject);
    if (!(outline instanceof Outline) && !isList(outline)) {
      throw this.#evaluation.mismatch(subject, outline, 'a list or map');
    }
    const keys = outline instanceof Outline ? outline.names : [...outline.keys()];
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
    return { outline, reference: outline instanceof Outline ? outline : Reference.to(outline, named.name) };
  }

  #inside(frame: Frame, body: readonly Statement[]): void {
    this.#evaluation.frames.push(frame);
    this.#run(body);
    this.#evaluation.frames.pop();
  }
}
