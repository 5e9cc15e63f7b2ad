import assert from 'node:assert/strict';
import { useLab } from '../lab/hooks.js';
import { Cluster, CLUSTER_TEST_MS, eventually } from '../support/cluster.js';
import { doctor } from '../support/doctor.js';
import { assertDiagnosed, provoke } from '../support/faults.js';
import { StandInMasters } from '../support/floating-ip.js';
import { firewall, INSTALL_NFT, withFault, write } from '../support/host-faults.js';
import { roleProject } from '../support/project.js';

const NOT_READY = 'node.kubernetes.io/not-ready';

describe('a master on a bridge network', function () {
  this.timeout(CLUSTER_TEST_MS);
  const lab = useLab({ hosts: 1 });
  let cluster;

  before(() => {
    const vars = { kubernetes_version: '1.34.3', kubernetes_pod_network: { cni: 'bridge' } };
    cluster = new Cluster(lab, { masters: { cp1: 1 }, vars });
  });

  it('is told why it gets no pod range', async () => {
    const fault = {
      vars: { kubernetes_controller_manager_extra_args: { 'allocate-node-cidrs': false } },
      id: 'pod-range-mismatch',
      message: /^kube-controller-manager gives cp1 no pod range/,
      detail: /--allocate-node-cidrs=false/,
    };
    await assertDiagnosed(cluster, fault, (await provoke(cluster, fault)).result);
  });

  it('has doctor follow CoreDNS past the not-ready taint, which comes back, to the missing CNI file', async () => {
    await cluster.kubectl(`taint node cp1 ${NOT_READY}:NoSchedule-`);
    await eventually('the taint', async () => (await cluster.kubectl('get node cp1 -o yaml')).includes(NOT_READY));
    let result;
    await eventually('CoreDNS to be overdue', async () => (result = await doctor(cluster)).stdout.includes('coredns'));
    const faults = result.findings.filter(({ severity }) => severity === 'fault');
    assert.deepEqual(
      faults.map(({ id }) => id),
      ['cni-absent'],
      result.story,
    );
    assert.match(faults[0].consequences.map(({ id }) => id).join(), /node-silent.*pod-not-ready/);
  });

  it('is told of a broken etcd by the waits of a drain and of a removal', async () => {
    const tasks = [
      {
        shell:
          'sed -i "s/^    - etcd$/&\\n    - --nonsense/" /etc/kubernetes/manifests/etcd.yaml; kill -9 $(pidof etcd kube-apiserver)',
      },
      { etcd_remove_member: { node: 'gone' }, ignore_errors: true },
      { kubernetes_node_status: {} },
    ];
    cluster
      .describe({ roles: ['kubernetes', 'break'] })
      .write({ 'roles/break/tasks/main.yml': tasks, 'roles/break/meta/main.yml': { copy_of: 'kubernetes' } });
    const { tasks: events, story } = await cluster.apply({ status: 1 });
    assert.deepEqual(
      events.filter(({ status }) => status === 'failed').map(({ message }) => message),
      Array(2).fill('etcd on cp1 exits: flag provided but not defined: -nonsense [component-flag]'),
      story,
    );
  });
});

describe('waits that need no cluster', function () {
  this.timeout(CLUSTER_TEST_MS);
  const lab = useLab({ hosts: 2 });
  let project;

  before(async () => {
    project = (await new StandInMasters(lab, 2).start()).project({ kubernetes_floating_ip: lab.address(200) });
  });

  it('name masters that do not hear each other', async () => {
    await Promise.all([1, 2].map((i) => lab.sh(i, INSTALL_NFT)));
    await project.apply();
    const deaf = firewall('ip protocol 112 drop');
    const { failure } = await withFault(lab, [1, 2], deaf, async () => {
      await Promise.all(
        [1, 2].map((i) => lab.sh(i, `until ip address | grep -qF ${lab.address(200)}; do sleep 0.2; done`)),
      );
      return project.apply({ status: 1 });
    });
    assert.match(failure.message, /^h\d, h\d each hold \S+, so they do not hear each other \[floating-ip-split\]$/);
    assert.match(failure.hint, /VRRP/);
  });

  it('name a keepalived that keeps exiting', async () => {
    const exiting = write('/usr/sbin/keepalived', '#!/bin/sh\nsleep 2; echo no such interface; exit 1');
    await lab.sh(
      2,
      `mv /usr/sbin/keepalived /root; ${exiting}\nchmod +x /usr/sbin/keepalived; systemctl restart kprov-floating-ip`,
    );
    const { failure } = await project.apply({ status: 1 });
    assert.equal(failure.message, 'keepalived on h2 does not stay up [floating-ip-down]');
    assert.match(failure.detail, /no such interface/);
  });

  it('name a containerd that runs and does not answer', async () => {
    await lab.sh(
      1,
      'apt-get -qqy --no-install-recommends install containerd >/dev/null; systemctl start containerd; kill -STOP $(pidof containerd)',
    );
    const files = { 'roles/test/meta/main.yml': { copy_of: 'kubernetes' } };
    const { failure } = await roleProject(lab, [{ containerd_verify: {}, timeout: 20 }], { files }).apply({
      status: 1,
    });
    assert.match(failure.message, /^the container runtime on h1 does not answer: .*\[runtime-down\]$/);
  });
});
