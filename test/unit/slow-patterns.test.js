import assert from 'node:assert/strict';
import { withinMatchLimit } from '../../src/diagnostics/match-limit.ts';
import { blockinfile } from '../../src/modules/files/blockinfile.ts';
import { lineinfile } from '../../src/modules/files/lineinfile.ts';
import { newStatus } from '../../src/modules/files/attributes.ts';
import { replace } from '../../src/modules/files/replace.ts';
import { waitFor } from '../../src/modules/network/wait-for.ts';
import { validateValue } from '../../src/schema/validate.ts';
import { lookupIn } from '../../src/template/lookup.ts';
import { Template } from '../../src/template/template.ts';

const SLOW = String.raw`^(\w+\s*)+=`;
const PROSE = 'This line is ordinary prose that has many words and no equals sign at all\n';
const STOPPED = /the regular expression backtracks too much on this text/;

describe('a pattern that backtracks without end', () => {
  const file = { path: '/f', status: newStatus('file'), text: PROSE };
  for (const [module, params, found = file] of [
    [lineinfile, { regexp: SLOW, line: 'a=1' }],
    [lineinfile, { regexp: SLOW, state: 'absent' }],
    [lineinfile, { insertafter: SLOW, line: 'a=1' }],
    [blockinfile, { insertbefore: SLOW, block: 'a=1' }],
    [replace, { regexp: SLOW }],
    [replace, { regexp: 'a', after: SLOW }],
    [waitFor, { search_regex: SLOW }, { exists: true, content: PROSE }],
  ]) {
    it(`fails ${module.name} with ${Object.keys(params).join(' and ')}`, () => {
      const wanted = module.prepare(validateValue({ path: '/f', ...params }, module.params, module.name));
      assert.throws(() => module.diff(wanted, found), STOPPED);
    });
  }

  for (const name of ['match', 'search', 'regexSearch', 'regexReplace']) {
    it(`fails ${name}, and still works on other text`, () => {
      const call = (text) => new Template(`{{ ${name} text pattern }}`).render(lookupIn({ text, pattern: SLOW }));
      assert.throws(() => call(PROSE), STOPPED);
      assert.ok(call('a b=c'));
    });
  }

  it("fails a role's schema", () => {
    assert.throws(() => validateValue(PROSE, { type: 'string', pattern: SLOW }, 'name'), STOPPED);
    assert.throws(() => validateValue('a', { type: 'string', pattern: '^b' }, 'name'), /must match pattern/);
  });

  it('is not suspected for time in which the controller did not run', () => {
    const idle = () => Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 100);
    // The limit for this pattern is short by now.
    assert.throws(() => withinMatchLimit([SLOW], 0, () => RegExp(SLOW).test(PROSE)), STOPPED);
    assert.equal(withinMatchLimit([SLOW], 0, idle), 'timed-out');
  });
});
