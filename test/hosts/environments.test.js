import assert from 'node:assert/strict';
import { useLab } from '../lab/hooks.js';
import { Cluster } from '../support/cluster.js';
import { CUT_OFF, LOGIN, MIRROR, PROXY, startGateways, stopBeforeKubeadm } from '../support/environment.js';

const CERTS = '/etc/containerd/certs.d';

describe('nodes with containerd 1.7 and 2.x that reach only a proxy and a private mirror', function () {
  this.timeout(180_000);
  const lab = useLab({ hosts: 2 });
  const proxy = { url: PROXY, ...LOGIN };
  let gateways, cluster;

  const onBoth = (script) => Promise.all([1, 2].map((i) => lab.sh(i, script)));
  const dropPause = () =>
    onBoth(`ctr -n k8s.io images rm $(ctr -n k8s.io images ls | awk '
      { name[NR] = $1; digest[NR] = $3 } /pause/ { pause = $3 } END { for (i in name) if (digest[i] == pause) print name[i] }')`);
  const assertDiscreet = ({ stdout, stderr }) => assert.doesNotMatch(stdout + stderr, /hunter2/);
  const mirroredBy = (url, only) => ({
    'registry.k8s.io': { mirrors: [url], mirrors_only: only },
    [MIRROR]: { ca: gateways.caFile, ...LOGIN },
  });

  before(async () => {
    gateways = await startGateways(lab);
    await onBoth(CUT_OFF);
    const vars = {
      kubernetes_version: '1.34.3',
      kubernetes_http_proxy: proxy,
      kubernetes_api_endpoint: lab.address(1),
    };
    const hostVars = { w1: { kubernetes_containerd_source: 'docker' } };
    cluster = stopBeforeKubeadm(new Cluster(lab, { masters: { cp1: 1 }, workers: { w1: 2 }, vars, hostVars }));
  });

  it('writes no proxy that is dead or refuses the login', async () => {
    const hostVars = {
      cp1: { kubernetes_http_proxy: { password: 'wrong' } },
      w1: { kubernetes_http_proxy: { url: `${PROXY}0` } },
    };
    const { tasks } = await cluster.withInventory({ hostVars }, () => cluster.apply({ status: 1 }));
    assert.deepEqual(tasks.flatMap(({ status, message }) => (status === 'failed' ? message : [])).sort(), [
      `the proxy ${PROXY} wants another username or password`,
      `the proxy ${PROXY}0 cannot be reached`,
    ]);
    await onBoth('test ! -e /etc/kprov/proxy.env');
  });

  it('fetches keys, packages and images through the proxy', async () => {
    assertDiscreet(await cluster.plan({ status: 2 }));
    assertDiscreet(await cluster.apply());
    // The add-ons' images are pulled in the background, which this role does not stay for.
    await onBoth('while pidof curl; do sleep 0.1; done');
    const requests = gateways.requests();
    const secure = ['pkgs.k8s.io', 'download.docker.com', 'registry.k8s.io', 'ghcr.io'].map((host) => `${host}:443`);
    for (const host of ['debian.lab.test', ...secure]) assert.ok(requests.includes(`proxy ${host}\n`), host);
    assert.match((await onBoth('containerd --version')).join('\n'), / v?1\.7\..*\n.* v?2\./);
    assert.match(
      await lab.sh(1, 'grep ^no_proxy /etc/kprov/proxy.env'),
      /,10.244.0.0\/16,10.96.0.0\/12,.*,10.213.0.12'$/,
    );
  });

  it("pulls from a mirror with its own CA and a login, and keeps the passwords root's", async () => {
    await dropPause();
    const vars = { kubernetes_registries: mirroredBy(`https://${MIRROR}`, true) };
    assertDiscreet(await cluster.describe({ vars }).apply());
    const requests = gateways.requests();
    assert.ok(requests.match(/^mirror \/v2\/pause\/manifests\/3/gm).length >= 2, requests);
    assert.doesNotMatch(requests, /proxy registry/);
    for (const holders of await onBoth("grep -rl hunter2 /etc /var/lib/kprov | sort | xargs stat -c '%a %n'"))
      assert.equal(holders, '600 /etc/containerd/config.toml\n600 /etc/containerd/proxy.env\n600 /etc/kprov/proxy.env');
    assert.doesNotMatch((await onBoth('systemctl show containerd; journalctl -u containerd')).join(), /hunter2/);
    await cluster.assertSettled();
  });

  it('moves to a mirror that hands out tokens, without a restart', async () => {
    await dropPause();
    const vars = { kubernetes_registries: mirroredBy(`https://${MIRROR}/v2/tokens`, false) };
    const { changes } = await cluster.describe({ vars }).apply();
    assert.doesNotMatch(changes.join(), /restart/);
    assert.ok(gateways.requests().match(/^mirror \/v2\/tokens\/pause\/manifests\/3/gm).length >= 2);
  });

  it('removes what is no longer wanted, and leaves the files of others', async () => {
    await onBoth(
      `nft delete table ip wall; mkdir ${CERTS}/own.example; echo '[host]' >${CERTS}/own.example/hosts.toml`,
    );
    cluster.describe({ vars: { kubernetes_registries: undefined, kubernetes_http_proxy: undefined } });
    assertDiscreet(await cluster.apply());
    const remains = `find ${CERTS} -mindepth 1; grep -rl hunter2 /etc; grep -ai _proxy /proc/$(pidof containerd)/environ; true`;
    for (const left of await onBoth(remains))
      assert.equal(left, `${CERTS}/own.example\n${CERTS}/own.example/hosts.toml`);

    const vars = { kubernetes_registries: { 'own.example': { plain_http: true } } };
    const { failure } = await cluster.describe({ vars }).apply({ status: 1 });
    assert.equal(failure.message, `kprov did not write ${CERTS}/own.example/hosts.toml, and will not replace it`);
  });
});
