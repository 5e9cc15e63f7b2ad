import assert from 'node:assert/strict';
import { Timeline } from '../../../src/engine/run/progress/timeline.ts';

describe('the timeline', () => {
  it("follows a host's own tasks past skipped ones, and after a wait names the task that ended last", () => {
    let now = 0;
    const timeline = new Timeline(() => now);
    const [master, worker] = [{}, {}];
    const [init, prepare] = [timeline.begin(master), timeline.begin(worker)];
    timeline.end(worker, prepare, 'ok');
    timeline.end(master, init, 'ok');
    timeline.end(worker, timeline.begin(worker), 'skipped');
    const [next, slow] = [timeline.begin(worker), timeline.begin(master)];
    assert.equal(next.after, prepare.id);
    timeline.end(worker, next, 'ok');
    now = 9000;
    timeline.end(master, slow, 'changed');
    assert.deepEqual(timeline.begin(worker), { id: 6, began: 9, after: slow.id });
  });
});
