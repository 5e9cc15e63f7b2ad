import assert from 'node:assert/strict';
import { KUBERNETES_DEFAULTS } from '../../../scripts/role-defaults.js';
import { PrefixScanner } from '../../../src/kubernetes/backup/format.ts';
import { plannedEncryptionConfig, unreadableIn } from '../../../src/kubernetes/backup/restore-keys.ts';
import { parseEncryption } from '../../../src/kubernetes/control-plane/encryption/config.ts';

const key = (name, secret = name) => ({ aescbc: { keys: [{ name, secret: btoa(secret) }] } });
const IDENTITY = { identity: {} };
const configOf = (providers) => JSON.stringify({ resources: [{ resources: ['secrets'], providers }] });

describe("a backup's encryption keys", () => {
  it('are found in the snapshot wherever its chunks end', () => {
    const data = Buffer.from(`${'\0'.repeat(150)}k8s:enc:aescbc:v1:one:${'x'.repeat(150)}k8s:enc:kms:v2:vault:\xff`);
    for (let cut = 0; cut < data.length; cut++) {
      const scanner = new PrefixScanner();
      for (const chunk of [data.subarray(0, cut), data.subarray(cut)]) scanner.add(chunk);
      assert.deepEqual(scanner.end(), ['k8s:enc:aescbc:v1:one:', 'k8s:enc:kms:v2:vault:']);
    }
  });

  /** The backup's providers, those after the restore, and what is then missing. Only "one" has encrypted anything. */
  const cases = {
    'a new key is put first': [[key('one')], [key('two'), key('one')]],
    'a key that nothing uses is dropped': [[key('one'), key('unused')], [key('one')]],
    'the key is replaced': [[key('one')], [key('two')], /need the aescbc key "one"/],
    'its name gets another secret': [[key('one')], [key('one', 'other')], /need the aescbc key "one"/],
    'identity is dropped': [[key('one'), IDENTITY], [key('one')], /need the provider identity/],
    'a backup in plain text meets only a key': [undefined, [key('one')], /need the provider identity/],
    'the flag is dropped': [[key('one')], undefined, /would have no encryption-provider-config/],
  };
  for (const [change, [before, after, problem]] of Object.entries(cases)) {
    it(`are ${problem ? 'lost' : 'kept'} if ${change}`, () => {
      const keys = { config: before ? parseEncryption(configOf(before)) : [], prefixes: ['k8s:enc:aescbc:v1:one:'] };
      assert.match(unreadableIn(keys, after && '/keys', after && Buffer.from(configOf(after))) ?? '', problem ?? /^$/);
    });
  }

  it('are looked for on the host, behind the mounts', () => {
    const planned = (path) =>
      plannedEncryptionConfig({
        ...KUBERNETES_DEFAULTS,
        kubernetes_apiserver_extra_args: { 'encryption-provider-config': path },
        kubernetes_apiserver_extra_volumes: [{ name: 'keys', hostPath: '/srv/keys', mountPath: '/keys' }],
      });
    assert.equal(planned('/keys/config.yml'), '/srv/keys/config.yml');
    assert.equal(planned('/etc/kubernetes/pki/config.yml'), '/etc/kubernetes/pki/config.yml');
  });
});
