import assert from 'node:assert/strict';
import { newStatus } from '../../../src/modules/files/attributes.ts';
import { blockinfile } from '../../../src/modules/files/blockinfile.ts';
import { lineinfile } from '../../../src/modules/files/lineinfile.ts';
import { replace } from '../../../src/modules/files/replace.ts';
import { validateValue } from '../../../src/schema/validate.ts';

function edit(module, params, text) {
  const wanted = module.prepare(validateValue({ path: '/f', ...params }, module.params, module.name));
  const status = text === undefined ? undefined : newStatus('file');
  const { changes = [] } = module.diff(wanted, { path: '/f', status, text });
  return changes.length > 0 ? changes[0].diff.after : text;
}

/** Each case is a title, parameters, the text before, and the text after or the error. A second edit changes nothing. */
function describeEdits(module, cases) {
  describe(module.name, () => {
    for (const [title, params, before, after] of cases) {
      it(title, () => {
        if (after instanceof RegExp) return assert.throws(() => edit(module, params, before), after);
        assert.equal(edit(module, params, before), after);
        assert.equal(edit(module, params, after), after);
      });
    }
  });
}

// prettier-ignore
describeEdits(lineinfile, [
  ['appends', { line: 'b' }, 'a\n', 'a\nb\n'],
  ['ends the last line before appending', { line: 'b' }, 'a', 'a\nb\n'],
  ['leaves a last line without an ending', { line: 'a=2', regexp: '^a=' }, 'a=1\nz', 'a=2\nz'],
  ['accepts its own line without an ending', { line: 'a' }, 'a', 'a'],
  ['replaces the last match', { line: 'a=3', regexp: '^a=' }, 'a=1\na=2\n', 'a=1\na=3\n'],
  ['replaces the first match', { line: 'a=3', regexp: '^a=', firstmatch: true }, 'a=1\na=2\n', 'a=3\na=2\n'],
  ['lets \\s match the ending', { line: 'KEY 1', regexp: '^KEY\\s' }, 'KEY\n', 'KEY 1\n'],
  ['adds no second copy when the expression misses', { line: 'b', regexp: '^x' }, 'b\na\n', 'b\na\n'],
  ['searches for plain text', { line: 'a.*=2', search_string: 'a.*' }, 'ab=0\na.*=1\n', 'ab=0\na.*=2\n'],
  ['inserts after', { line: 'n', insertafter: '^a$' }, 'a\nb\na\nc\n', 'a\nb\na\nn\nc\n'],
  ['inserts after an unended line', { line: 'n', insertafter: '^a$' }, 'a', 'a\nn\n'],
  ['inserts before', { line: 'n', insertbefore: '^b' }, 'a\nb\n', 'a\nn\nb\n'],
  ['inserts at the start', { line: 'n', insertbefore: 'BOF' }, 'a\n', 'n\na\n'],
  ['appends when the anchor is missing', { line: 'n', insertbefore: '^x' }, 'a\n', 'a\nn\n'],
  ['expands groups', { line: '\\1=\\g<v>0', regexp: '^(a)=(?P<v>\\d)$', backrefs: true }, 'a=1\n', 'a=10\n'],
  ['adds nothing with backrefs', { line: '\\1', regexp: '^(x)', backrefs: true }, 'a\n', 'a\n'],
  ['keeps backslashes and dollars without backrefs', { line: 'a=\\1 $&', regexp: '^a' }, 'a\n', 'a=\\1 $&\n'],
  ['keeps CRLF', { line: 'a=2', regexp: '^a=1$' }, 'a=1\r\nb\r\n', 'a=2\r\nb\r\n'],
  ['adds CRLF to a CRLF file', { line: 'b' }, 'a\r\n', 'a\r\nb\r\n'],
  ['keeps mixed endings', { line: 'a=2', regexp: '^a=1$' }, 'a=1\r\nb\n', 'a=2\r\nb\n'],
  ['adds several lines once', { line: 'x\ny', regexp: '^x' }, 'a\n', 'a\nx\ny\n'],
  ['removes every match', { state: 'absent', regexp: '^a' }, 'a1\nb\na2', 'b\n'],
  ['removes an exact line', { state: 'absent', line: 'a' }, 'a\r\nab\n', 'ab\n'],
  ['creates', { line: 'a', create: true }, undefined, 'a\n'],
  ['removes nothing from no file', { state: 'absent', line: 'a', create: true }, undefined, undefined],
  ['needs the file', { line: 'a' }, undefined, /\/f does not exist/],
  ['needs a line', { regexp: 'a' }, '', /needs "line"/],
  ['refuses an empty expression', { line: 'a', regexp: '' }, '', /matches every line/],
  ['refuses two places', { line: 'a', insertafter: 'a', insertbefore: 'b' }, '', /not both/],
]);

