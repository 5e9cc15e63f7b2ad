import { memoize } from '../../memoize.ts';
import { isMap } from '../../schema/types.ts';
import type { Event, ProgressSnapshot } from '../events.ts';
import { base64Of, partsOf, spellingsOf } from './secret-forms.ts';

export const MASK = '********';
/** A line of a longer secret is masked on its own from this length; shorter ones, such as `}`, tell nothing. */
const MIN_DISTINCTIVE_LENGTH = 8;
/** An event's changes are masked where they are described. */
const FREE_TEXT_FIELDS = ['task', 'message', 'hint', 'detail'];
const START_LENGTH = 3;
const BASE64_DIGIT = /[A-Za-z\d+/]/;

/** `base64` is masked with all the base64 around it. `verbatim` may be an ordinary value that was read with a secret. */
type Kind = 'secret' | 'base64' | 'verbatim';

/** Masks known secrets in text. Each host may have its own, so the time that it takes must not grow with their number. */
export class Redactor {
  readonly #added = new Set<string>();
  readonly #classes = new Map<string, Kind>();
  /** By a hash of their first characters, the lengths of the texts to mask. */
  readonly #lengths = new Map<number, Set<number>>();

  /**
   * Takes every key and scalar in `secret`, with its parts and its common encodings. So these are masked even if no
   * task of this run makes them, as when an earlier run left them on a host.
   */
  add(secret: unknown): void {
    for (const text of scalarsIn(secret)) {
      if (this.#added.has(text)) continue;
      this.#added.add(text);
      for (const part of [text, ...partsOf(text)]) {
        for (const spelling of [part, ...spellingsOf(part)]) this.#index(spelling, 'secret');
        for (const form of base64Of(part.trim())) this.#index(form, 'base64');
      }
    }
  }

  /** Takes every key and scalar in `value`, only as it is and as JSON would escape it. */
  addVerbatim(value: unknown): void {
    for (const text of scalarsIn(value)) this.#index(text, 'verbatim');
  }

  /** Takes what a template made of a secret, unless it is masked already, or is ordinary text. */
  learn(derived: string): void {
    if (!isCommon(derived) && !/\n./.test(derived) && this.mask(derived) === derived) this.addVerbatim(derived);
  }

  /** Secrets that overlap go behind one mask. */
  mask(text: string): string;
  mask(text: string | undefined): string | undefined;
  mask(text: string | undefined): string | undefined {
    if (text === undefined || this.#classes.size === 0) return text;
    let [masked, shownFrom] = ['', 0];
    for (let at = 0; at < text.length; at++) {
      const found = this.#longestAt(text, at);
      if (found === '' || at + found.length <= shownFrom) continue;
      let [start, end] = [at, at + found.length];
      if (this.#classes.get(found) === 'base64') {
        while (start > shownFrom && BASE64_DIGIT.test(text.charAt(start - 1))) start--;
        while (BASE64_DIGIT.test(text.charAt(end)) || text[end] === '=') end++;
      }
      if (start >= shownFrom) masked += text.slice(shownFrom, start) + MASK;
      shownFrom = end;
    }
    return masked + text.slice(shownFrom);
  }

  /** Whether the text holds a secret that cannot be there by chance, as a word can, and that `isPublic` does not excuse. */
  finds(text: string, isPublic?: (found: string) => boolean): boolean {
    for (let at = 0; this.#added.size > 0 && at < text.length; at++) {
      const found = this.#longestAt(text, at);
      if (isCommon(found) || this.#classes.get(found) === 'verbatim') continue;
      if (!isPublic?.(found)) return true;
    }
    return false;
  }

  maskEvent(event: Event): Event {
    if (this.#classes.size === 0) return event;
    const texts = Object.entries(event).flatMap(([field, value]: [string, unknown]) =>
      FREE_TEXT_FIELDS.includes(field) && typeof value === 'string' ? [[field, this.mask(value)] as const] : [],
    );
    return { ...event, ...Object.fromEntries(texts) };
  }

  maskSnapshot(snapshot: ProgressSnapshot): ProgressSnapshot {
    if (this.#classes.size === 0) return snapshot;
    return {
      ...snapshot,
      hosts: snapshot.hosts.map((progressOf) => ({ ...progressOf, task: this.mask(progressOf.task) })),
    };
  }

  #index(text: string, kind: Kind): void {
    const whole = text.trim();
    const lines = whole.includes('\n') ? whole.split('\n').map((line) => line.trim()) : [];
    const put = (form: string, as: Kind): void => {
      for (const spelling of [form, JSON.stringify(form).slice(1, -1)]) {
        if (as !== 'verbatim' || !this.#classes.has(spelling)) this.#classes.set(spelling, as);
        const hash = hashOf(spelling, 0, Math.min(spelling.length, START_LENGTH));
        memoize(this.#lengths, hash, () => new Set<number>()).add(spelling.length);
      }
    };
    if (whole !== '') put(whole, kind);
    // A line such as "apiVersion: v1" is in many texts that hold no secret.
    for (const line of lines) if (line.length >= MIN_DISTINCTIVE_LENGTH) put(line, 'verbatim');
  }

  #longestAt(text: string, at: number): string {
    let longest = '';
    for (let start = 1; start <= START_LENGTH; start++) {
      const lengths = this.#lengths.get(hashOf(text, at, start));
      if (!lengths) continue;
      for (const length of lengths) {
        const candidate = length > longest.length ? text.slice(at, at + length) : '';
        if (this.#classes.has(candidate)) longest = candidate;
      }
    }
    return longest;
  }
}

/** Whether the text may turn up anywhere: it is short, or a plain word or path. */
function isCommon(text: string): boolean {
  return text.length < MIN_DISTINCTIVE_LENGTH || /^([a-z]{1,15}|[A-Z]{1,15}|\/[a-z/._-]*)$/.test(text);
}

function hashOf(text: string, from: number, count: number): number {
  let hash = 0;
  for (let at = from; at < from + count; at++) hash = (hash * 127 + text.charCodeAt(at)) & 0xfffffff;
  return hash;
}

function scalarsIn(value: unknown): string[] {
  if (isMap(value)) return scalarsIn(Object.entries(value));
  if (Array.isArray(value)) return value.flatMap(scalarsIn);
  return typeof value === 'string' || typeof value === 'number' ? [String(value)] : [];
}
