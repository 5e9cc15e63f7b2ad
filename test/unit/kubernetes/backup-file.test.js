import assert from 'node:assert/strict';
import { createHash } from 'node:crypto';
import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { Readable } from 'node:stream';
import { create } from 'tar';
import { readBackup, writeBackup } from '../../../src/kubernetes/backup/format.ts';
import { fingerprint } from '../../../src/kubernetes/model/certificates.ts';
import { Project } from '../../support/project.js';

const CA = readFileSync(join(import.meta.dirname, 'fixtures/ca.crt'));
const DATA = Buffer.alloc(200_000, 'etcd');
const RECORD = {
  format: 1,
  cluster: 'prod',
  ca: fingerprint(CA),
  node: 'cp1',
  role: 'master',
  ip: '10.0.0.1',
  version: '1.34.3',
  files: {},
};
const PKI = ['ca.key', 'sa.key', 'sa.pub', 'front-proxy-ca.crt', 'front-proxy-ca.key', 'etcd/ca.crt', 'etcd/ca.key'];

/** Format 1 as it was released. Every later release must open it. */
const FORMAT_1 = {
  'kprov-backup.json': JSON.stringify({ format: 1, created: '2027-01-02T03:04:05.000Z', record: RECORD }),
  'etcd.db': Buffer.concat([DATA, createHash('sha256').update(DATA).digest()]),
  'files/etc/kubernetes/pki/ca.crt': CA,
  ...Object.fromEntries(PKI.map((name) => [`files/etc/kubernetes/pki/${name}`, name])),
};

function archive(changes = {}) {
  const files = Object.fromEntries(Object.entries({ ...FORMAT_1, ...changes }).filter(([, content]) => content));
  return create({ cwd: new Project(undefined, files).folder, gzip: true }, Object.keys(files)).concat();
}

const saved = (content) => join(new Project(undefined, { backup: content }).folder, 'backup');

describe('a backup file', () => {
  it('opens in format 1', async () => {
    const { record, files } = await readBackup(saved(await archive()));
    assert.deepEqual([record, files.length], [RECORD, 8]);
  });

  it('opens when encrypted to the own key, and not when that is cut short', async () => {
    const { folder } = new Project(undefined);
    process.env.KPROV_AGE_KEY_FILE = join(import.meta.dirname, '../config/fixtures/test-age.key');
    try {
      await writeBackup(join(folder, 'backup'), Readable.from([await archive()]), []);
      assert.equal((await readBackup(join(folder, 'backup'))).record.cluster, 'prod');
      await assert.rejects(readBackup(saved(readFileSync(join(folder, 'backup')).subarray(0, -1))), /is damaged/);
    } finally {
      delete process.env.KPROV_AGE_KEY_FILE;
    }
  });

  it('never replaces a file, and leaves no draft', async () => {
    const path = saved('earlier');
    await assert.rejects(writeBackup(path, Readable.from(['later']), null), /EEXIST/);
    assert.deepEqual([readFileSync(path, 'utf8'), readdirSync(join(path, '..'))], ['earlier', ['backup']]);
  });

  it('is refused when cut short or with a byte changed', async () => {
    const whole = await archive();
    for (const at of [0, 40, whole.length >> 1, whole.length - 6, whole.length - 1]) {
      await assert.rejects(readBackup(saved(whole.subarray(0, at))), /is damaged/, `cut at ${at}`);
      await assert.rejects(
        readBackup(saved(whole.map((byte, i) => (i === at ? ~byte : byte)))),
        /is damaged/,
        `changed at ${at}`,
      );
    }
  });

  for (const [reason, changes] of Object.entries({
    'it has no kprov-backup.json': { 'kprov-backup.json': null },
    'does not match its checksum': { 'etcd.db': DATA },
    'it lacks /etc/kubernetes/pki/sa.key': { 'files/etc/kubernetes/pki/sa.key': null },
    'it holds stray': { stray: 'x' },
    'kprov-backup.json is not valid: it needs "created"': { 'kprov-backup.json': '{"format":1}' },
    'written by a newer kprov': { 'kprov-backup.json': '{"format":2}' },
  })) {
    it(`is refused: ${reason}`, async () =>
      assert.rejects(readBackup(saved(await archive(changes))), new RegExp(reason)));
  }

  it('is named when it cannot be read', () => assert.rejects(readBackup('/nonexistent'), /nonexistent cannot be read/));
});
