import type { Layer, Resolved, Scope } from '../../config/scope.ts';
import type { ActionTask, Loop } from '../../config/task.ts';
import type { Condition } from '../../template/condition.ts';
import { unlessUnknown } from './unknown.ts';

export function allHold(conditions: readonly Condition[], scope: Scope): boolean {
  return conditions.every((condition) => condition.test(scope));
}

/** The loop variables of each iteration. A task without a loop has one iteration, with none. */
export function itemsOf({ loop, when }: Pick<ActionTask, 'loop' | 'when'>, scope: Scope): (Layer | undefined)[] {
  if (!loop) return [undefined];
  const items = unlessUnknown(() => loopLayers(loop, scope));
  if (items) return items;
  // As in Ansible, `when: list is defined` guards the loop over that list.
  const guards = when.filter(
    ({ references }) => !references.some(([name]) => name === loop.itemName || name === loop.indexName),
  );
  return allHold(guards, scope) ? loopLayers(loop, scope) : [];
}

export function itemLayer({ itemName, indexName }: Loop, item: unknown, index: unknown): Layer {
  return { origin: 'loop', values: { [itemName]: item, ...(indexName && { [indexName]: index }) }, replaces: true };
}

function loopLayers(loop: Loop, scope: Scope): Layer[] {
  const { items, flatten } = loop;
  const spread = (list: Resolved): Resolved[] => [list.value].flat().map((item) => list.part(item));
  const layers = (values: Resolved[]): Layer[] =>
    (flatten ? values.flatMap(spread) : values).map((item, index) => itemLayer(loop, item, index));
  // Items written in place are rendered one by one, so that a secret in one does not hide the others.
  if (Array.isArray(items.value)) return layers(items.value.map((item) => scope.resolve(item)));
  const whole = scope.resolve(items.value);
  if (flatten || Array.isArray(whole.value)) return layers(spread(whole));
  throw items.error('loop needs a list', 'write loop: "{{ NAME }}", or "{{ dict2items NAME }}" for a map');
}
