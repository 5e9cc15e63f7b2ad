import type { Source } from '../source.ts';

/** What comes before the backslash in `CORP\{{ u }}`, `C:\{{ dir }}`, `.\{{ u }}` and `{{ domain }}\{{ u }}`. */
const ENDS_NAME = /[\p{L}\p{N}_.:)%*}]$/u;
const STARTS_OWN_TAG = /^\{\{[{~]?\s*(?!(?:end|else)\b)(?:[\p{L}_@([]|\.\.?\/)/u;
const GO_OPERAND = /[\s(](?:\.[a-z]|\$\w|\.[\s)}])/i;
const PLAIN_ESCAPE = /(?:^|[\s"'=([{$])\\\{\{/;
const LINE_REACH = 1000;

/** Refuses the escaped tag at `start` if its backslash may as well be part of a name or path, followed by a value. */
export function refuseAmbiguousEscape(source: Source, start: number, tag: string): void {
  const line = source.text.slice(Math.max(0, start - LINE_REACH), start - 1).replace(/^[^]*\n/, '');
  const isPlain = !ENDS_NAME.test(line) || !STARTS_OWN_TAG.test(tag) || GO_OPERAND.test(tag) || PLAIN_ESCAPE.test(line);
  if (isPlain) return;
  throw source.error(
    { start: start - 1, end: start + tag.length },
    'this backslash could be text, or an escape that keeps the braces',
    `for a backslash and then the value, write \\\\${tag}; for literal braces, {{{{raw}}}}${tag}{{{{/raw}}}}`,
  );
}
