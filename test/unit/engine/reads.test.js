import assert from 'node:assert/strict';
import { setImmediate as tick } from 'node:timers/promises';
import { QUERY, Reads, SLOW_QUERY } from '../../../src/engine/hosts/reads.ts';

describe('Reads', () => {
  it('keeps few slow questions under way at once, and lets quick ones pass them', async () => {
    const sent = [];
    const reads = new Reads(({ text }) => new Promise((_, reject) => sent.push({ text, reject })));
    const ask = (reader, script) => reads.ask(reader, script, 0).value.catch(() => undefined);
    for (let i = 0; i < 1000; i++) void ask(SLOW_QUERY, `slow ${i}`);
    await tick();
    void ask(QUERY, 'quick');
    await tick();
    assert.equal(sent.length, 65);
    assert.match(sent.at(-1).text, /quick/);
    sent[0].reject(new Error('lost'));
    await tick();
    assert.match(sent.at(-1).text, /slow 64/);
  });
});
