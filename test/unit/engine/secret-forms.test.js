import assert from 'node:assert/strict';
import fc from 'fast-check';
import { Redactor } from '../../../src/engine/secrets/redactor.ts';

function masked(secret, text) {
  const redactor = new Redactor();
  redactor.add(secret);
  return redactor.mask(text);
}

describe('masking what is derived from a secret', () => {
  it('covers the passwords in JSON, YAML, assignments and URLs, and not their ordinary values', () => {
    for (const secret of [
      '{"db": {"user": "postgres", "password": "hunter"}}',
      'user: postgres\npassword: hunter\n',
      'DB_USER=postgres\nexport DB_PASSWORD="hunter"\n',
      'db://postgres:hunter@host/name',
    ])
      assert.equal(masked(secret, 'postgres hunter'), 'postgres ********', secret);
  });

  it('covers its spelling in a URL, in a shell and in capitals', () => {
    assert.equal(masked("it's a/b", `it's%20a%2Fb it'\\''s a/b IT'S A/B`), '******** ******** ********');
  });

  it('covers the base64 of any text that holds it', () => {
    const secrets = fc.stringMatching(/^[!-~]{8,20}$/);
    const holds = (before, secret, after) =>
      masked(secret, `<${Buffer.from(before + secret + after).toString('base64')}>`) === '<********>';
    fc.assert(fc.property(fc.string(), secrets, fc.string(), holds));
  });

  it('takes linear time for secrets that all start alike', () => {
    const redactor = new Redactor();
    const secrets = Array.from({ length: 20_000 }, (_, i) => `token-of-host-${i}`);
    redactor.add(secrets);
    const before = process.cpuUsage();
    assert.equal(redactor.mask(secrets.join(' ')), secrets.map(() => '********').join(' '));
    assert.ok(process.cpuUsage(before).user < 1e6, 'masking took over a second');
  }).timeout(60_000);
});
