import { InputError } from '../../diagnostics/diagnostic.ts';
import { fields, Type, type Static } from '../../schema/types.ts';
import { defineModule } from '../module.ts';
import { flag, hostPath, presence, text } from '../schemas.ts';
import {
  EDITING,
  EditResult,
  ended,
  insertLines,
  lineMatches,
  PATH_ALIASES,
  wholeLines,
  withoutEnding,
  withPlainEnding,
  type Edit,
} from './editing.ts';
import { assertNotBoth, checkWriteOptions, WRITE_PARAMS } from './params.ts';
import { findLine, placement, PLACEMENT_PARAMS } from './placement.ts';
import { pythonRegex, pythonReplacement } from './python-regex.ts';

const params = fields({
  path: hostPath('The file to edit.'),
  state: presence('Whether the line should be there.'),
  line: text('The line, without its ending.'),
  regexp: text(
    'The last line that matches is replaced; if none does, `line` is added. With `state: absent`, every line that matches is removed.',
  ),
  search_string: text('Like `regexp`, but plain text that the line contains.'),
  backrefs: flag(false, 'Expand `\\1` and `\\g<name>` in `line`, and do nothing unless `regexp` matches.'),
  ...PLACEMENT_PARAMS,
  firstmatch: flag(false, 'Take the first line that matches instead of the last.'),
  create: flag(false, 'Make the file, and its folders, if it does not exist.'),
  ...WRITE_PARAMS,
});
type Params = Static<typeof params>;

export const lineinfile = defineModule({
  name: 'lineinfile',
  summary: 'Makes sure that one line is in a file, or is not.',
  params,
  result: fields({
    ...EditResult.properties,
    found: Type.Optional(Type.Integer({ description: 'How many lines were removed.' })),
  }),
  aliases: { ...PATH_ALIASES, regex: 'regexp', value: 'line' },
  ...EDITING,
  selectors({ state, line = '', regexp = '', search_string = '' }) {
    // Only one line is replaced, which is the meant one as long as the pattern has a word left.
    const kind = (state === 'absent' || !/(?<!\\)\w/.test(regexp + search_string)) && 'pattern';
    return { regexp: kind, search_string: kind, line: state === 'absent' && line === '' && 'pattern' };
  },
  prepare(given): Edit {
    checkWriteOptions(given);
    assertNotBoth(given, 'regexp', 'search_string');
    const patterns = [given.regexp, given.insertafter, given.insertbefore];
    return { params: given, patterns, apply: given.state === 'absent' ? removal(given) : insertion(given) };
  },
});

function matcher({ regexp, search_string: needle }: Params): ((line: string) => boolean) | undefined {
  if (regexp === '' || needle === '') {
    throw new InputError({
      message: 'an empty pattern matches every line',
      hint: 'if that is meant, write `regexp: ^`',
    });
  }
  if (needle !== undefined) return (line) => line.includes(needle);
  if (regexp === undefined) return undefined;
  const regex = pythonRegex(regexp);
  return (line) => lineMatches(line, regex);
}

function removal(given: Params): Edit['apply'] {
  const unwanted = given.line === undefined ? undefined : withoutEnding(given.line);
  const search = matcher(given);
  if (!search && unwanted === undefined) {
    throw new InputError({ message: '`state: absent` needs "line", "regexp" or "search_string"' });
  }
  const matches = search ?? ((line: string) => withoutEnding(line) === unwanted);
  return (before) => {
    const lines = wholeLines(before);
    const kept = lines.filter((line) => !matches(line));
    const found = lines.length - kept.length;
    return { text: kept.join(''), result: { found, msg: found > 0 ? `${found} line(s) removed` : '' } };
  };
}

function insertion(given: Params): Edit['apply'] {
  if (given.line === undefined) throw new InputError({ message: '`state: present` needs "line"' });
  const wanted = withoutEnding(given.line);
  const matches = matcher(given);
  const rewrite = given.backrefs ? expansion(given.regexp, wanted) : () => wanted;
  const place = placement(given, { firstMatch: given.firstmatch });

  return (before) => {
    const unchanged = { text: before, result: { msg: '' } };
    // Text of several lines would otherwise replace its own first line on every run.
    if ((!matches || wanted.includes('\n')) && holdsLines(before, wanted)) return unchanged;
    const added = { msg: 'line added' };
    // A long loop would otherwise split the whole file for each of its lines.
    if (!matches && (given.insertafter ?? given.insertbefore) === undefined)
      return { text: `${ended(before)}${wanted}\n`, result: added };

    const lines = wholeLines(before);
    const index = matches ? findLine(lines, matches, given.firstmatch) : -1;
    const old = lines[index];
    if (old === undefined) {
      if (given.backrefs || holdsLines(before, wanted)) return unchanged;
      return { text: insertLines(lines, place(lines), [wanted]), result: added };
    }
    const replaced = rewrite(old) + old.slice(withoutEnding(old).length);
    return replaced === old
      ? unchanged
      : { text: lines.with(index, replaced).join(''), result: { msg: 'line replaced' } };
  };
}

function holdsLines(text: string, lines: string): boolean {
  const plain = ended(text.includes('\r') ? text.replaceAll('\r\n', '\n') : text);
  return plain.startsWith(`${lines}\n`) || plain.includes(`\n${lines}\n`);
}

function expansion(regexp: string | undefined, template: string): (line: string) => string {
  if (regexp === undefined) throw new InputError({ message: '"backrefs" needs "regexp"' });
  const regex = pythonRegex(regexp);
  const expand = pythonReplacement(template, regex);
  return (line) => withoutEnding(expand(regex.exec(withPlainEnding(line)) ?? ['']));
}
