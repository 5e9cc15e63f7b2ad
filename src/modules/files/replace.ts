import { fields, Type, type Static } from '../../schema/types.ts';
import { defineModule } from '../module.ts';
import { hostPath, text } from '../schemas.ts';
import { EDITING, EditResult, PATH_ALIASES, type Edit } from './editing.ts';
import { checkWriteOptions, WRITE_PARAMS } from './params.ts';
import { pythonRegex, pythonReplacement } from './python-regex.ts';

const params = fields({
  path: hostPath('The file to edit.'),
  regexp: Type.String({
    minLength: 1,
    expected: 'a pattern that is not empty',
    description: 'What to look for. `^` and `$` match at each line; `.` matches no newline.',
  }),
  replace: Type.String({
    default: '',
    description: 'What to put there, with `\\1` or `\\g<name>` for groups. If omitted, the matches are deleted.',
  }),
  after: text('Replace only after the first match of this expression, in which `.` also matches a newline.'),
  before: text(
    'Replace only before the last match of this expression, or with `after`, before the first match that follows it. `.` also matches a newline.',
  ),
  ...WRITE_PARAMS,
});
type Params = Static<typeof params>;

export const replace = defineModule({
  name: 'replace',
  summary: 'Replaces every match of a regular expression in a file.',
  params,
  result: fields({ ...EditResult.properties, rc: Type.Optional(Type.Integer({ description: 'Always 0.' })) }),
  aliases: PATH_ALIASES,
  ...EDITING,
  selectors: () => ({ regexp: 'pattern', after: 'pattern', before: 'pattern' }),
  prepare(given): Edit {
    checkWriteOptions(given);
    return {
      params: given,
      raw: /\r|\\r/.test(given.regexp),
      patterns: [given.regexp, `${given.after ?? ''}.*${given.before ?? ''}`],
      apply: substitution(given),
    };
  },
});

function substitution({ regexp, replace: template, after = '', before = '' }: Params): Edit['apply'] {
  const regex = pythonRegex(regexp, 'm', 'g');
  const expand = pythonReplacement(template, regex);
  const bounds = pythonRegex(`${after}(?P<section>.*${after && before ? '?' : ''})${before}`, 's', after ? 'd' : 'dy');

  return (whole) => {
    bounds.lastIndex = 0;
    const range = bounds.exec(whole)?.indices?.groups?.section;
    if (!range) return { text: whole, result: { rc: 0, msg: '"after" and "before" match no part of the file' } };

    const [start, end] = range;
    let count = 0;
    let edited = '';
    let done = 0;
    for (const match of whole.slice(start, end).matchAll(regex)) {
      count++;
      edited += whole.slice(done, start + match.index) + expand(match);
      done = start + match.index + match[0].length;
    }
    edited += whole.slice(done);
    return { text: edited, result: { rc: 0, msg: edited === whole ? '' : `${count} replacements made` } };
  };
}
