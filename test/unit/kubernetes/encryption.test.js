import assert from 'node:assert/strict';
import { resourceAt } from '../../../src/kubernetes/clients/etcd-keys.ts';
import {
  keysFor,
  lostKeys,
  NO_ENCRYPTION,
  parseEncryption,
} from '../../../src/kubernetes/control-plane/encryption/config.ts';
import { writeConflict } from '../../../src/kubernetes/control-plane/encryption/key-changes.ts';

const provider = (name) =>
  name === 'identity' ? { identity: {} } : { aesgcm: { keys: [{ name: name[0], secret: btoa(name) }] } };
const rule = (resources, ...names) => ({ resources, providers: names.map(provider) });
const config = (...rules) => parseEncryption(JSON.stringify({ resources: rules }));
const secrets = (...names) => config(rule(['secrets'], ...names));
const lost = (before, after) => lostKeys(before, after).map(({ resource, key }) => `${resource}: ${key.label}`);

describe('an encryption config', () => {
  it('gives a resource the keys of its own rule, or else of the nearest wildcard', () => {
    const all = config(rule(['events'], 'identity'), rule(['*.apps'], 'a'), rule(['*.'], 'b'), rule(['*.*'], 'c'));
    assert.deepEqual(
      ['events', 'deployments.apps', 'secrets', 'jobs.batch'].map((resource) => keysFor(all, resource)[0].prefix),
      ['', 'k8s:enc:aesgcm:v1:a:', 'k8s:enc:aesgcm:v1:b:', 'k8s:enc:aesgcm:v1:c:'],
    );
  });

  it('loses a key that is removed, given another secret, or no longer applies to the resource', () => {
    assert.deepEqual(lost(secrets('a', 'b'), secrets('b', 'a')), []);
    for (const after of [secrets('b'), secrets('a2'), config(rule(['configmaps'], 'identity', 'a'))])
      assert.deepEqual(lost(secrets('a'), after), ['secrets: the aesgcm key "a"']);
  });

  it('loses what is not encrypted, if a new rule lacks identity', () => {
    assert.deepEqual(lost(secrets('a'), config(rule(['*.*'], 'a'))), ['*.*: the provider identity']);
  });

  it('knows a KMS provider by its name and version', () => {
    const kms = (settings) => config({ resources: ['secrets'], providers: [{ kms: { name: 'vault', ...settings } }] });
    assert.deepEqual(lost(kms({ endpoint: 'a' }), kms({ endpoint: 'b' })), []);
    assert.deepEqual(lost(kms({}), kms({ apiVersion: 'v2' })), ['secrets: the KMS provider "vault"']);
  });

  it('is none if it is empty or not YAML', () => {
    for (const text of [undefined, '', 'a: [', 'resources: [{ resources: [secrets] }]'])
      assert.equal(parseEncryption(text), undefined);
  });

  it("is matched with etcd's keys", () => {
    const paths = ['secrets/a/b', 'minions/a', 'services/endpoints/a/b', 'deployments/a/b', 'example.com/pandas/a'];
    assert.deepEqual(paths.map(resourceAt), [
      'secrets',
      'nodes',
      'endpoints',
      'deployments.apps',
      'pandas.example.com',
    ]);
  });
});

describe("a master's new keys", () => {
  const conflict = (next, running, unread = []) =>
    writeConflict(
      next,
      running.map((each, i) => ({ name: `cp${i + 1}`, running: each, known: [] })),
      unread,
    );

  it('pass each step of a rotation', () => {
    const steps = [
      NO_ENCRYPTION,
      secrets('identity', 'a'),
      secrets('a', 'identity'),
      secrets('a', 'b'),
      secrets('b', 'a'),
      secrets('b'),
    ];
    for (const [i, next] of steps.slice(1).entries()) {
      assert.equal(conflict(next, [steps[i], steps[i]]), undefined);
      assert.equal(conflict(next, [steps[i], next]), undefined);
    }
  });

  it('may write with a new key at once only on a lone master', () => {
    assert.equal(conflict(secrets('b', 'a'), [secrets('a')]), undefined);
    assert.match(conflict(secrets('b', 'a'), [secrets('a', 'b'), secrets('a')]), /on cp2 cannot read yet/);
    assert.match(conflict(secrets('a', 'identity'), [NO_ENCRYPTION, NO_ENCRYPTION]), /on cp1 cannot read yet/);
  });

  it('must read what any master writes', () => {
    assert.match(conflict(secrets('b'), [secrets('b', 'a'), secrets('a', 'b')]), /key "a", with which .* cp2 writes/);
  });

  it('keep the key that writes while a master is away', () => {
    assert.equal(conflict(secrets('a', 'b'), [secrets('a')], ['cp3']), undefined);
    assert.match(conflict(secrets('b', 'a'), [secrets('a', 'b')], ['cp3']), /which cp3 may lack/);
  });

  it('repair masters that differ already', () => {
    assert.equal(conflict(secrets('b', 'a'), [secrets('a'), secrets('b', 'a'), secrets('a')]), undefined);
  });
});
