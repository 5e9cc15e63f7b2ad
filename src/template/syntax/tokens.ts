import { MAX_NESTING, MAX_TOKENS } from '../limits.ts';
import type { Source, Span } from '../source.ts';

export interface Token extends Span {
  kind: 'name' | 'number' | 'string' | 'symbol' | 'end';
  text: string;
}

// After a dot, digits are an index: `rows.0.1` holds no fraction.
const TOKEN =
  /(?<name>[\p{L}_][\p{L}\d_]*)|(?<number>(?<=\.)\d+|\d+(?:\.\d+)?)|(?<string>"(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])*')|[=!<>]=|&&|\|\||\/\/|\{[{%]|\S/gsu;

const ADVICE: ReadonlyMap<string, string> = new Map([
  ['&&', 'write "and"'],
  ['||', 'write "or"'],
  ['!', 'write "not"'],
  ['=', 'compare with "=="'],
  ['?', 'write "a if condition else b"'],
  [':', 'there are no slices; use "first", "last" or an index'],
]);

function refuseMustache(source: Source, token: Token): never {
  const bare = source.text.replace(/(["']?)\{\{\s*([\w.]+)\s*\}\}\1/g, '$2').trim();
  const whole = /^\{\{((?:(?!\{\{).)*)\}\}$/s.exec(bare)?.[1]?.trim() ?? bare;
  // Only a mustache that is a whole string or stands outside strings can just lose its braces.
  const partOfString = token.kind === 'string' && !/^.\{\{[^{}]*\}\}.$/.test(token.text);
  const hint =
    partOfString || /\{[{%]/.test(whole) ? 'name variables directly, and join strings with "~"' : `write: ${whole}`;
  throw source.error(token, 'a condition is written without {{ }}', hint);
}

function tokenize(source: Source): Token[] {
  const tokens: Token[] = [];
  let depth = 0;
  for (const { 0: text, index: start, groups = {} } of source.text.matchAll(TOKEN)) {
    const kind = (['name', 'number', 'string'] as const).find((group) => groups[group]) ?? 'symbol';
    const token: Token = { kind, text, start, end: start + text.length };
    if (text === '{{' || text === '{%' || /\{\{\s*\w.*\}\}/s.test(text)) refuseMustache(source, token);
    if (text === '"' || text === "'") throw source.error(token, 'this string is never closed');
    if (kind === 'symbol') depth += Number('([{'.includes(text)) - Number(')]}'.includes(text));
    if (depth > MAX_NESTING) throw source.error(token, `brackets nest more than ${MAX_NESTING} deep`);
    if (tokens.push(token) > MAX_TOKENS) throw source.error(token, `the condition has more than ${MAX_TOKENS} parts`);
  }
  return tokens;
}

/** A cursor over the tokens of an infix expression. */
export class TokenCursor {
  readonly #tokens: readonly Token[];
  readonly #end: Token;
  #position = 0;

  constructor(readonly source: Source) {
    this.#tokens = tokenize(source);
    const { start = 0, end = 0 } = this.#tokens.at(-1) ?? {};
    this.#end = { kind: 'end', text: '', start, end };
  }

  peek(ahead = 0): Token {
    return this.#tokens[this.#position + ahead] ?? this.#end;
  }

  next(): Token {
    return this.#tokens[this.#position++] ?? this.#end;
  }

  /** Takes the next token when it is one of these. */
  accept(...texts: string[]): Token | undefined {
    return texts.includes(this.peek().text) ? this.next() : undefined;
  }

  expect(text: string): Token {
    return this.accept(text) ?? this.fail(`"${text}"`);
  }

  name(wanted: string): Token {
    return this.peek().kind === 'name' ? this.next() : this.fail(wanted);
  }

  /** From the start of `first` to the end of the last token taken. */
  since(first: Span): Span {
    return { start: first.start, end: this.peek(-1).end };
  }

  fail(wanted: string): never {
    const token = this.peek();
    if (token.kind === 'end') throw this.source.error(token, `expected ${wanted}, but the condition ends`);
    const found = token.kind === 'string' ? token.text : `"${token.text}"`;
    throw this.source.error(token, `expected ${wanted}, not ${found}`, ADVICE.get(token.text));
  }
}
