// A backup file that passes a restore's checks, without a cluster to make it from.
import { createHash } from 'node:crypto';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { create } from 'tar';
import { fingerprint } from '../../src/kubernetes/model/certificates.ts';
import { SHARED_PKI } from '../../src/kubernetes/model/paths.ts';
import { Project, ROOT } from './project.js';

export const KEYS = '/etc/keys/encryption.yml';
export const configOf = (...names) =>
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
export function backupFrom(ip) {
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
