import assert from 'node:assert/strict';
import { createHash } from 'node:crypto';
import { KUBERNETES_DEFAULTS } from '../../scripts/role-defaults.js';
import { chooseCniRelease } from '../../src/kubernetes/network/release.ts';
import { useLab } from '../lab/hooks.js';
import { Cluster, CLUSTER_TEST_MS } from '../support/cluster.js';
import { StandInMasters } from '../support/floating-ip.js';
import { assertConverges } from '../support/project.js';
import { rolePart } from '../support/role-part.js';

const KUBECTL = 'kubectl --kubeconfig /etc/kubernetes/admin.conf -n kube-system';
const CIDR = '10.50.0.0/16';

/** Shows the values that it is given. Like the real chart, it has keys without a value and a Secret that is random. */
const STAND_IN_CHART = `
apiVersion: v1
kind: ConfigMap
metadata:
  name: cilium-config
  annotations:
data:
  range: {{ join " " .Values.ipam.operator.clusterPoolIPv4PodCIDRList | quote }}
  summary: "{{ .Chart.Version }} operators={{ .Values.operator.replicas }} debug={{ .Values.debug }}"
---
{ apiVersion: v1, kind: Secret, metadata: { name: cilium-ca }, data: { key: {{ randAlpha 9 | b64enc | quote }} } }
`;

// The lab has neither network's images, so these tests end where the API server has taken the objects.
describe('pod networks on a real API server', function () {
  this.timeout(CLUSTER_TEST_MS);
  const lab = useLab({ hosts: 1 });
  let cluster;

  before(async () => {
    const vars = { kubernetes_pod_network: { cni: 'none', cidr: CIDR }, kubernetes_floating_ip: lab.address(200) };
    cluster = new Cluster(lab, { masters: { h1: 1 }, vars });
    await cluster.apply();
  });

  function network(cni, vars) {
    const refusals = [];
    const cni_release = chooseCniRelease(cni, { ...KUBERNETES_DEFAULTS, ...vars }, undefined, refusals);
    assert.deepEqual(refusals, []);
    return rolePart(lab, 'cni.yml', {
      cluster: { cni, cni_release },
      vars: { ...vars, kubernetes_pod_network: { cni, cidr: CIDR } },
    });
  }

  it('gives a kubeconfig for the floating address', async () => {
    const { stdout } = await cluster.run(['kubeconfig', 'inventory.yml']);
    assert.ok(stdout.includes(`server: https://${lab.address(200)}:6443`));
    const ask = 'cat >/root/config && kubectl --kubeconfig /root/config get --raw /readyz';
    assert.equal(await lab.sh(1, ask, { input: stdout }), 'ok');
  });

  it("applies Calico's real manifest with the pod range and VXLAN, and repairs an edit", async () => {
    const env = (name) => `{.spec.template.spec.containers[0].env[?(@.name=="${name}")].value}`;
    const shown = ['CALICO_IPV4POOL_CIDR', 'CALICO_IPV4POOL_VXLAN', 'IP_AUTODETECTION_METHOD'].map(env).join(' ');
    await assertConverges(network('calico'), {
      state: `${KUBECTL} get daemonset calico-node -o jsonpath='${shown} {..readinessProbe.exec.command[*]} '
        ${KUBECTL} get configmap calico-config -o jsonpath={.data.calico_backend}`,
      expected: `${CIDR} Always kubernetes-internal-ip /bin/calico-node -felix-ready vxlan`,
      drift: `${KUBECTL} set env daemonset/calico-node -c calico-node IP_AUTODETECTION_METHOD=first-found
        ${KUBECTL} delete configmap calico-config`,
    });
  });

  it('refuses a manifest with another digest', async () => {
    const { failure } = await network('calico', { kubernetes_calico_sha256: 'a'.repeat(64) }).apply({ status: 1 });
    assert.equal(failure.task, "Calico's manifest");
    assert.match(failure.detail, /a{64}/);
  });

  describe('Cilium, with a stand-in for its chart', () => {
    const state = `${KUBECTL} get configmap cilium-config -o jsonpath='{.data.range} {.data.summary}'`;
    let helm;

    async function chart(version) {
      const script = `set -e; cd "$(mktemp -d)"; mkdir -p cilium/templates; cat >cilium/templates/all.yaml
        echo '{ apiVersion: v2, name: cilium, version: ${version} }' >cilium/Chart.yaml
        echo 'debug: false' >cilium/values.yaml; tar -cz cilium | base64 -w 0`;
      const archive = Buffer.from(await lab.sh(1, script, { input: STAND_IN_CHART }), 'base64');
      const url = `https://files.lab.test/cilium-${version}.tgz`;
      await lab.publish(url, archive);
      const sha256 = createHash('sha256').update(archive).digest('hex');
      return {
        ...helm,
        kubernetes_cilium_version: version,
        kubernetes_cilium_url: url,
        kubernetes_cilium_sha256: sha256,
      };
    }

    before(async () => {
      const sum = await lab.sh(
        1,
        `set -e; mkdir -p /opt/www/linux-amd64; cd /opt/www; curl -sfo linux-amd64/helm https://files.lab.test/helm
        chmod +x linux-amd64/helm; tar -c linux-amd64 | gzip -1 >helm.tar.gz; sha256sum helm.tar.gz
        systemd-run --quiet python3 -m http.server --bind 127.0.0.1 --directory /opt/www 8000`,
      );
      helm = { kubernetes_helm_url: 'http://127.0.0.1:8000/helm.tar.gz', kubernetes_helm_sha256: sum.slice(0, 64) };
    });

    it('installs it with the pod range, and repairs an edit', async () =>
      assertConverges(network('cilium', await chart('1.20.2')), {
        state,
        expected: `${CIDR} 1.20.2 operators=1 debug=false`,
        drift: `${KUBECTL} patch configmap cilium-config -p '{"data":{"range":"10.0.0.0/8"}}'`,
      }));

    it("moves to another version, with the user's values", async () => {
      const kubernetes_cilium_values = { debug: true, operator: { replicas: 3 } };
      await network('cilium', { ...(await chart('1.20.3')), kubernetes_cilium_values }).apply();
      assert.equal(await lab.sh(1, state), `${CIDR} 1.20.3 operators=3 debug=true`);
    });
  });
});

