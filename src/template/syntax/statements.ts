import { didYouMean } from '../../diagnostics/suggest.ts';
import { literal, numeral, quoted, type Expression, type Statement } from '../expression.ts';
import { FUNCTIONS } from '../functions/table.ts';
import { MAX_NESTING } from '../limits.ts';
import type { Source } from '../source.ts';
import { makeCall } from './calls.ts';
import { refuseAmbiguousEscape } from './escapes.ts';
import { HandlebarsTree } from './handlebars-tree.ts';
import { KEYWORDS } from './infix.ts';
import { explainForeignTag, refuseJinjaText } from './other-languages.ts';
import { resolvePath, type BlockScope } from './paths.ts';

type CallNode = hbs.AST.MustacheStatement | hbs.AST.SubExpression;
/** Handlebars' own types promise these, but its parser leaves out what was not written. */
type ProgramNode = (Omit<hbs.AST.Program, 'blockParams'> & { blockParams?: string[]; chained?: boolean }) | undefined;

type BlockNode = Omit<hbs.AST.BlockStatement, 'program' | 'inverse'> & { program: ProgramNode; inverse: ProgramNode };
type Literal = hbs.AST.StringLiteral | hbs.AST.NumberLiteral | hbs.AST.BooleanLiteral;
type TypedNode = CallNode | BlockNode | Literal | hbs.AST.ContentStatement | hbs.AST.PathExpression;

const BLOCKS = ['if', 'unless', 'each', 'with'] as const;
const PARAMETER_LIMITS = { if: 0, unless: 0, each: 2, with: 1 };

export function parseTemplate(source: Source): Statement[] {
  if (source.text.includes('{{')) {
    const tree = new HandlebarsTree(source);
    return new Translation(tree).statements(tree.root);
  }
  refuseJinjaText(source, { start: 0, end: source.text.length });
  return [{ kind: 'text', text: source.text }];
}

function is<Type extends TypedNode['type']>(
  node: hbs.AST.Node | undefined,
  type: Type,
): node is Extract<TypedNode, { type: Type }> {
  return node?.type === type;
}

function isPath(node: hbs.AST.Node): node is hbs.AST.PathExpression {
  return is(node, 'PathExpression');
}

function pairsOf({ hash }: { hash?: hbs.AST.Hash }): hbs.AST.HashPair[] {
  return hash?.pairs ?? [];
}

function lastBranch({ program, inverse }: BlockNode): ProgramNode {
  const next = inverse?.body[0];
  return inverse?.chained && is(next, 'BlockStatement') ? lastBranch(next) : (inverse ?? program);
}

/** Turns Handlebars' tree into statements, refusing whatever it would get silently wrong. */
class Translation {
  readonly #tree: HandlebarsTree;
  readonly #source: Source;
  readonly #scopes: BlockScope[] = [];
  #depth = 0;

  constructor(tree: HandlebarsTree) {
    this.#tree = tree;
    this.#source = tree.source;
  }

