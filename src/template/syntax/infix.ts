import { literal, member, numeral, quoted, type Expression } from '../expression.ts';
import type { Source, Span } from '../source.ts';
import { makeCall, type WrittenCall } from './calls.ts';
import { makeTest } from './tests.ts';
import { TokenCursor, type Token } from './tokens.ts';

type Operators = ReadonlyMap<string, string>;

const COMPARISONS: Operators = new Map(
  Object.entries({ '==': 'eq', '!=': 'ne', '<': 'lt', '<=': 'le', '>': 'gt', '>=': 'ge', in: 'in' }),
);
/** From the loosest to the tightest, as in Jinja. */
const ARITHMETIC: readonly Operators[] = [
  new Map(Object.entries({ '+': 'add', '-': 'sub' })),
  new Map(Object.entries({ '~': 'concat' })),
  new Map(Object.entries({ '*': 'mul', '/': 'div', '//': 'div', '%': 'mod' })),
];
const CONSTANTS: ReadonlyMap<string, boolean | null> = new Map(
  Object.entries({ true: true, True: true, false: false, False: false, null: null, none: null, None: null }),
);
export const KEYWORDS: readonly string[] = ['and', 'or', 'not', 'in', 'is', 'if', 'else'];

export function parseInfix(source: Source): Expression {
  const tokens = new TokenCursor(source);
  const expression = new InfixParser(tokens).expression();
  if (tokens.peek().kind !== 'end') tokens.fail('an operator');
  return expression;
}

/** One method for each level of precedence, from the loosest down. */
class InfixParser {
  constructor(readonly tokens: TokenCursor) {}

  expression(): Expression {
    const start = this.tokens.peek();
    const value = this.#chain('or', () => this.#chain('and', () => this.#negation()));
    if (!this.tokens.accept('if')) return value;
    const condition = this.expression();
    this.tokens.expect('else');
    return this.#call('ternary', start, condition, value, this.expression());
  }

