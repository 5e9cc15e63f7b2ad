import { equal, finderIn } from '../comparison.ts';
import { appended, merged } from '../evaluate/append-views.ts';
import { UnreadMap, Reference } from '../evaluate/reference.ts';
import { checkItemCount, joinWithinLimit } from '../limits.ts';
import { asBoolean, asNumber, includesText, isList, ValueError, type MapValue } from '../values.ts';
import type { Arguments } from './arguments.ts';
import { define, type Definitions } from './definition.ts';

export function concatenate(args: Arguments, values = args.every((i) => args.value(i))): unknown {
  if (!isList(values[0])) {
    const texts = values.map((value, i) => args.text(i, value));
    return joinWithinLimit(texts, '');
  }
  const lists = values.map((value, i) => args.list(i, value));
  checkItemCount(lists.reduce((count, list) => count + list.length, 0));
  return lists.reduce(appended);
}

function contains(args: Arguments, whole: number, part: number): boolean {
  const container = args.outline(whole);
  if (container instanceof UnreadMap) return includesText(container.names, args.text(part));
  if (typeof container === 'string') return container.includes(args.text(part));
  if (!isList(container)) args.refuse(whole, container, 'a list, map or string');
  const wanted = args.value(part);
  return hasItem(container, wanted);
}

/** Text that spells no number or boolean equals only itself. */
function hasItem(list: readonly unknown[], wanted: unknown): boolean {
  const isWord = typeof wanted === 'string' && asNumber(wanted) === undefined && asBoolean(wanted) === undefined;
  return isWord ? includesText(list, wanted) : list.some((item) => equal(item, wanted));
}

function length(args: Arguments): number {
  const value = args.outline(0);
  if (value instanceof UnreadMap) return value.names.length;
  if (typeof value === 'string') return Array.from(value).length;
  return isList(value) ? value.length : args.refuse(0, value, 'a list, map or string');
}

/** A reference, so that `default` can stand in for the end of an empty list. */
function end(args: Arguments, which: 'first' | 'last'): Reference {
  const reference = args.reference(0);
  const list = args.list(0, args.read(0, reference));
  return Reference.to(list, reference.name).child(which === 'first' ? 0 : Math.max(0, list.length - 1));
}

function sort(args: Arguments): unknown[] {
  const list = args.list(0);
  if (list.every((item) => typeof item === 'number')) return list.toSorted((a, b) => a - b);
  if (list.every((item) => typeof item === 'string')) return list.toSorted();
  throw new ValueError('only a list of numbers or a list of strings can be sorted');
}

function unique(list: readonly unknown[]): unknown[] {
  const distinct = [...new Set(list)];
  const first = finderIn(distinct.filter((item) => typeof item === 'object'));
  return distinct.filter((item) => typeof item !== 'object' || first(item) === item);
}

function difference(args: Arguments): unknown[] {
  const [list, unwanted] = [args.list(0), finderIn(args.list(1))];
  return list.filter((item) => unwanted(item) === undefined);
}

function pluck(args: Arguments): unknown[] {
  const reference = args.reference(0);
  const list = args.list(0, args.read(0, reference));
  const [items, key] = [Reference.to(list, reference.name), args.text(1)];
  return list.map((_, i) => args.read(0, items.child(i).child(key)));
}

function dict(args: Arguments): MapValue {
  if (args.count % 2 !== 0) throw new ValueError('"dict" needs a value for every key');
  const pairs = Array.from({ length: args.count / 2 }, (_, i) => [args.text(2 * i), args.value(2 * i + 1)] as const);
  return Object.fromEntries(pairs);
}

export const collections: Definitions = {
  lookup: define('value key...', 'What lies under the keys or indexes, which may be computed.', () => {
    throw new Error('"lookup" is parsed into member expressions');
  }),
  contains: define('whole part', 'Whether a list has the item, a map the key, or a string the substring.', (args) =>
    contains(args, 0, 1),
  ),
  in: define('part whole', '`contains`, the other way round.', (args) => contains(args, 1, 0)),
  length: define('value', 'The number of items, keys or characters.', length),
  first: define('list', 'The first item.', (args) => end(args, 'first')),
  last: define('list', 'The last item.', (args) => end(args, 'last')),
  sort: define('list', 'Numbers by value, or strings by character.', sort),
  unique: define('list', 'The list without repeats.', (args) => unique(args.list(0))),
  difference: define('list other', 'The items that the other list lacks.', difference),
  pluck: define('list key', 'The value under the key in each item.', pluck),
  keys: define('map', 'The keys, as a list.', (args) => args.unreadMap(0).names),
  values: define('map', 'The values, as a list.', (args) => Object.values(args.map(0))),
  list: define('[item...]', 'A list of the arguments.', (args) => args.every((i) => args.value(i))),
  dict: define('[pair...]', 'A map: `dict a=1 b=2`, or `dict key value` for a computed key.', dict),
  concat: define('value...', 'Lists joined into one list, or anything else into one string.', concatenate),
  merge: define('map...', 'Maps merged as variables are: deeply, the last winning, and null deleting.', (args) =>
    args.every((i) => args.map(i)).reduce(merged),
  ),
  dict2items: define('map', 'A list of `{ key, value }`, to loop over.', (args) =>
    Object.entries(args.map(0)).map(([key, value]) => ({ key, value })),
  ),
};
