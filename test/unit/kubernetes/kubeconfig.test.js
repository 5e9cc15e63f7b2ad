import assert from 'node:assert/strict';
import { rootCertificates } from 'node:tls';
import { parse, stringify } from 'yaml';
import { adminKubeconfig, mergeKubeconfig } from '../../../src/kubernetes/pki/kubeconfig.ts';

/** Any two certificates will do as the CAs of two clusters. */
function configFor(ca, name, server = '10.0.0.1:6443') {
  const cluster = { 'certificate-authority-data': Buffer.from(rootCertificates[ca]).toString('base64') };
  return adminKubeconfig(
    stringify({ clusters: [{ cluster }], users: [{ user: { token: `${ca} ${server}` } }] }),
    name,
    server,
  );
}

describe('merging a kubeconfig', () => {
  const existing = `# mine\n${stringify(configFor(0, 'prod')).replace('user: prod-admin', 'user: prod-admin\n      namespace: shop')}`;

  it('adds another cluster, and leaves the comments and the current context', () => {
    const merged = mergeKubeconfig('config', existing, configFor(1, 'test'));
    assert.match(merged, /^# mine\n/);
    assert.deepEqual(
      [parse(merged).clusters.map(({ name }) => name), parse(merged)['current-context']],
      [['prod', 'test'], 'prod'],
    );
  });

  it("refreshes the same cluster's address and credentials, and keeps its namespace", () => {
    const { clusters, users, contexts } = parse(mergeKubeconfig('config', existing, configFor(0, 'prod', 'new:6443')));
    assert.deepEqual(
      [clusters[0].cluster.server, users[0].user.token, contexts[0].context.namespace],
      ['https://new:6443', '0 new:6443', 'shop'],
    );
  });

  it('never replaces the entry of another cluster with the same name', () => {
    assert.throws(() => mergeKubeconfig('config', existing, configFor(1, 'prod')), {
      message: 'config has an entry "prod" that belongs to another cluster',
    });
  });

  it('fills the empty file that kubectl writes', () => {
    const empty = 'apiVersion: v1\nkind: Config\nclusters: null\ncontexts: null\nusers: null\ncurrent-context: ""\n';
    assert.deepEqual(parse(mergeKubeconfig('config', empty, configFor(0, 'prod'))), configFor(0, 'prod'));
  });

  it('keeps entries with fields of any kind', () => {
    const users = [
      { name: 7, user: { exec: { args: null } } },
      { name: 'none', user: null },
    ];
    const clusters = [{ name: 'lab', cluster: { 'insecure-skip-tls-verify': true } }];
    const merged = parse(
      mergeKubeconfig('config', stringify({ kind: 'Config', users, clusters }), configFor(0, 'prod')),
    );
    assert.deepEqual([merged.users.slice(0, 2), merged.clusters.slice(0, 1)], [users, clusters]);
  });

  it('refuses sections that are not lists of entries', () => {
    const merge = (text) => () => mergeKubeconfig('config', `kind: Config\n${text}`, configFor(0, 'prod'));
    assert.throws(merge('users: { name: me }'), { message: 'config is not a kubeconfig' });
    assert.throws(merge('users: [me]'), { message: 'config is not valid: users.0 must be a map' });
  });

  it('refuses a file that is something else', () => {
    assert.throws(() => mergeKubeconfig('config', 'a: [', configFor(0, 'prod')), {
      message: 'config is not a kubeconfig',
    });
  });
});
