// A loop that adds to a list or map with set_fact would copy all of it in each iteration. So a long one that grows by a
// little becomes a read-only view of the start of a store, which the next, longer one shares.
import { mergeMaps } from '../../schema/types.ts';
import type { MapValue } from '../values.ts';

/** A shorter one is copied. */
const LONG = 256;

const listStores = new WeakMap<readonly unknown[], unknown[]>();

type MapStore = Map<string | symbol, { position: number; value: unknown }>;
const mapViews = new WeakMap<MapValue, { store: MapStore; size: number }>();

function growsByLittle(size: number, added: number): boolean {
  return size >= LONG && added * 16 <= size;
}

function property(value: unknown): PropertyDescriptor {
  return { value, enumerable: true, configurable: true };
}

export function appended(list: readonly unknown[], items: readonly unknown[]): readonly unknown[] {
  if (!growsByLittle(list.length, items.length)) return list.concat(items);
  const shared = listStores.get(list);
  const store = shared?.length === list.length ? shared : list.slice();
  for (const item of items) store.push(item);
  const view = listView(store, store.length);
  listStores.set(view, store);
  return view;
}

function listView(store: unknown[], length: number): readonly unknown[] {
  const isIndex = (key: string | symbol): boolean =>
    typeof key === 'string' && /^(?:0|[1-9]\d*)$/.test(key) && Number(key) < length;
  return new Proxy<unknown[]>([], {
    get(empty, key): unknown {
      if (key === 'length') return length;
      if (isIndex(key)) return store[Number(key)];
      const member: unknown = Reflect.get(empty, key);
      // A method is many times quicker on a copy than through these traps.
      return typeof member === 'function' && key !== 'constructor' ? member.bind(store.slice(0, length)) : member;
    },
    has: (empty, key) => isIndex(key) || key in empty,
    ownKeys: () => [...Array.from({ length }, (_, index) => String(index)), 'length'],
    getOwnPropertyDescriptor(_, key) {
      if (key === 'length') return { value: length, writable: true };
      return isIndex(key) ? property(store[Number(key)]) : undefined;
    },
  });
}

/** As `mergeMaps`. */
export function merged(base: MapValue, overlay: MapValue): MapValue {
  const [known, added] = [mapViews.get(base), Object.entries(overlay)];
  const onlyAdds = added.every(([key, value]) => value !== null && !Object.hasOwn(base, key));
  if (!onlyAdds || !growsByLittle(known?.size ?? Object.keys(base).length, added.length))
    return mergeMaps(base, overlay);
  const shared = known && known.store.size === known.size ? known.store : undefined;
  const store: MapStore = shared ?? new Map<never, never>();
  for (const [key, value] of shared ? added : [...Object.entries(base), ...added])
    store.set(key, { position: store.size, value });
  const view = mapView(store, store.size);
  mapViews.set(view, { store, size: store.size });
  return view;
}

function mapView(store: MapStore, size: number): MapValue {
  const isKey = (key: string | symbol): boolean => (store.get(key)?.position ?? size) < size;
  return new Proxy<MapValue>(
    {},
    {
      get: (empty, key): unknown => (isKey(key) ? store.get(key)?.value : Reflect.get(empty, key)),
      has: (empty, key) => isKey(key) || key in empty,
      // Whole numbers come first in any other map.
      ownKeys: () => Object.keys(Object.fromEntries([...store].slice(0, size))),
      getOwnPropertyDescriptor: (_, key) => (isKey(key) ? property(store.get(key)?.value) : undefined),
    },
  );
}
