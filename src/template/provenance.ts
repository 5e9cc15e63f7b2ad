/** Marks where an empty value went into a text. Unicode keeps it free of any meaning. */
export const GAP = '\uFDD0';

/** The empty values that went into one text. */
export interface Gap {
  /** The text with `GAP` before each of them. */
  marked: string;
  /** In words: "app is empty". */
  causes: readonly string[];
}

/** By the text that has them, since a string cannot carry anything itself. Values may share one that holds more. */
export type Gaps = Map<string, Gap>;

/** Whether the text names nothing in a path: it is empty, or only blanks, dots and slashes. */
export function isEmptyValue(text: string): boolean {
  // No path is longer, and a match would copy a long text to which a loop adds in each iteration.
  return text.length <= 4096 && /^[\s./]*$/.test(text);
}

export function emptyValueGap(name: string, text: string): Gap {
  return { marked: GAP + text, causes: [`${name} is ${text === '' ? 'empty' : JSON.stringify(text)}`] };
}

/** What went into the values of one evaluation. */
export class Provenance {
  /** Grows whenever a secret, or something derived from one, is read. */
  secretReads = 0;
  /** What each mustache that read a secret gave. */
  readonly secretParts = new Set<string>();
  /** Those of the texts that were built or read for the value in hand. */
  gaps: Gaps | undefined;

  addGap(text: string, gap: Gap): void {
    (this.gaps ??= new Map()).set(text, gap);
  }

  /** Takes on those of a value that is read. A list that grows item by item keeps one map, so that it is never copied. */
  inherit(value: unknown, gaps: Gaps): void {
    const own = typeof value === 'string' ? gaps.get(value) : undefined;
    if (own) this.addGap(String(value), own);
    if (typeof value !== 'object' || gaps === this.gaps) return;
    const [fewer, more] = this.gaps && this.gaps.size > gaps.size ? [gaps, this.gaps] : [this.gaps, gaps];
    for (const [text, gap] of fewer ?? []) more.set(text, gap);
    this.gaps = more;
  }
}
