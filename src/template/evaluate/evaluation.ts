import { InputError } from '../../diagnostics/diagnostic.ts';
import { textsIn } from '../../schema/types.ts';
import type { Call, Expression } from '../expression.ts';
import { Arguments } from '../functions/arguments.ts';
import { checkTextLength } from '../limits.ts';
import type { Lookup } from '../lookup.ts';
import { emptyValueGap, GAP, isEmptyValue, Provenance, type Gap } from '../provenance.ts';
import type { Source } from '../source.ts';
import { asText, describe, includesText, isList, isTrue, ValueError } from '../values.ts';
import { PassedArgument, UnreadMap, Reference } from './reference.ts';

/** What an `each` or `with` block is looking at. */
export interface BlockFrame {
  item: Reference;
  loop?: { index: number; key: string | number; first: boolean; last: boolean };
}

/** Evaluates expressions against one set of variables, reading as little as it can. */
export class Evaluation {
  /** The open blocks, outermost first. */
  readonly frames: BlockFrame[] = [];
  readonly trace: Provenance;
  /** The gaps in the arguments of the calls under way. */
  readonly #argumentGaps: Gap[] = [];
  /** Whether a call is being repeated with those gaps marked. */
  #isMarking = false;

  constructor(
    readonly source: Source,
    readonly lookup: Lookup,
  ) {
    this.trace = lookup.trace ?? new Provenance();
  }

  /** The value of a mustache. */
  output(expression: Expression): unknown {
    const before = this.trace.secretReads;
    const value = this.value(expression);
    const text = this.trace.secretReads > before ? asText(value) : undefined;
    if (text !== undefined) this.trace.secretParts.add(text);
    return value;
  }

  /** The empty values in `text`, which the expression gave. A literal has none, since its author meant it. */
  gapIn(expression: Expression, text: string): Gap | undefined {
    if (expression.kind === 'literal') return undefined;
    const known = text === '' ? undefined : this.trace.gaps?.get(text);
    return known ?? (isEmptyValue(text) ? emptyValueGap(this.source.slice(expression.span), text) : undefined);
  }

  /** Functions take their texts through this, so that the gaps in them can be followed into the result. */
  argument(expression: Expression, text: string): string {
    const gap = this.gapIn(expression, text);
    if (gap && this.#isMarking) return gap.marked;
    if (gap) this.#argumentGaps.push(gap);
    return text;
  }

  /** A value, or a Reference to one that is still unread and may be undefined. */
  resolve(expression: Expression): unknown {
    switch (expression.kind) {
      case 'literal':
        return expression.value;
      case 'variable':
        return new Reference(this.lookup, expression.path);
      case 'item':
        return this.frames[expression.level]?.item;
      case 'loop':
        return this.frames[expression.level]?.loop?.[expression.field];
      case 'name':
        return this.#name(expression.name, expression.levels);
      case 'member':
        return this.#member(expression.of, expression.key);
      case 'call':
        return this.#call(expression);
    }
  }

  reference(expression: Expression): Reference {
    const resolved = this.resolve(expression);
    return resolved instanceof Reference ? resolved : Reference.to(resolved, this.source.slice(expression.span));
  }

  /** Never undefined. */
  value(expression: Expression, resolved = this.resolve(expression)): unknown {
    if (!(resolved instanceof Reference)) return resolved;
    const value = resolved.read();
    if (value !== undefined) return value;
    const at = this.source.locate(resolved instanceof PassedArgument ? resolved.span : expression.span);
    throw new InputError({ ...resolved.explainMissing(), at });
  }

  /** The value, except that a map stays unread, as an `UnreadMap`. */
  outline(expression: Expression, reference = this.reference(expression)): unknown {
    const keys = reference.keys();
    return keys ? new UnreadMap(reference, keys) : this.value(expression, reference);
  }

  truth(expression: Expression, outline = this.outline(expression)): boolean {
    return outline instanceof UnreadMap ? outline.names.length > 0 : isTrue(outline);
  }

  text(expression: Expression, value = this.value(expression)): string {
    const text = asText(value);
    if (text !== undefined) return text;
    const remedy = isList(value) ? '"join", "toJson" or "toYaml"' : '"toJson" or "toYaml"';
    const hint = value === null ? 'give it a value, or use "default"' : `convert it with ${remedy}`;
    throw this.mismatch(expression, value, 'text', hint);
  }

  mismatch(expression: Expression, value: unknown, wanted: string, hint?: string): Error {
    const written = this.source.slice(expression.span);
    const subject = expression.kind === 'literal' ? written : `"${written}"`;
    return this.source.error(expression.span, `${subject} is ${describe(value)}, not ${wanted}`, hint);
  }

  #name(name: string, levels: readonly number[]): Reference {
    for (const level of levels) {
      const item = this.frames[level]?.item;
      if (item && includesText(item.keys() ?? [], name)) return item.child(name);
    }
    return new Reference(this.lookup, [name]);
  }

  #member(of: Expression, keyExpression: Expression): Reference {
    const parent = this.reference(of);
    // Where the variable is not known yet, that shows before the key is read, and so holds for every key.
    if (of.kind === 'variable' && of.path.length > 0) parent.keys();
    const key = this.value(keyExpression);
    if (typeof key !== 'string' && typeof key !== 'number') throw this.mismatch(keyExpression, key, 'a key or index');
    if (typeof key === 'string' || key >= 0 || parent.keys()) return parent.child(key);
    const list = parent.read();
    const index = isList(list) && list.length + key >= 0 ? list.length + key : key;
    return Reference.to(list, parent.name).child(index);
  }

  #call(call: Call): unknown {
    const outer = this.#argumentGaps.length;
    try {
      const result = call.definition.call(new Arguments(this, call.args));
      if (typeof result === 'string') checkTextLength(result.length);
      const causes = this.#argumentGaps.splice(outer).flatMap((gap) => gap.causes);
      if (causes.length > 0) this.#passGapsOn(call, textsIn(result), [...new Set(causes)]);
      return result;
    } catch (error) {
      throw error instanceof ValueError ? this.source.error(call.span, error.message, error.hint) : error;
    }
  }

  /** Repeats the call with marked arguments, which shows for any function where their gaps end up. */
  #passGapsOn(call: Call, texts: readonly string[], causes: readonly string[]): void {
    let markedTexts: string[];
    this.#isMarking = true;
    try {
      markedTexts = texts.length > 0 ? textsIn(call.definition.call(new Arguments(this, call.args))) : [];
    } catch {
      // The function parses its text, and the mark has no place in it.
      return;
    } finally {
      this.#isMarking = false;
    }
    if (markedTexts.length !== texts.length) return;
    for (const [index, text] of texts.entries()) {
      const marked = markedTexts[index] ?? text;
      if (marked.includes(GAP)) this.trace.addGap(text, { marked, causes });
      // The gap cost the result its last name, as it does with `dirname`.
      else if (marked.startsWith(`${text}/`)) this.trace.addGap(text, { marked: `${text}/${GAP}`, causes });
    }
  }
}
