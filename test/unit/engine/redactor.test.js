import assert from 'node:assert/strict';
import fc from 'fast-check';
import { Redactor } from '../../../src/engine/secrets/redactor.ts';

function redactorOf(secrets) {
  const redactor = new Redactor();
  redactor.add(secrets);
  return redactor;
}

describe('masking secrets', () => {
  it('leaves nothing of secrets that overlap, and takes those in JSON too', () => {
    const redactor = redactorOf(['abcdef', 'defghi', 'x', 'say "it"']);
    assert.equal(redactor.mask(String.raw`1 abcdefghi 2 x "say \"it\""`), '1 ******** 2 ******** "********"');
  });

  it('leaves no secret in any text, and a text without one as it is', () => {
    const text = (options) => fc.string({ unit: fc.constantFrom('a', 'b', 'c'), ...options });
    const holds = (secrets, given) => {
      const masked = redactorOf(secrets).mask(given);
      const tells = (some) => secrets.some((secret) => some.includes(secret));
      return !tells(masked) && (tells(given) || masked === given);
    };
    fc.assert(fc.property(fc.array(text({ minLength: 1, maxLength: 6 })), text({ maxLength: 40 }), holds));
  });

  it('covers the task that the live view shows', () => {
    const { hosts } = redactorOf('hunter2').maskSnapshot({ hosts: [{ task: 'use hunter2' }] });
    assert.deepEqual(hosts, [{ task: 'use ********' }]);
  });
});
