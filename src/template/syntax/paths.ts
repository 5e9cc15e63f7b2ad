import { didYouMean } from '../../diagnostics/suggest.ts';
import { literal, member, type Expression, type LoopField } from '../expression.ts';
import type { Source, Span } from '../source.ts';

/** An `each` or `with` block around the place being parsed. */
export interface BlockScope {
  loops: boolean;
  /** From `as |item key|`. */
  parameters: readonly string[];
}

const LOOP_FIELDS: readonly LoopField[] = ['index', 'key', 'first', 'last'];

/** Decides what a Handlebars path starts from: a block parameter, a block's item, @data or the variables. */
export function resolvePath(
  source: Source,
  scopes: readonly BlockScope[],
  path: hbs.AST.PathExpression,
  span: Span,
): Expression {
  const [head, ...tail] = path.parts;
  const follow = (start: Expression, keys: readonly string[]): Expression =>
    keys.reduce(
      (of, key) => member(of, literal(/^(0|[1-9]\d{0,8})$/.test(key) ? Number(key) : key, span), span),
      start,
    );
  const variables: Expression = { kind: 'variable', path: [], span };

  if (path.data) return follow(head === 'root' ? variables : loopField(source, scopes, path, span), tail);
  if (path.depth > scopes.length) throw source.error(span, `"${path.original}" goes up more blocks than are open`);
  const visible = scopes.slice(0, scopes.length - path.depth);
  if (head === undefined || /^(\.\.\/)*(this|\.)[./]/.test(path.original)) {
    return follow(visible.length > 0 ? { kind: 'item', level: visible.length - 1, span } : variables, path.parts);
  }

  const level = visible.findLastIndex(({ parameters }) => parameters.includes(head));
  if (level >= 0) {
    const isItem = visible[level]?.parameters[0] === head;
    return follow(isItem ? { kind: 'item', level, span } : { kind: 'loop', level, field: 'key', span }, tail);
  }
  // An item that has a name is reached by that name, so its fields hide no variables.
  const levels = visible.flatMap(({ parameters }, i) => (parameters.length === 0 ? [i] : [])).reverse();
  return follow(levels.length > 0 ? { kind: 'name', name: head, levels, span } : { ...variables, path: [head] }, tail);
}

function loopField(
  source: Source,
  scopes: readonly BlockScope[],
  path: hbs.AST.PathExpression,
  span: Span,
): Expression {
  const field = LOOP_FIELDS.find((name) => name === path.parts[0]);
  if (!field) {
    const known = [...LOOP_FIELDS, 'root'].map((name) => `@${name}`);
    throw source.error(
      span,
      `unknown "${path.original}"`,
      didYouMean(path.original, known) ?? `use ${known.join(', ')}`,
    );
  }
  const level = scopes.flatMap(({ loops }, i) => (loops ? [i] : [])).at(-1 - path.depth);
  if (level === undefined) throw source.error(span, `"${path.original}" exists only inside {{#each}}`);
  return { kind: 'loop', level, field, span };
}
