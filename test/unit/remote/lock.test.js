import assert from 'node:assert/strict';
import { reasonToWait } from '../../../src/remote/lock.ts';

describe('a run that meets a held lock', () => {
  const waits = (claim, holder, contestedMs = 0) =>
    reasonToWait(claim, { state: 'working', commands: [], ...holder }, contestedMs) !== undefined;
  const [ann, bob, late] = [
    { name: 'ann', since: 5 },
    { name: 'bob', since: 5 },
    { name: 'abe', since: 6 },
  ];

  it('gives way to an earlier run and waits for a later one, even within one millisecond', () => {
    assert.deepEqual([waits(bob, late), waits(late, bob)], [true, false]);
    assert.deepEqual([waits(ann, bob), waits(bob, ann)], [true, false]);
  });

  it('gives way in the end to a later run that keeps its lock', () => assert.ok(!waits(ann, late, 60_000)));

  it('waits for any run that has ended or is silent', () => {
    for (const state of ['ended', 'silent']) assert.ok(waits(late, { ...ann, state }, 60_000));
  });
});
