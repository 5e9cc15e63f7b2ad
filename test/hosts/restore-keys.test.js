import assert from 'node:assert/strict';
import { createHash } from 'node:crypto';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { create } from 'tar';
import { fingerprint, SHARED_PKI } from '../../src/kubernetes/record.ts';
import { useLab } from '../lab/hooks.js';
import { Cluster } from '../support/cluster.js';
import { Project, ROOT } from '../support/project.js';

const KEYS = '/etc/keys/encryption.yml';
const configOf = (...names) =>
  JSON.stringify({
    kind: 'EncryptionConfiguration',
    resources: [
      {
        resources: ['secrets'],
        providers: [{ aescbc: { keys: names.map((name) => ({ name, secret: btoa(name) })) } }],
      },
    ],
  });

/** In format 1 as it was first released, with a Secret that the key "old" has encrypted. */
function backupFrom(ip) {
  const ca = readFileSync(join(ROOT, 'test/unit/kubernetes/fixtures/ca.crt'));
  const data = Buffer.from('k8s:enc:aescbc:v1:old:...');
  const node = { cluster: 'lab', ca: fingerprint(ca), node: 'cp1', role: 'master', ip, version: '1.34.3', files: {} };
  const files = {
    'kprov-backup.json': JSON.stringify({ format: 1, created: '2027-01-02', record: { format: 1, ...node } }),
    'etcd.db': Buffer.concat([data, createHash('sha256').update(data).digest()]),
    [`files${KEYS}`]: configOf('old'),
    ...Object.fromEntries(SHARED_PKI.map((path) => [`files${path}`, ca])),
  };
  return create({ cwd: new Project(undefined, files).folder, gzip: true }, Object.keys(files)).concat();
}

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
      assert.match(await restoreWith({ copy: { dest: KEYS, ...copy } }), /not agreed to/);
  });
});
