import { parse, parser } from 'handlebars/dist/cjs/handlebars/compiler/base.js';
import type { InputError } from '../../diagnostics/diagnostic.ts';
import type { Source, Span } from '../source.ts';
import { explainForeignTag } from './other-languages.ts';

const LITERAL_BRACES = 'for literal braces, write \\{{';

/** Handlebars' syntax tree of a text, with positions as spans and syntax errors as InputErrors. */
export class HandlebarsTree {
  readonly root: hbs.AST.Program;
  readonly #lineStarts: readonly number[];

  constructor(readonly source: Source) {
    const nul = source.text.indexOf('\0');
    if (nul >= 0) throw source.error({ start: nul, end: nul + 1 }, 'a template cannot hold a NUL character');
    this.#lineStarts = [0, ...Array.from(source.text.matchAll(/\r\n?|\n/g), (end) => end.index + end[0].length)];
    try {
      this.root = parse(source.text);
    } catch (error) {
      throw error instanceof Error ? this.#explain(error) : error;
    }
  }

  span({ loc }: hbs.AST.Node): Span {
    return { start: this.#offset(loc.start.line, loc.start.column), end: this.#offset(loc.end.line, loc.end.column) };
  }

  /** The `{{ }}` around an offset; without its closing braces, the rest of the line. */
  tagAt(offset: number): Span {
    let start = Math.max(0, this.source.text.lastIndexOf('{{', offset));
    while (this.source.text[start - 1] === '{') start--;
    const tag = /^\{\{+(?:(?!\{\{)[^])*?\}\}+|^.*/.exec(this.source.text.slice(start))?.[0] ?? '';
    return { start, end: start + tag.length };
  }

  #offset(line: number, column: number): number {
    return (this.#lineStarts[line - 1] ?? 0) + column;
  }

  #explain({ message, lineNumber, column = 0 }: Error & { lineNumber?: number; column?: number }): InputError {
    const { source } = this;
    const { first_line, first_column } = parser.lexer.yylloc;
    const tag = this.tagAt(lineNumber ? this.#offset(lineNumber, column) : this.#offset(first_line, first_column));
    const written = source.slice(tag);
    const [, opened, closed] = /^(\S+) doesn't match (\S+)/.exec(message) ?? [];
    if (opened && closed)
      return source.error(tag, `{{#${opened}}} is closed by {{/${closed}}}`, `write {{/${opened}}}`);
    if (message.startsWith('Invalid path')) {
      return source.error(tag, '"this" and ".." can only start a path', 'for a key of that name, write [this]');
    }
    if (/^\{\{\{\{\s*raw\s*\}\}\}\}$/.test(written)) {
      return source.error(tag, '{{{{raw}}}} is never closed', 'end it with {{{{/raw}}}}');
    }
    const unclosed = message.endsWith("got 'EOF'") && written.endsWith('}}') ? this.#unclosedBlock() : undefined;
    if (unclosed) return unclosed;
    if (!written.endsWith('}}')) return source.error(tag, '"{{" is never closed', LITERAL_BRACES);
    if (/^\{\{~?\s*(\/|else\b)/.test(written) && /got '(OPEN_ENDBLOCK|INVERSE|OPEN_INVERSE_CHAIN)'$/.test(message)) {
      return source.error(tag, `${written} belongs to no open block`);
    }
    if (message.endsWith("got 'CLOSE_UNESCAPED'")) {
      return source.error(tag, 'a mustache cannot be followed directly by "}"', `write ${written.slice(0, -3)}~}} }`);
    }
    const hint = /^\{\{\s*\(.*\)\s*\}\}$/s.test(written) ? 'leave out the outer parentheses' : LITERAL_BRACES;
    return explainForeignTag(source, tag) ?? source.error(tag, `${written} is not valid Handlebars`, hint);
  }

  #unclosedBlock(): InputError | undefined {
    const open: RegExpExecArray[] = [];
    for (const tag of this.source.text.matchAll(/\{\{!--[^]*?--~?\}\}|(?<!\\)\{\{~?([#/])\s*([\w-]+)/g)) {
      if (tag[1] === '#') open.push(tag);
      else if (tag[1] === '/') open.pop();
    }
    const innermost = open.at(-1);
    if (!innermost) return undefined;
    const name = innermost[2] ?? '';
    return this.source.error(this.tagAt(innermost.index), `{{#${name}}} is never closed`, `end it with {{/${name}}}`);
  }
}