  #chain(operator: string, operand: () => Expression): Expression {
    const start = this.tokens.peek();
    const first = operand();
    const rest: Expression[] = [];
    while (this.tokens.accept(operator)) rest.push(operand());
    return rest.length === 0 ? first : this.#call(operator, start, first, ...rest);
  }

  #negation(): Expression {
    const not = this.tokens.accept('not');
    return not ? this.#call('not', not, this.#negation()) : this.#comparison();
  }

  #comparison(): Expression {
    const start = this.tokens.peek();
    const left = this.#arithmetic(0);
    const negated = this.tokens.peek(1).text === 'in' && this.tokens.accept('not');
    const name = COMPARISONS.get(this.tokens.peek().text);
    if (!name) return left;
    this.tokens.next();
    const comparison = this.#call(name, start, left, this.#arithmetic(0));
    const following = this.tokens.peek();
    if (COMPARISONS.has(following.text)) {
      throw this.tokens.source.error(following, 'comparisons cannot be chained', 'join them with "and"');
    }
    return negated ? this.#call('not', start, comparison) : comparison;
  }

  #arithmetic(level: number): Expression {
    const operators = ARITHMETIC[level];
    if (!operators) return this.#filtered();
    const start = this.tokens.peek();
    let left = this.#arithmetic(level + 1);
    for (;;) {
      const name = operators.get(this.tokens.peek().text);
      if (!name) return left;
      const operator = this.tokens.next();
      left = this.#call(name, start, left, this.#arithmetic(level + 1));
      if (operator.text === '//') left = this.#call('floor', start, left);
    }
  }

  /** A value with its pipes and tests. */
  #filtered(): Expression {
    const start = this.tokens.peek();
    let value = this.#signed();
    for (;;) {
      if (this.tokens.accept('|')) {
        const call = this.#written(this.tokens.name('a function'), start, value);
        // Ansible's `| list` only ends a lazy sequence; the function `list` would wrap it.
        if (call.name !== 'list' || call.args.length > 1) value = makeCall(this.tokens.source, call);
      } else if (this.tokens.accept('is')) {
        const negated = this.tokens.accept('not');
        value = makeTest(this.tokens.source, this.#written(this.tokens.name('a test'), start, value));
        if (negated) value = this.#call('not', start, value);
      } else return value;
    }
  }

  #signed(): Expression {
    const minus = this.tokens.accept('-');
    if (!minus) return this.#accessed();
    if (this.tokens.peek().kind === 'number') return numeral(`-${this.tokens.next().text}`, this.tokens.since(minus));
    return this.#call('sub', minus, literal(0, minus), this.#signed());
  }

  /** A value with its keys, indexes and methods. */
  #accessed(): Expression {
    const start = this.tokens.peek();
    let value = this.#primary();
    for (;;) {
      if (this.tokens.accept('[')) {
        const key = this.expression();
        this.tokens.expect(']');
        value = member(value, key, this.tokens.since(start));
      } else if (this.tokens.accept('.')) {
        const key = this.tokens.peek().kind === 'number' ? this.tokens.next() : this.tokens.name('a key');
        const fixed = key.kind === 'number' ? numeral(key.text, key) : literal(key.text, key);
        if (this.tokens.peek().text === '(') value = makeCall(this.tokens.source, this.#written(key, start, value));
        else value = member(value, fixed, this.tokens.since(start));
      } else return value;
    }
  }

  #primary(): Expression {
    const token = this.tokens.peek();
    const startsValue = token.kind === 'symbol' ? '([{'.includes(token.text) : token.kind !== 'end';
    if (!startsValue || KEYWORDS.includes(token.text)) this.tokens.fail('a value');
    this.tokens.next();
    if (token.kind === 'number') return numeral(token.text, token);
    if (token.kind === 'string') return quoted(token.text.slice(1, -1), token);
    if (token.text === '[') return this.#call('list', token, ...this.#separated(']', () => this.expression()));
    if (token.text === '{') return this.#call('dict', token, ...this.#separated('}', () => this.#entry()).flat());
    if (token.text === '(') return this.#group(token);
    const constant = CONSTANTS.get(token.text);
    if (constant !== undefined) return literal(constant, token);
    if (this.tokens.peek().text === '(') return makeCall(this.tokens.source, this.#written(token, token));
    return { kind: 'variable', path: [token.text], span: token };
  }

  /** With a comma inside, parentheses are Python's tuple, and so a list. */
  #group(open: Token): Expression {
    const first = this.expression();
    if (this.tokens.accept(','))
      return this.#call('list', open, first, ...this.#separated(')', () => this.expression()));
    this.tokens.expect(')');
    return first;
  }

  #entry(): Expression[] {
    const key = this.expression();
    this.tokens.expect(':');
    return [key, this.expression()];
  }

  /** Reads the arguments after `name`, when it has any. */
  #written(name: Token, start: Span, ...args: Expression[]): WrittenCall {
    const named: Expression[] = [];
    const argument = (): void => {
      if (this.tokens.peek(1).text === '=') {
        const key = this.tokens.name('a name');
        this.tokens.next();
        named.push(literal(key.text, key), this.expression());
      } else args.push(this.expression());
    };
    if (this.tokens.accept('(')) this.#separated(')', argument);
    return { name: name.text, nameSpan: name, args, named, span: this.tokens.since(start) };
  }

  #separated<T>(close: string, item: () => T): T[] {
    const items: T[] = [];
    while (!this.tokens.accept(close)) {
      items.push(item());
      if (this.tokens.peek().text !== close && !this.tokens.accept(',')) this.tokens.fail(`"," or "${close}"`);
    }
    return items;
  }

  #call(name: string, start: Span, ...args: Expression[]): Expression {
    return makeCall(this.tokens.source, { name, args, span: this.tokens.since(start) });
  }
}