describe('the floating address as its masters and settings change', function () {
  this.timeout(CLUSTER_TEST_MS);
  const lab = useLab({ hosts: 2 });
  let masters, first, second;

  before(async () => {
    masters = await new StandInMasters(lab, 2).start();
    [first, second] = [lab.address(200), lab.address(201)];
  });

  it('stays on its master when another joins under --limit', async () => {
    const vars = { kubernetes_floating_ip: first };
    await masters.project(vars, { count: 1 }).apply();
    await masters.project(vars, { joining: true }).apply({ args: ['--limit', 'h2'] });
    assert.deepEqual(await masters.holders(first), [1]);
  });

  it('leaves a master that loses power, and does not return to it', async () => {
    await lab.stop(1);
    await masters.heldBy(first, [2], [2]);
    await lab.start(1);
    await masters.start([1]);
    assert.equal((await masters.project({ kubernetes_floating_ip: first }).apply()).summary.changed, 0);
    assert.deepEqual(await masters.holders(first), [2]);
  });

  it('changes to another address', async () => {
    await masters.project({ kubernetes_floating_ip: second }).apply();
    assert.deepEqual(await masters.holders(first), []);
    assert.equal((await masters.holders(second)).length, 1);
  });

  it('forgets a master that is gone, and takes a router id', async () => {
    await lab.stop(2);
    await masters
      .project({ kubernetes_floating_ip: second, kubernetes_floating_ip_router_id: 7 }, { count: 1 })
      .apply();
    assert.deepEqual(await masters.holders(second, [1]), [1]);
    const loaded = await lab.sh(1, 'cat /run/kprov-floating-ip/loaded.conf');
    assert.match(loaded, /virtual_router_id 7\n/);
    assert.ok(!loaded.includes(lab.address(2)));
  });
});
