import assert from 'node:assert/strict';
import { TaskFailure } from '../../../src/modules/module.ts';
import { Poller } from '../../../src/modules/poller.ts';

describe('the poller over a wait', () => {
  const failure = new TaskFailure('it broke', { detail: 'its line', hint: 'fix it' });
  let now, poller;
  beforeEach(() => {
    now = 0;
    poller = new Poller(() => now * 1000);
  });
  const see = (second, suspect, marks = []) => {
    now = second;
    poller.note({ suspects: suspect ? [{ failure, key: 'one', ...suspect }] : [], marks });
    return poller.certain;
  };

  it('ends the pauses of waits that began at different moments in one tick', async () => {
    const woken = [];
    const first = poller.pause().then(() => setImmediate(() => woken.push('next tick')));
    await Promise.all([first, new Poller(() => 30).pause().then(() => woken.push('second'))]);
    assert.deepEqual(woken, ['second']);
  });

  it('does not look into a short wait', () => {
    now = 3;
    assert.equal(poller.isDue, false);
    now = 4;
    assert.equal(poller.isDue, true);
  });

  it('counts a fault again only when it occurs again, some seconds later', () => {
    const certainAfter = { times: 2 };
    assert.equal(see(4, { at: 1000, certainAfter }), undefined);
    assert.equal(see(6, { at: 1000, certainAfter }), undefined);
    assert.equal(see(8, { at: 2000, certainAfter }), undefined);
    assert.equal(see(12, { at: 12_000, certainAfter, key: 'another error' }), undefined);
    assert.equal(see(14, { at: 13_000, certainAfter }), failure);
  });

  it('times a state anew after it has gone away', () => {
    const state = { certainAfter: { seconds: 10 } };
    see(4, state);
    see(8, undefined);
    assert.equal(see(15, state), undefined);
    assert.equal(see(25, state), failure);
  });

  it('counts the deadline from the last progress, and a mark seen before is none', () => {
    see(200, undefined, ['a']);
    see(400, undefined, ['a', 'b']);
    see(600, undefined, ['a']);
    assert.equal(poller.hasStalled(240), false);
    now = 641;
    assert.equal(poller.hasStalled(240), true);
  });

  it('leads with an uncertain cause only at the deadline', () => {
    assert.equal(poller.givingUp('the API', 240).message, 'gave up after 240 s of waiting for the API');
    assert.equal(see(500, { at: 1 }), undefined);
    const { message, about } = poller.givingUp('the API', 240);
    assert.deepEqual(
      { message, ...about },
      { message: 'it broke', detail: 'its line\nkprov gave up after 240 s of waiting for the API', hint: 'fix it' },
    );
  });

  it('outlives evidence that cannot be read', async () => {
    now = 5;
    await poller.diagnose(() => Promise.reject(new TaskFailure('the API server does not answer')));
    assert.deepEqual([poller.certain, poller.isDue], [undefined, false]);
  });
});
