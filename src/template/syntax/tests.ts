import { didYouMean } from '../../diagnostics/suggest.ts';
import { literal, type Expression } from '../expression.ts';
import type { Source } from '../source.ts';
import type { Type } from '../values.ts';
import { makeCall, type WrittenCall } from './calls.ts';

const PREDICATES = [
  ...['defined', 'changed', 'failed', 'succeeded', 'skipped', 'match', 'search', 'version', 'version_compare'],
  ...['in', 'contains', 'eq', 'equalto', 'ne', 'lt', 'le', 'gt', 'ge'],
];
const SYNONYMS: ReadonlyMap<string, string> = new Map(
  Object.entries({ success: 'succeeded', successful: 'succeeded', failure: 'failed', regex: 'search' }),
);
const TYPES: ReadonlyMap<string, Type> = new Map(
  Object.entries({
    none: 'null',
    None: 'null',
    null: 'null',
    string: 'string',
    number: 'number',
    boolean: 'boolean',
    list: 'list',
    mapping: 'map',
  }),
);

/** `value is name(...)`. Tests have names of their own: `is string` asks, where the function `string` converts. */
export function makeTest(source: Source, written: WrittenCall): Expression {
  const { span, nameSpan = span } = written;
  const name = SYNONYMS.get(written.name) ?? written.name;
  const call = (outer: string, ...args: Expression[]): Expression => makeCall(source, { name: outer, args, span });
  const applied = (inner: string): Expression => makeCall(source, { ...written, name: inner });
  const type = TYPES.get(name);
  if (type) return call('eq', applied('type'), literal(type, span));
  if (name === 'undefined') return call('not', applied('defined'));
  if (name === 'true' || name === 'false') return call('eq', ...written.args, literal(name === 'true', span));
  if (PREDICATES.includes(name)) return applied(name);
  const hint = didYouMean(name, [...PREDICATES, ...TYPES.keys(), 'undefined']) ?? 'to compare values, use "=="';
  throw source.error(nameSpan, `unknown test "${name}"`, hint);
}
