import { styleText } from 'node:util';

export type Style = Parameters<typeof styleText>[0];
export type Painter = (style: Style, text: string) => string;

/** Colours only where the stream shows them, and honours NO_COLOR and FORCE_COLOR. */
export function painterFor(stream: NodeJS.WritableStream): Painter {
  // Node 20 consults the stream for a single style only, not for a list of them.
  const coloured = styleText('red', '', { stream }) !== '';
  return (style, text) => (coloured ? styleText(style, text, { validateStream: false }) : text);
}

/** Control characters but for line breaks and tabs, and the marks that reorder text or break its lines. */
const CONTROL_CHARACTERS = /[^\P{Cc}\n\t]|[\p{Bidi_Control}\p{Zl}\p{Zp}]/gu;

/** Text from hosts and files must not control the terminal, so its control characters are shown as symbols. */
export function printable(text: string): string {
  return text.replace(CONTROL_CHARACTERS, (control) => {
    const code = control.charCodeAt(0);
    return code < 0x20 ? String.fromCharCode(0x2400 + code) : '\ufffd';
  });
}

/** One line of `--json`. JSON itself leaves some control characters unescaped. */
export function jsonLine(event: object): string {
  const escape = (control: string): string => `\\u${control.charCodeAt(0).toString(16).padStart(4, '0')}`;
  return `${JSON.stringify(event).replace(CONTROL_CHARACTERS, escape)}\n`;
}

export function indented(text: string, prefix: string): string {
  return text.replace(/^/gm, prefix);
}

export function plural(count: number, noun: string): string {
  return `${count} ${noun}${count === 1 ? '' : 's'}`;
}

/** Printable, and on one line. */
export function inline(text: string): string {
  return printable(text).replace(/[\n\t]/g, ' ');
}

/** `0.4 s`, `43.2 s`, `2 min 5 s`. */
export function duration(seconds: number, decimals = 1): string {
  if (seconds < 100) return `${seconds.toFixed(decimals)} s`;
  const whole = Math.round(seconds);
  return `${Math.floor(whole / 60)} min ${whole % 60} s`;
}
