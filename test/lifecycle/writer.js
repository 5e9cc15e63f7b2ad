// Keeps a client writing to a cluster, and checks that no acknowledged write is lost.
import assert from 'node:assert/strict';
import { join } from 'node:path';
import { createInterface } from 'node:readline';
import { eventually } from '../support/cluster.js';

export class Writer {
  #acknowledged = [];
  /** The time in which a restore may lose writes. */
  #forfeited = { from: Infinity, to: Infinity };
  #process;

  constructor(cluster) {
    this.cluster = cluster;
  }

  async start(address) {
    const { cluster } = this;
    await cluster.kubectl('create namespace writes');
    cluster.write({ 'writer.conf': await cluster.lab.sh(cluster.masters[0], 'cat /etc/kubernetes/admin.conf') });
    const args = [join(import.meta.dirname, 'write-secrets.js'), address, join(cluster.folder, 'writer.conf')];
    this.#process = cluster.lab.spawn(process.execPath, args, { stdio: ['ignore', 'pipe', 'inherit'] });
    createInterface({ input: this.#process.stdout }).on('line', (line) => this.#acknowledged.push(JSON.parse(line)));
    await this.awaitWrites(1);
  }

  stop() {
    this.#process?.kill();
  }

  get count() {
    return this.#acknowledged.length;
  }

  awaitWrites(more) {
    const goal = this.count + more;
    return eventually(`${more} more writes`, () => this.count >= goal, 60 + more);
  }

  /** Writes between a backup's start and the loss of the cluster are in no backup. */
  forfeit(from, to) {
    this.#forfeited = { from, to };
  }

  /** The client can write, its revisions have only risen, and every master's API server reads all that it wrote. */
  async assertNothingLost() {
    await this.awaitWrites(5);
    const writes = [...this.#acknowledged];
    const setbacks = writes.filter(({ revision }, i) => i > 0 && revision <= writes[i - 1].revision);
    assert.deepEqual(setbacks, [], 'the revision went back');

    const { from, to } = this.#forfeited;
    const due = writes.filter(({ sentAt, ackedAt }) => ackedAt < from || sentAt > to).map(({ name }) => name);
    for (const on of this.cluster.masters) {
      const server = `--server https://${this.cluster.lab.address(on)}:6443`;
      const { items } = JSON.parse(
        await this.cluster.kubectl(`${server} get --raw /api/v1/namespaces/writes/secrets`, { on }),
      );
      const stored = new Set(items.map(({ data }) => atob(data.name)));
      assert.deepEqual(
        due.filter((name) => !stored.has(name)),
        [],
        `h${on} has lost writes`,
      );
    }
  }
}
