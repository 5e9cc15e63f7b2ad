import { MASK, Redactor } from './redactor.ts';
import { isOpaque } from './secret-forms.ts';

/** A run of this length is looked for inside others too, since a module may drop what separates two. */
const MIN_DISTINCTIVE_RUN = 4;

/**
 * Hides what a module may have made of the secrets that it was given: a normalised path, a URL, a generated name.
 * However it respells one, either runs of its letters and digits remain, or the outcome looks like no word.
 */
export class SecretWords {
  readonly #secret = new Set<string>();
  readonly #distinctive = new Redactor();
  readonly #public: Set<string>;

  /** `given` are all of the task's texts. What they hold outside the secret parts tells nothing. */
  constructor(secretParts: readonly string[], given: readonly string[] = []) {
    const parts = new Redactor();
    parts.addVerbatim(secretParts);
    this.#public = new Set(given.flatMap((text) => runsOf(parts.mask(text).toLowerCase())));
    // A part of many lines is the content of a file, whose ordinary words no module makes a name from.
    const runs = secretParts.flatMap((part) => (part.trim().includes('\n') ? [] : runsOf(part.toLowerCase())));
    for (const run of runs) if (!this.#public.has(run)) this.#secret.add(run);
    this.#distinctive.addVerbatim([...this.#secret].filter((run) => run.length >= MIN_DISTINCTIVE_RUN));
  }

  /** Masks whole words, and whole names in paths. */
  hide(text: string): string {
    return text.replace(/[^\s/]+/g, (word) => (runsOf(word).some((run) => this.#reveals(run)) ? MASK : word));
  }

  #reveals(run: string): boolean {
    const lower = run.toLowerCase();
    if (this.#public.has(lower)) return false;
    const looksEncoded = run.startsWith('%') || isOpaque(run) || (run.length >= 8 && /[a-z][A-Z]/.test(run));
    return looksEncoded || this.#secret.has(lower) || this.#distinctive.mask(lower) !== lower;
  }
}

/** An escape in a URL is a run of its own. */
function runsOf(text: string): string[] {
  return text.match(/%[\da-f]{2}|[\p{L}\p{N}]+/giu) ?? [];
}
