import assert from 'node:assert/strict';
import { storedObjects } from '../../src/kubernetes/clients/etcd-keys.ts';
import { useLab } from '../lab/hooks.js';
import { eventually } from '../support/cluster.js';

const IMAGE = 'registry.k8s.io/etcd:3.6.5-0';
const PKI = '/etc/kubernetes/pki/etcd';
const HEAD = 'k8s:enc:aescbc:v1:one:';

describe('the scan of etcd for the keys that its objects need', function () {
  this.timeout(120_000);
  const lab = useLab({ hosts: 1 });

  const post = (path, body) =>
    lab.exec(1, `curl -sSf --cacert ${PKI}/ca.crt -d @- https://127.0.0.1:2379${path}`, {
      input: JSON.stringify(body),
    });

  async function scan() {
    const query = async ({ text }) => lab.exec(1, text);
    const found = [];
    for await (const object of storedObjects({ name: 'h1', query }, '/registry')) found.push(object);
    return found;
  }

  it('fails while etcd does not answer', () => assert.rejects(scan(), /etcd on h1 does not answer/));

  it('reads all pages, and of a value only the start, if it is encrypted', async () => {
    await lab.sh(
      1,
      `set -e; apt-get update; apt-get install -y --no-install-recommends containerd curl openssl
      ctr images pull ${IMAGE}; mkdir -p ${PKI}; cd ${PKI}
      openssl req -x509 -newkey rsa:2048 -nodes -subj /CN=etcd -addext subjectAltName=IP:127.0.0.1 -out ca.crt -keyout healthcheck-client.key
      cp ca.crt healthcheck-client.crt
      ctr run -d --null-io --net-host --mount type=bind,src=${PKI},dst=/pki,options=rbind:ro ${IMAGE} etcd etcd --max-txn-ops 1000 \
        --cert-file /pki/ca.crt --key-file /pki/healthcheck-client.key \
        --listen-client-urls https://127.0.0.1:2379 --advertise-client-urls https://127.0.0.1:2379`,
    );
    const stored = [
      ...Array.from({ length: 600 }, (_, i) => [`/registry/configmaps/a/${i}`, 'k8s\0plain']),
      ['/registry/secrets/a/b', HEAD + 'x'.repeat(200_000)],
      ['/registry2/secrets/a/b', HEAD],
    ];
    const success = stored.map(([key, value]) => ({ requestPut: { key: btoa(key), value: btoa(value) } }));
    await eventually('etcd', async () => (await post('/v3/kv/txn', { success })).status === 0, 30);

    const found = await scan();
    assert.equal(new Set(found.map(({ path }) => path)).size, 601);
    const [secret, ...others] = found.filter(({ head }) => head);
    assert.deepEqual([secret.path, secret.resource, others], ['/registry/secrets/a/b', 'secrets', []]);
    assert.match(secret.head, new RegExp(`^${HEAD}x{1,300}$`));
  });
});
