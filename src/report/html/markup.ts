import { printable } from '../text.ts';

/** HTML that `html` made. Any other text is escaped wherever it is put. */
export class Markup {
  constructor(readonly source: string) {}
}

type MarkupPart = Markup | string | number | false | undefined | readonly MarkupPart[];

export function html(fixed: TemplateStringsArray, ...parts: MarkupPart[]): Markup {
  // The indentation of a template would be most of a large page.
  const texts = fixed.map((text) => text.replace(/\s*\n\s*/g, '\n'));
  return new Markup(texts.reduce((source, text, index) => source + sourceOf(parts[index - 1]) + text));
}

function sourceOf(part: MarkupPart): string {
  if (part === undefined || part === false) return '';
  if (part instanceof Markup) return part.source;
  if (typeof part === 'object') return part.map(sourceOf).join('');
  return printable(String(part)).replace(/[&<>"']/g, (character) => `&#${character.charCodeAt(0)};`);
}
