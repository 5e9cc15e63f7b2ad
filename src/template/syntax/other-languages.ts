import { InputError } from '../../diagnostics/diagnostic.ts';
import type { Expression } from '../expression.ts';
import { Source, type Span } from '../source.ts';
import { parseInfix } from './infix.ts';

/** By keyword, because shells, curl, zsh prompts and log formats also put `%` beside braces. */
export const JINJA_STATEMENT =
  /\{%[-+]?\s*((?:end)?(?:if|for|set|raw|macro|block|filter|with|call)|elif|else|include|import|from|extends|do)\b(.{0,2000}?)[-+]?%\}/s;
const JINJA_COMMENT = /(?<!\$)\{#-?\s.{0,2000}?#\}/s;

const STATEMENT_ADVICE: ReadonlyMap<string, string> = new Map(
  Object.entries({
    else: 'write {{else}}',
    endif: 'write {{/if}}',
    endfor: 'write {{/each}}',
    raw: 'write {{{{raw}}}}...{{{{/raw}}}}',
    set: 'define the variable in the task\'s "vars", or write {{#with value as |name|}}...{{/with}}',
  }),
);

function printKey(key: string | number): string {
  return typeof key === 'string' && /^[a-z_][\w-]*$/i.test(key) ? key : `[${key}]`;
}

function printArgument(expression: Expression): string {
  return expression.kind === 'call' || expression.kind === 'member' ? `(${print(expression)})` : print(expression);
}

/** An infix expression, in Handlebars. */
function print(expression: Expression): string {
  switch (expression.kind) {
    case 'literal':
      return JSON.stringify(expression.value).replace(/\\\\(?![nrt\\"'])/g, '\\');
    case 'variable':
      return expression.path.map(printKey).join('.');
    case 'member': {
      const { of, key } = expression;
      return `${of.kind === 'member' ? print(of) : `lookup ${printArgument(of)}`} ${printArgument(key)}`;
    }
    case 'call':
      return [expression.name, ...expression.args.map(printArgument)].join(' ');
    default:
      throw new Error(`infix has no ${expression.kind} expressions`);
  }
}

/** The advice for a piece of Jinja: its rewrite, or why there is none. Undefined when it is no Jinja either. */
function advise(infix: string, rewrite: (expression: Expression) => string): string | undefined {
  try {
    return `write ${rewrite(parseInfix(new Source(infix)))}`;
  } catch (error) {
    if (!(error instanceof InputError)) throw error;
    const [{ message, hint } = { message: '' }] = error.diagnostics;
    if (/^(expected|this string)/.test(message)) return undefined;
    return hint === undefined ? message : `${message}: ${hint}`;
  }
}

function printMustache(expression: Expression): string {
  if (expression.kind !== 'call' || expression.args.length > 0) return `{{ ${print(expression)} }}`;
  // Alone in a mustache, `list` and `dict` would be variables.
  return `{{ fromJson "${expression.name === 'list' ? '[]' : '{}'}" }}`;
}

function adviseLoop(header: string): string | undefined {
  const [, first, second, subject = ''] = /^\s*(\w+)(?:\s*,\s*(\w+))?\s+in\s+(.*?)\s*$/s.exec(header) ?? [];
  const names = second === undefined ? first : `${second} ${first ?? ''}`;
  const collection = subject.replace(/\.items\(\)$|\s*\|\s*dictsort$/, '');
  return advise(collection, (items) => `{{#each ${printArgument(items)} as |${names ?? ''}|}}...{{/each}}`);
}

function adviseStatement(keyword: string, rest: string): string {
  let advice = STATEMENT_ADVICE.get(keyword);
  if (keyword === 'if') advice = advise(rest, (test) => `{{#if ${printArgument(test)}}}...{{/if}}`);
  if (keyword === 'elif') advice = advise(rest, (test) => `{{else if ${printArgument(test)}}}`);
  if (keyword === 'for') advice = adviseLoop(rest);
  return advice ?? 'the blocks are {{#if}}, {{#unless}}, {{#each}} and {{#with}}';
}

/** Refuses Jinja's statements and comments in what Handlebars would pass through as text. */
export function refuseJinjaText(source: Source, span: Span): void {
  const text = source.slice(span);
  const statement = JINJA_STATEMENT.exec(text);
  const found = statement ?? JINJA_COMMENT.exec(text);
  if (!found) return;
  const start = span.start + found.index;
  const hint = statement ? adviseStatement(statement[1] ?? '', statement[2] ?? '') : 'write {{! ... }}';
  throw jinjaError(source, { start, end: start + found[0].length }, hint);
}

function jinjaError(source: Source, span: Span, hint: string): InputError {
  return source.error(span, `${source.slice(span)} is Jinja, but templates are Handlebars`, hint);
}

/** Recognises a tag that Handlebars cannot use as Go's or Jinja's. */
export function explainForeignTag(source: Source, tag: Span): InputError | undefined {
  const written = source.slice(tag);
  const [, opener, inside = ''] = /^\{\{[-~]?\s*(#\w+|else if\b)?(.*?)[-~]?\}\}$/s.exec(written) ?? [];
  if (/(^|[\s(])(\.[a-z]|\$\w)/i.test(inside.replace(/"[^"]*"|'[^']*'/g, '""'))) {
    const hint = `to keep it as text, write \\${written} or put it inside {{{{raw}}}}...{{{{/raw}}}}`;
    return source.error(tag, `${written} is a Go template, but templates are Handlebars`, hint);
  }
  const [, infix = '', parameters = ''] = /^(.*?)(\sas\s+\|.*)?$/s.exec(inside) ?? [];
  const advice = advise(infix, (value) =>
    opener ? `{{${opener} ${printArgument(value)}${parameters}}}` : printMustache(value),
  );
  if (advice === undefined) return undefined;
  const trims = /^\{\{-\s|-\}\}$/.test(written) ? ', with "~" inside the braces to trim whitespace' : '';
  return jinjaError(source, tag, advice + trims);
}
