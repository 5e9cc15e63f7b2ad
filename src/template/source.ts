import { InputError, type Location } from '../diagnostics/diagnostic.ts';
import { memoize } from '../memoize.ts';

/** A search reads the whole text, so further mistakes are placed at its start. */
const MAX_SEARCHES = 100;

/** A stretch of a template or condition; `end` is exclusive. */
export interface Span {
  readonly start: number;
  readonly end: number;
}

/** The text of a template or condition, and the way back from it to its file. */
export class Source {
  readonly #written: string;
  /** Where the text starts in what was written; -1 when YAML's escapes or indentation changed it. */
  readonly #shift: number;
  readonly #searched = new Map<string, number | undefined>();

  constructor(
    readonly text: string,
    readonly at?: Location,
  ) {
    this.#written = at?.file.text.slice(at.offset, at.offset + at.length) ?? '';
    this.#shift = this.#written.indexOf(text);
  }

  slice({ start, end }: Span): string {
    return this.text.slice(start, end);
  }

  /** The span's place in the file, or that of the whole text if it cannot be found. */
  locate(span: Span): Location | undefined {
    if (!this.at) return undefined;
    const start =
      this.#shift >= 0
        ? this.#shift + span.start
        : memoize(this.#searched, `${span.start} ${span.end}`, () => this.#findWritten(span));
    if (start === undefined) return this.at;
    return { file: this.at.file, offset: this.at.offset + start, length: span.end - span.start };
  }

  error(span: Span, message: string, hint?: string): InputError {
    return new InputError({ message, at: this.locate(span), hint });
  }

  /** The nth occurrence in the text is the nth in the file, provided that both have equally many. */
  #findWritten(span: Span): number | undefined {
    const part = this.slice(span);
    if (part === '' || this.#searched.size >= MAX_SEARCHES) return undefined;
    const [inText, inFile] = [occurrences(part, this.text), occurrences(part, this.#written)];
    return inText.length === inFile.length ? inFile[inText.indexOf(span.start)] : undefined;
  }
}

function occurrences(part: string, text: string): number[] {
  const found: number[] = [];
  for (let at = text.indexOf(part); at >= 0; at = text.indexOf(part, at + 1)) found.push(at);
  return found;
}