const marker = '#{mark}';
// prettier-ignore
describeEdits(blockinfile, [
  ["uses Ansible's markers", { block: 'x' }, '', '# BEGIN ANSIBLE MANAGED BLOCK\nx\n# END ANSIBLE MANAGED BLOCK\n'],
  ['appends', { marker, block: 'x\ny\n' }, 'a', 'a\n#BEGIN\nx\ny\n#END\n'],
  ['updates in place', { marker, block: 'y', insertbefore: 'BOF' }, 'a\n#BEGIN\nx\n#END\nz', 'a\n#BEGIN\ny\n#END\nz'],
  ['accepts an unended marker', { marker, block: 'x' }, '#BEGIN\nx\n#END', '#BEGIN\nx\n#END'],
  ['inserts after', { marker, block: 'x', insertafter: '^a' }, 'a\nb\n', 'a\n#BEGIN\nx\n#END\nb\n'],
  ['finds an anchor of two lines', { marker, block: 'x', insertafter: '(?m)a\\nb' }, 'a\nb\nc\n', 'a\nb\n#BEGIN\nx\n#END\nc\n'],
  ['keeps blank lines around', { marker, block: 'x', insertafter: 'a', prepend_newline: true, append_newline: true }, 'a\nb\n', 'a\n\n#BEGIN\nx\n#END\n\nb\n'],
  ['keeps CRLF', { marker, block: 'x' }, 'a\r\n', 'a\r\n#BEGIN\r\nx\r\n#END\r\n'],
  ['removes', { marker, state: 'absent' }, 'a\n#BEGIN\nx\n#END\nz', 'a\nz'],
  ['removes when empty', { marker }, '#BEGIN\nx\n#END\n', ''],
  ['touches nothing to remove nothing', { marker, state: 'absent' }, 'a', 'a'],
  ['refuses a lone marker', { marker, block: 'x' }, '#BEGIN\nmine\n', /"#BEGIN" without "#END"/],
  ['refuses markers that are alike', { marker: '# mine', block: 'x' }, '', /a different one for the end/],
]);

// prettier-ignore
describeEdits(replace, [
  ['replaces on every line', { regexp: '^([^#].*swap.*)$', replace: '# \\1' }, 'a swap\n#swap\nb swap', '# a swap\n#swap\n# b swap'],
  ['removes by default', { regexp: 'x\\n' }, 'x\na\nx\n', 'a\n'],
  ['works after', { regexp: 'x', replace: 'y', after: 'A' }, 'x A x\nx', 'x A y\ny'],
  ['works before', { regexp: 'x', replace: 'y', before: 'B' }, 'x B x B x', 'y B y B x'],
  ['works between', { regexp: 'x', replace: 'y', after: 'A', before: 'B' }, 'x A\nx B x B', 'x A\ny B x B'],
  ['does nothing when the bounds miss', { regexp: 'x', after: 'A' }, 'x', 'x'],
  ['keeps CRLF', { regexp: '1$', replace: '2\\nb' }, 'a1\r\n', 'a2\r\nb\r\n'],
  ['can remove carriage returns', { regexp: '\\r$' }, 'a\r\nb\r\n', 'a\nb\n'],
  ['needs the file', { regexp: 'x' }, undefined, /does not exist/],
  ['refuses a group that is not there', { regexp: '(x)', replace: '\\2' }, '', /there is no group 2/],
]);
