import type { Problems } from '../diagnostics/diagnostic.ts';
import { isDeferred } from '../schema/coerce.ts';
import { isMap, type TObject } from '../schema/types.ts';
import { Condition } from '../template/condition.ts';
import { Template } from '../template/template.ts';
import { UNKNOWN } from './scope.ts';
import { Sourced } from './sourced.ts';
import { TaskSettings } from './task-schema.ts';
import type { Keywords, Loop, Need } from './task.ts';
import { variableLayer } from './variables.ts';

/** These shape the graph before any variable has a value. */
const LITERAL_KEYWORDS = ['id', 'notify', 'listen', 'tags', 'register', 'run_once'];

/** Checks the keywords in `source` against `schema` and reads those that all tasks have. */
export function parseKeywords(source: Sourced, schema: TObject, subject: string, problems: Problems): Keywords {
  for (const keyword of LITERAL_KEYWORDS) assertLiteral(source.get(keyword), keyword);
  const checked = source.as(schema, subject);
  const given = (keyword: string): Sourced | undefined => (keyword in checked ? source.get(keyword) : undefined);
  const name = given('name');
  const vars = given('vars');
  return {
    at: { ...source.at, length: 1 },
    name: name?.value instanceof Template ? name.value : name?.text,
    id: given('id')?.text,
    needs: given('needs')?.items().map(parseNeed),
    when: parseConditions(given('when')) ?? [],
    tags: textsOf(given('tags')).flatMap((tags) => tags.split(/\s*,\s*/)),
    notify:
      given('notify')
        ?.items()
        .map(({ text = '', at }) => ({ topic: text, at })) ?? [],
    runOnce: given('run_once') && checked['run_once'] === true,
    throttle: given('throttle'),
    serial: given('serial'),
    drain: given('drain'),
    vars: vars && variableLayer(subject, vars, problems),
    settings: pick(source, (key) => key in TaskSettings.properties && key in checked).parts,
  };
}

export function assertLiteral(source: Sourced | undefined, keyword: string): void {
  if (source && isDeferred(source.value)) throw source.error(`${keyword} cannot be a template or a secret`);
  for (const part of source?.parts.values() ?? []) assertLiteral(part, keyword);
}

export function pick(source: Sourced, keep: (key: string) => boolean): Sourced {
  return Sourced.map(new Map([...source.parts].filter(([key]) => keep(key))), source.at, source.keyAt);
}

export function textsOf(source: Sourced | undefined): string[] {
  return source?.items().map(({ text = '' }) => text) ?? [];
}

export function parseConditions(source: Sourced | undefined): Condition[] | undefined {
  if (!source || source.value === null) return undefined;
  return source
    .items()
    .filter(({ value }) => value !== UNKNOWN)
    .map(({ value, text = '', at }) => new Condition(typeof value === 'boolean' ? String(value) : text, at));
}

function parseNeed(source: Sourced): Need {
  assertLiteral(isMap(source.value) ? pick(source, (key) => key !== 'hosts') : source, 'needs');
  if (!isMap(source.value)) return { id: source.text ?? '', at: source.at };
  const text = (key: string): string | undefined => source.get(key)?.text;
  const require = (['any', 'settled'] as const).find((choice) => choice === text('require')) ?? 'all';
  return { id: text('task') ?? '', at: source.at, peers: { hosts: source.get('hosts') ?? source, require } };
}

export function parseLoop(source: Sourced): Loop | undefined {
  const [loop, withItems, control] = ['loop', 'with_items', 'loop_control'].map((keyword) => source.get(keyword));
  if (loop && withItems) throw withItems.keyError('a task has either loop or with_items');
  const items = loop ?? withItems;
  if (!items) {
    if (control) throw control.keyError('loop_control needs a loop');
    return undefined;
  }
  return {
    items,
    flatten: items === withItems,
    itemName: control?.get('loop_var')?.text ?? 'item',
    indexName: control?.get('index_var')?.text,
    label: control?.get('label')?.value,
  };
}
