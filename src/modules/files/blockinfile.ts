import { InputError } from '../../diagnostics/diagnostic.ts';
import { fields, Type, type Static } from '../../schema/types.ts';
import { defineModule, TaskFailure } from '../module.ts';
import { flag, hostPath, presence } from '../schemas.ts';
import { EDITING, EditResult, insertLines, PATH_ALIASES, wholeLines, withoutEnding, type Edit } from './editing.ts';
import { checkWriteOptions, WRITE_PARAMS } from './params.ts';
import { placement, PLACEMENT_PARAMS } from './placement.ts';

const params = fields({
  path: hostPath('The file to edit.'),
  state: presence('Whether the block should be there.'),
  block: Type.String({
    default: '',
    description: 'The text between the markers. If empty or omitted, the block and its markers are removed.',
  }),
  marker: Type.String({
    default: '# {mark} ANSIBLE MANAGED BLOCK',
    description: "The line before and after the block. The default is Ansible's, so its blocks are taken over.",
  }),
  marker_begin: Type.String({ default: 'BEGIN', description: 'What `{mark}` stands for before the block.' }),
  marker_end: Type.String({ default: 'END', description: 'What `{mark}` stands for after the block.' }),
  ...PLACEMENT_PARAMS,
  prepend_newline: flag(false, 'Add a blank line before the block if there is none, unless the block starts the file.'),
  append_newline: flag(false, 'Add a blank line after the block if there is none, unless the block ends the file.'),
  create: flag(false, 'Make the file, and its folders, if it does not exist.'),
  ...WRITE_PARAMS,
});
type Params = Static<typeof params>;

export const blockinfile = defineModule({
  name: 'blockinfile',
  summary: 'Keeps a block of lines between two markers in a file.',
  params,
  result: EditResult,
  aliases: { ...PATH_ALIASES, content: 'block' },
  ...EDITING,
  prepare(given): Edit {
    checkWriteOptions(given);
    return { params: given, patterns: [given.insertafter, given.insertbefore], apply: blockEdit(given) };
  },
});

function blockEdit(given: Params): Edit['apply'] {
  const [begin, end] = markers(given);
  const body = given.state === 'present' ? wholeLines(given.block).map(withoutEnding) : [];
  if (body.includes(begin) || body.includes(end))
    throw new InputError({ message: '"block" holds one of its own markers' });
  const place = placement(given, { acrossLines: true });

  return (before) => {
    const lines = wholeLines(before);
    const old = findBlock(lines.map(withoutEnding), begin, end);
    const rest = old ? lines.toSpliced(old.start, old.length) : lines;
    if (body.length === 0) return { text: rest.join(''), result: { msg: old ? 'Block removed' : '' } };

    const index = old?.start ?? place(lines);
    const blankBeside = (line: string | undefined): string[] => (line && withoutEnding(line) !== '' ? [''] : []);
    const block = [
      ...(given.prepend_newline ? blankBeside(rest[index - 1]) : []),
      ...[begin, ...body, end],
      ...(given.append_newline ? blankBeside(rest[index]) : []),
    ];
    const isSame =
      old?.length === block.length && block.every((line, i) => line === withoutEnding(lines[index + i] ?? ''));
    if (isSame) return { text: before, result: { msg: '' } };
    return { text: insertLines(rest, index, block), result: { msg: 'Block inserted' } };
  };
}

function markers({ marker, marker_begin, marker_end }: Params): [string, string] {
  const [begin, end] = [marker.split('{mark}').join(marker_begin), marker.split('{mark}').join(marker_end)];
  if (begin !== end && !(begin + end).includes('\n')) return [begin, end];
  throw new InputError({
    message: '"marker" must give one line for the beginning and a different one for the end',
    hint: 'write it like "# {mark} my block"',
  });
}

/** A lone marker is refused: a second block would pair with it next time, and the lines between would be lost. */
function findBlock(
  lines: readonly string[],
  begin: string,
  end: string,
): { start: number; length: number } | undefined {
  const start = lines.lastIndexOf(begin);
  const stop = lines.indexOf(end, start + 1);
  if (start === -1 && stop === -1) return undefined;
  if (start !== -1 && stop !== -1) return { start, length: stop - start + 1 };
  const problem = start === -1 ? `"${end}" without "${begin}" before it` : `"${begin}" without "${end}" after it`;
  throw new TaskFailure(`the file has ${problem}`, { hint: 'restore the missing marker, or remove the other' });
}
