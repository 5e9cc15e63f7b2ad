import type { Definition } from './functions/definition.ts';
import type { Path } from './lookup.ts';
import type { Span } from './source.ts';

export type LoopField = 'index' | 'key' | 'first' | 'last';

/** What every front end in `syntax/` parses into. A `level` counts the `each` and `with` blocks outside the one that is meant. */
export type Expression = { readonly span: Span } & (
  | { kind: 'literal'; value: string | number | boolean | null }
  | { kind: 'variable'; path: Path }
  | { kind: 'item'; level: number }
  | { kind: 'loop'; level: number; field: LoopField }
  /** A field of the first of these blocks' items that has it, or else a variable. */
  | { kind: 'name'; name: string; levels: readonly number[] }
  | { kind: 'member'; of: Expression; key: Expression }
  | { kind: 'call'; name: string; definition: Definition; args: readonly Expression[] }
);

export type Call = Extract<Expression, { kind: 'call' }>;

export interface Block {
  kind: 'if' | 'each' | 'with';
  subject: Expression;
  body: readonly Statement[];
  otherwise: readonly Statement[];
}

export type Statement = { kind: 'text'; text: string } | { kind: 'output'; value: Expression } | Block;

export function literal(value: string | number | boolean | null, span: Span): Expression {
  return { kind: 'literal', value, span };
}

/** As in YAML files, a number whose text would not survive (1.30, 0644) is a string. */
export function numeral(text: string, span: Span): Expression {
  return literal(String(Number(text)) === text ? Number(text) : text, span);
}

/** Other backslashes stay, so that regular expressions need no doubling. */
export function quoted(content: string, span: Span): Expression {
  const escapes: Record<string, string> = { n: '\n', r: '\r', t: '\t' };
  const text = content.replace(/\\([nrt\\"'])/g, (_, character: string) => escapes[character] ?? character);
  return literal(text, span);
}

/** The key as a path segment, when it is known without reading anything. A negative index is not. */
export function fixedKey(key: Expression): string | number | undefined {
  if (key.kind !== 'literal') return undefined;
  const { value } = key;
  return typeof value === 'string' || (typeof value === 'number' && value >= 0) ? value : undefined;
}

export function member(of: Expression, key: Expression, span: Span): Expression {
  const fixed = fixedKey(key);
  if (of.kind === 'variable' && fixed !== undefined) return { kind: 'variable', path: [...of.path, fixed], span };
  return { kind: 'member', of, key, span };
}
