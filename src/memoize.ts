/** A `Map` or a `WeakMap`. */
interface Cache<Key, Value> {
  has(key: Key): boolean;
  get(key: Key): Value | undefined;
  set(key: Key, value: Value): unknown;
}

/** The cache's value for `key`, made on first use. */
export function memoize<Key, Value>(cache: Cache<Key, Value>, key: Key, make: () => NoInfer<Value>): Value {
  const known = cache.get(key);
  // eslint-disable-next-line @typescript-eslint/no-unsafe-type-assertion -- undefined may be a stored value
  if (known !== undefined || cache.has(key)) return known as Value;
  const made = make();
  cache.set(key, made);
  return made;
}
