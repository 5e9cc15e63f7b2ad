import { didYouMean } from '../../diagnostics/suggest.ts';
import { member, type Expression } from '../expression.ts';
import { ANSIBLE_ADVICE, ANSIBLE_NAMES, lookupPluginAdvice } from '../functions/ansible.ts';
import type { Definition } from '../functions/definition.ts';
import { FUNCTIONS } from '../functions/table.ts';
import { ambiguous, isFragileNumeral } from '../numerals.ts';
import type { Source, Span } from '../source.ts';

/** A call as either syntax writes it. */
export interface WrittenCall {
  name: string;
  args: readonly Expression[];
  /** Keys and values of `key=value` arguments, in turn. */
  named?: readonly Expression[];
  span: Span;
  /** Default: the whole call. */
  nameSpan?: Span;
}

/** Checks the name and the arguments against the table. */
export function makeCall(source: Source, written: WrittenCall): Expression {
  const { named = [], span, nameSpan = span } = written;
  const name = ANSIBLE_NAMES.get(written.name) ?? written.name;
  const definition = FUNCTIONS.get(name);
  if (!definition) {
    const hint = ANSIBLE_ADVICE.get(name) ?? didYouMean(name, [...FUNCTIONS.keys(), ...ANSIBLE_NAMES.keys()]);
    throw source.error(nameSpan, `unknown function "${name}"`, hint);
  }
  const args = [...written.args, ...named];
  const [first, ...keys] = args;
  if (name === 'lookup' && first?.kind === 'literal') {
    throw source.error(span, 'kprov has no lookup plugins', lookupPluginAdvice(first.value));
  }
  const usage = `its arguments are: ${definition.parameters}`;
  if (named[0] && name !== 'dict')
    throw source.error(named[0].span, `"${written.name}" takes no named arguments`, usage);
  const expected = unmetCount(definition, args.length);
  if (expected) throw source.error(span, `"${written.name}" takes ${expected}, not ${args.length}`, usage);
  if ((name === 'toJson' || name === 'toYaml') && first) refuseUnquotedNumbers(source, first);
  if (name === 'lookup' && first) return keys.reduce((of, key) => member(of, key, span), first);
  return { kind: 'call', name, definition, args, span };
}

/** Such as the 1.0 of `toJson (dict ratio=1.0)`, which is held as text. */
function refuseUnquotedNumbers(source: Source, data: Expression): void {
  if (data.kind === 'call' && ['list', 'dict', 'merge', 'default', 'ternary'].includes(data.name))
    for (const part of data.args) refuseUnquotedNumbers(source, part);
  const written = source.slice(data.span);
  if (data.kind !== 'literal' || data.value !== written || !isFragileNumeral(written)) return;
  const { message, hint } = ambiguous(written, written);
  throw source.error(data.span, message, hint);
}

function unmetCount({ parameters }: Definition, count: number): string | undefined {
  const names = parameters.split(' ');
  const least = names.filter((name) => !name.startsWith('[')).length;
  const most = parameters.includes('...') ? Infinity : names.length;
  if (count >= least && count <= most) return undefined;
  const bound = count < least ? least : most;
  const qualifier = count < least ? 'at least ' : 'at most ';
  return `${least === most ? '' : qualifier}${bound} argument${bound === 1 ? '' : 's'}`;
}
