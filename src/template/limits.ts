import { isList, isMap, ValueError } from './values.ts';

export const MAX_TEXT = 64 * 1024 * 1024;
const MAX_ITEMS = 1_000_000;
/** Passes through `each` bodies in one rendering; loops that write nothing escape MAX_TEXT. */
export const MAX_PASSES = 5_000_000;
export const MAX_NESTING = 100;
export const MAX_TOKENS = 2000;

export const TEXT_TOO_LONG = 'the text would be longer than 64 MiB';

export function checkTextLength(length: number): void {
  if (length > MAX_TEXT) throw new ValueError(TEXT_TOO_LONG);
}

export function checkItemCount(count: number): void {
  if (count > MAX_ITEMS) throw new ValueError(`the list would have more than ${MAX_ITEMS} items`);
}

/** Refuses before building the text. */
export function joinWithinLimit(parts: readonly string[], separator: string): string {
  checkTextLength(parts.reduce((length, part) => length + part.length, separator.length * (parts.length - 1)));
  // Unlike join, + does not copy a long text to which a loop adds a little in each iteration.
  const areFew = parts.length > 0 && parts.length <= 16;
  return areFew ? parts.reduce((text, part) => text + separator + part) : parts.join(separator);
}

/** Data that shares its parts can be small in memory and vast when written out. */
export function checkWrittenSize(data: unknown): void {
  let length = 0;
  const measure = (value: unknown): void => {
    length += typeof value === 'string' ? value.length : 2;
    checkTextLength(length);
    if (isList(value)) value.forEach(measure);
    else if (isMap(value)) Object.entries(value).forEach(measure);
  };
  measure(data);
}
