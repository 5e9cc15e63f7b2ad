import assert from 'node:assert/strict';
import { spawnSync } from 'node:child_process';
import { commandFailure } from '../../../src/engine/hosts/command-failure.ts';
import drain from '../../../src/kubernetes/node/drain.sh';

describe('draining a node', () => {
  /** With a kubectl whose drain prints these errors and ends with this status. */
  function run(errors, status = 1) {
    const kubectl = `[ "$1" = drain ] || exit 0; echo evicting; printf %s "$ERRORS" >&2; exit ${status}`;
    const script = drain('w1', 60, [false, false, false], ['sh', '-c', kubectl, 'kubectl']);
    return spawnSync('sh', ['-ec', script.text], { env: { PATH: process.env.PATH, ERRORS: errors.join('\n') } });
  }
  const told = (...errors) => commandFailure('drain w1', run(errors)).message.replace(/\d+ s:/, 'N s:');
  const BUDGET = `error when evicting pods/"a" (will retry after 5s): Cannot evict pod as it would violate the pod's disruption budget.`;

  it('ends at the first try that works', () => {
    const { status, stdout } = run([], 0);
    assert.deepEqual([status, stdout.toString()], [0, 'evicting\n']);
  });

  it("fails with kubectl's last error", () => {
    const stuck = 'error when waiting for pod "b" to terminate: global timeout reached: 1m0s';
    assert.equal(told(BUDGET, stuck), `drain w1 failed: w1 is not drained after N s: ${stuck}`);
    assert.equal(told(), 'drain w1 failed: w1 is not drained after N s: kubectl gave no reason');
  });

  it('tells why an eviction was refused until the time was up', () => {
    const timeout = 'error when evicting pods/"a": global timeout reached: 1m0s';
    assert.ok(told(BUDGET, timeout).endsWith(BUDGET));
    assert.ok(told(timeout).endsWith(timeout));
  });
});