  statements(program: ProgramNode): Statement[] {
    return program?.body.map((node) => this.#nested(node, () => this.#statement(node))) ?? [];
  }

  #nested<T>(node: hbs.AST.Node, translate: () => T): T {
    if (++this.#depth > MAX_NESTING) throw this.#tagError(node, `the template nests more than ${MAX_NESTING} deep`);
    const result = translate();
    this.#depth--;
    return result;
  }

  #statement(node: hbs.AST.Statement): Statement {
    if (is(node, 'ContentStatement')) return { kind: 'text', text: this.#content(node) };
    if (is(node, 'MustacheStatement')) return { kind: 'output', value: this.#mustache(node) };
    if (is(node, 'BlockStatement')) return this.#block(node);
    if (node.type === 'CommentStatement') return { kind: 'text', text: '' };
    throw this.#tagError(node, 'kprov has no partials or decorators', 'put shared text in a variable');
  }

  #content(node: hbs.AST.ContentStatement): string {
    const span = this.#tree.span(node);
    refuseJinjaText(this.#source, span);
    // Text starts with braces only after an escape.
    const escaped = /^\{\{.*?\}\}+/.exec(node.value)?.[0];
    if (escaped !== undefined) refuseAmbiguousEscape(this.#source, span.start, escaped);
    return node.value;
  }

  #mustache(node: hbs.AST.MustacheStatement): Expression {
    const { start, end } = this.#tree.span(node);
    if (start > 0 && this.#source.text.startsWith('${{{', start - 1)) {
      const hint = `write \${ {{~${this.#source.text.slice(start + 3, end - 3)}~}} }`;
      throw this.#source.error({ start, end }, "three braces are one mustache, so the shell's own would be lost", hint);
    }
    if (node.params.length === 0 && pairsOf(node).length === 0) return this.#expression(node.path);
    const unknown = isPath(node.path) && !FUNCTIONS.has(node.path.original);
    if (unknown || this.#hasInfixWords(node.params)) this.#refuseForeign(node);
    return this.#call(node);
  }

  #block(node: BlockNode): Statement {
    const name = BLOCKS.find((block) => block === node.path.original);
    if (!name) return this.#raw(node);
    const subject = this.#subject(node, name);
    const parameters = node.program?.blockParams ?? [];
    if (parameters.length > PARAMETER_LIMITS[name]) throw this.#tagError(node, `too many names for {{#${name}}}`);
    this.#unindentChainEnd(node);

    const scoped = name === 'each' || name === 'with';
    if (scoped) this.#scopes.push({ loops: name === 'each', parameters });
    const body = this.statements(node.program);
    if (scoped) this.#scopes.pop();
    const otherwise = this.statements(node.inverse);
    if (name === 'unless') return { kind: 'if', subject, body: otherwise, otherwise: body };
    return { kind: name, subject, body, otherwise };
  }

  #subject(node: BlockNode, name: string): Expression {
    const [subject, ...extra] = node.params;
    if (subject && extra.length === 0 && pairsOf(node).length === 0) return this.#expression(subject);
    if (this.#hasInfixWords(node.params)) this.#refuseForeign(node);
    const call = node.params.map((param) => this.#source.slice(this.#tree.span(param))).join(' ');
    const isCall = subject && isPath(subject) && FUNCTIONS.has(subject.original);
    throw this.#tagError(node, `{{#${name}}} takes one value`, isCall ? `write {{#${name} (${call})}}` : undefined);
  }

  #raw(node: BlockNode): Statement {
    const name = node.path.original;
    if (name !== 'raw' || !this.#source.text.startsWith('{{{{', this.#tree.span(node).start)) {
      const hint = name === 'raw' ? 'write {{{{raw}}}}...{{{{/raw}}}}' : didYouMean(name, BLOCKS);
      throw this.#tagError(node, `unknown block "${name}"`, hint ?? `the blocks are ${BLOCKS.join(', ')}`);
    }
    const parts = node.program?.body.filter((part) => is(part, 'ContentStatement')) ?? [];
    return { kind: 'text', text: parts.map(({ value }) => value).join('') };
  }

  /** After `else if`, Handlebars removes the line of a lone closing tag but forgets its indentation. */
  #unindentChainEnd(node: BlockNode): void {
    if (!node.inverse?.chained) return;
    const last = lastBranch(node)?.body.at(-1);
    if (!is(last, 'ContentStatement')) return;
    const closesAlone = /^\{\{\/[^}]*\}\}[ \t]*(\r?\n|$)/.test(this.#source.text.slice(this.#tree.span(last).end));
    if (closesAlone) last.value = last.value.replace(/\n[ \t]+$/, '\n');
  }

  #expression(node: hbs.AST.Expression): Expression {
    const expression = this.#operand(node);
    if (expression.kind !== 'variable' || expression.path.length > 0) return expression;
    const message = `"${this.#source.slice(expression.span)}" stands for all the variables here`;
    throw this.#source.error(expression.span, message, 'name one of them; for literal braces, write \\{{');
  }

  /** May stand for the variables as a whole, which only `lookup` can use. */
  #operand(node: hbs.AST.Expression): Expression {
    const span = this.#tree.span(node);
    if (isPath(node)) {
      const written = this.#source.slice(span);
      if (written === '[]') return makeCall(this.#source, { name: 'list', args: [], span });
      // Handlebars reads `json .State` as `json.State`, and `$labels` and `[1, 2]` as names.
      if (/^\$|\s\.|^\[.*[,"']/.test(written)) this.#refuseForeign(node);
      return resolvePath(this.#source, this.#scopes, node, span);
    }
    if (is(node, 'SubExpression')) return this.#nested(node, () => this.#call(node));
    if (is(node, 'StringLiteral')) return quoted(node.value, span);
    if (!is(node, 'NumberLiteral')) return literal(is(node, 'BooleanLiteral') ? node.value : null, span);
    // Only the source has the zeros of 1.30 and 0644, but columns drift after a Unicode line separator.
    const written = this.#source.slice(span);
    return parseFloat(written) === node.value ? numeral(written, span) : literal(node.value, span);
  }

  #call(node: CallNode): Expression {
    const nameSpan = this.#tree.span(node.path);
    const name = isPath(node.path) ? node.path.original : this.#source.slice(nameSpan);
    const pairs = pairsOf(node);
    const args = node.params.map((param, i) =>
      name === 'lookup' && i === 0 ? this.#operand(param) : this.#expression(param),
    );
    const named = pairs.flatMap((pair) => [literal(pair.key, this.#tree.span(pair)), this.#expression(pair.value)]);
    const { end } = this.#tree.span(pairs.at(-1) ?? node.params.at(-1) ?? node.path);
    return makeCall(this.#source, { name, nameSpan, args, named, span: { start: nameSpan.start, end } });
  }

  /** Handlebars takes the words in `a if b else c` and `a - b` for variables. */
  #hasInfixWords(params: readonly hbs.AST.Expression[]): boolean {
    return params.some((param) => isPath(param) && [...KEYWORDS, '-'].includes(param.original));
  }

  #refuseForeign(node: hbs.AST.Node): void {
    const error = explainForeignTag(this.#source, this.#tree.tagAt(this.#tree.span(node).start));
    if (error) throw error;
  }

  #tagError(node: hbs.AST.Node, message: string, hint?: string): Error {
    return this.#source.error(this.#tree.tagAt(this.#tree.span(node).start), message, hint);
  }
}
