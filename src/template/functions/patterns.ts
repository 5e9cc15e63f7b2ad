import { InputError } from '../../diagnostics/diagnostic.ts';
import { withinMatchLimit } from '../../diagnostics/match-limit.ts';
import { checkTextLength } from '../limits.ts';
import { ValueError } from '../values.ts';
import type { Arguments } from './arguments.ts';
import { define, type Definitions } from './definition.ts';

/** Python's spellings, which JavaScript would refuse or silently read as letters. */
const FROM_PYTHON: Readonly<Record<string, string>> = { '(?P<': '(?<', '\\A': '(?<![^])', '\\Z': '(?![^])' };

function compile(pattern: string, flags = ''): RegExp {
  const [prefix = '', inlineFlags = ''] = /^\(\?([ims]+)\)/.exec(pattern) ?? [];
  const body = pattern.slice(prefix.length).replace(/\\.|\(\?P</g, (piece) => FROM_PYTHON[piece] ?? piece);
  try {
    return new RegExp(body, flags + inlineFlags);
  } catch (error) {
    const reason = String(error).split(': ').at(-1) ?? '';
    throw new ValueError(`invalid regular expression: ${reason.toLowerCase()}`);
  }
}

function fillGroups(replacement: string, match: RegExpExecArray): string {
  return replacement.replace(/\\(\d\d?)|\\g<(\w+)>/g, (written, number?: string, name?: string) => {
    const key = number ?? name ?? '';
    const isNumber = /^\d/.test(key);
    if (!Object.hasOwn(isNumber ? match : (match.groups ?? {}), key))
      throw new ValueError(`the pattern has no group ${written}`);
    return (isNumber ? match[Number(key)] : match.groups?.[key]) ?? '';
  });
}

/** Gives `use` the text and the pattern that are the call's first two arguments. */
function matching<T>(args: Arguments, flags: string, use: (text: string, pattern: RegExp) => T): T {
  const [text, pattern] = [args.text(0), compile(args.text(1), flags)];
  try {
    return withinMatchLimit([pattern.source], text.length, () => use(text, pattern));
  } catch (error) {
    throw error instanceof InputError ? new ValueError(error.message, error.diagnostics[0]?.hint) : error;
  }
}

function replaceMatches(text: string, pattern: RegExp, replacement: string): string {
  let result = '';
  let done = 0;
  for (const match of text.matchAll(pattern)) {
    result += text.slice(done, match.index) + fillGroups(replacement, match);
    done = match.index + match[0].length;
    checkTextLength(result.length);
  }
  return result + text.slice(done);
}

export const patterns: Definitions = {
  match: define('text pattern', 'Whether the regular expression matches at the start.', (args) =>
    matching(args, 'y', (text, pattern) => pattern.test(text)),
  ),
  search: define('text pattern', 'Whether the regular expression matches anywhere.', (args) =>
    matching(args, '', (text, pattern) => pattern.test(text)),
  ),
  regexSearch: define('text pattern', 'The first match, or null.', (args) =>
    matching(args, '', (text, pattern) => pattern.exec(text)?.[0] ?? null),
  ),
  regexReplace: define('text pattern [new]', 'With every match replaced; `\\1` and `\\g<name>` are groups.', (args) => {
    const replacement = args.has(2) ? args.text(2) : '';
    return matching(args, 'g', (text, pattern) => replaceMatches(text, pattern, replacement));
  }),
};
