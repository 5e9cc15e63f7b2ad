/** Undefined if `work` throws. The error is dropped, as it must be where a parser would quote a secret. */
export function unlessThrown<Value>(work: () => Value): Value | undefined {
  try {
    return work();
  } catch {
    return undefined;
  }
}

/** Undefined for text that is not JSON. */
export const jsonIn = (text: Buffer | string): unknown => unlessThrown<unknown>(() => JSON.parse(text.toString()));
