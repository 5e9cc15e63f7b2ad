import assert from 'node:assert/strict';
import { useLab } from '../lab/hooks.js';
import { Cluster } from '../support/cluster.js';
import { backupFrom, configOf, KEYS } from '../support/stand-in-backup.js';

describe("a restore, with roles that write the API server's encryption config", function () {
  this.timeout(120_000);
  const lab = useLab({ hosts: 1 });

  /** Without consent, a restore that is not refused ends at its question. */
  async function restoreWith(task) {
    const vars = {
      kubernetes_apiserver_extra_args: { 'encryption-provider-config': KEYS },
      kubernetes_apiserver_extra_volumes: [{ name: 'keys', hostPath: '/etc/keys', mountPath: '/etc/keys' }],
    };
    const cluster = new Cluster(lab, { masters: { cp1: 1 }, roles: ['keys', 'kubernetes'], vars }).write({
      'lab.backup': await backupFrom(lab.address(1)),
      'roles/keys/tasks/main.yml': [
        { command: 'touch /ran' },
        { file: { path: '/etc/keys', state: 'directory' } },
        task,
      ],
    });
    const { story } = await cluster.command('restore', ['lab.backup'], 1);
    assert.equal((await lab.exec(1, 'ls -d /ran /etc/keys /var/lib/kprov/kubernetes')).stdout, '');
    return story;
  }

  it("is refused if they would replace the backup's key", async () => {
    const story = await restoreWith({ copy: { dest: KEYS, content: configOf('new'), mode: '0600' } });
    assert.match(story, /secrets need the aescbc key \\"old\\", which your roles leave out of \/etc\/keys/);
  });

  it("goes on if they keep it, or leave the backup's file alone", async () => {
    for (const copy of [{ content: configOf('new', 'old') }, { content: configOf('new'), force: false }])
      assert.match(await restoreWith({ copy: { dest: KEYS, ...copy } }), /not confirmed/);
  });
});
