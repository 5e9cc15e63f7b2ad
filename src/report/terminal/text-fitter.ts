import { inline, type Painter, type Style } from '../text.ts';

/** ASCII and the live view's own marks, each of which takes one column. */
const NARROW = /[ -~·–…━┄▸✓✗\u2800-\u28ff]/g;

export type StyledText = [Style | undefined, string];

/** Fits text into a terminal's columns. */
export class TextFitter {
  #measure: ((text: string) => number) | undefined;
  #isRequested = false;

  /** string-width takes 60 ms to start, which a short run would feel. Until it is needed and there, this overestimates. */
  width(text: string): number {
    const others = text.replace(NARROW, '').length;
    if (others > 0 && !this.#isRequested) {
      this.#isRequested = true;
      void import('string-width').then((library) => (this.#measure = library.default));
    }
    return others > 0 && this.#measure ? this.#measure(text) : text.length + others;
  }

  clipped(text: string, width: number): string {
    if (width <= 0) return '';
    // Marks that take no room could make a text of any length fit.
    const start = text.slice(0, 4 * width);
    if (start === text && this.width(text) <= width) return text;
    const characters = Array.from(start);
    let used = 1;
    const end = characters.findIndex((character) => (used += this.width(character)) > width);
    return `${characters.slice(0, end).join('')}…`;
  }

  /** One printable line. */
  fitted(spans: readonly StyledText[], width: number, paint: Painter): string {
    let room = width;
    const parts = spans.map(([style, raw]) => {
      const text = inline(raw);
      const shown = this.clipped(text, room);
      room = shown === text ? room - this.width(shown) : 0;
      return style && shown ? paint(style, shown) : shown;
    });
    return parts.join('');
  }
}
