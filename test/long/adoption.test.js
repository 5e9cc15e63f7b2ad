import assert from 'node:assert/strict';
import { execFile } from 'node:child_process';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { useLab } from '../lab/hooks.js';
import { Cluster, CLUSTER_TEST_MS, eventually, IMAGE } from '../support/cluster.js';
import { ROOT } from '../support/project.js';

describe('a cluster that plain kubeadm built', function () {
  this.timeout(CLUSTER_TEST_MS);
  const lab = useLab({ hosts: 3 });
  let cluster;

  const commandLine = async (host, program) => (await lab.exec(host, `ps -ww -o args= -C ${program}`)).stdout;

  before('build it by hand, and edit it', async function () {
    if (!lab.hasFlannel) this.skip();
    await promisify(execFile)(join(ROOT, 'test/bench/by-hand.sh'), ['1', '1'], {
      env: { ...process.env, KPROV_LAB_NAME: lab.name },
    });
    cluster = new Cluster(lab, { masters: { h1: 1 }, workers: { h2: 2 } });
    await cluster.kubectl(`create deployment work --image ${IMAGE} -- sleep 99999`);
    await lab.sh(
      1,
      `sed -i 's/^    - kube-scheduler$/&\\n    - --kube-api-qps=77/' /etc/kubernetes/manifests/kube-scheduler.yaml`,
    );
    await lab.sh(
      2,
      `echo KUBELET_EXTRA_ARGS=--max-pods=77 >/etc/default/kubelet; echo 'podPidsLimit: 7777' >>/var/lib/kubelet/config.yaml
      sed -i '1a oom_score = 7' /etc/containerd/config.toml`,
    );
    await eventually('the new scheduler', async () => /qps=77/.test(await commandLine(1, 'kube-scheduler')));
    await cluster.kubectl('rollout status deployment/work --timeout=120s');
  });

  it('is refused under other names or ranges', () =>
    cluster.withInventory({ workers: { w1: 2 }, vars: { kubernetes_service_cidr: '10.32.0.0/16' } }, async () => {
      const { failure } = await cluster.plan({ status: 1 });
      assert.match(
        failure.message,
        /set kubernetes_service_cidr to 10.96.0.0\/12.*w1 cannot be adopted: it is the node "h2"/s,
      );
    }));

  it('is planned, but not touched without consent', async () => {
    const plan = await cluster.plan({ status: 2 });
    assert.match(plan.stdout, /apply will ask before it goes on to adopt h1, h2/);
    assert.doesNotMatch(plan.changes.join(), /initialise|join|restart (etcd|kube-)/, plan.story);
    assert.match((await cluster.apply({ status: 1 })).stderr, /not confirmed: adopt/);
    assert.equal((await lab.exec(1, 'test -e /var/lib/kprov/kubernetes/node.json')).status, 1);
  });

  it('is adopted with its settings, its control plane and its workloads as they were', async () => {
    const before = await cluster.processes();
    const { story } = await cluster.apply({ args: ['--yes'] });
    assert.deepEqual(
      (await cluster.restartedSince(before)).filter((name) => /^(work|etcd|kube-(api|sched|contr))/.test(name)),
      [],
      story,
    );
    assert.match(await commandLine(2, 'kubelet'), /--max-pods=77/);
    assert.match(
      await lab.sh(2, 'cat /etc/containerd/config.toml /var/lib/kubelet/config.yaml'),
      /oom_score = 7.*podPidsLimit: 7777/s,
    );
    await cluster.assertSettled();
  });

  it('takes a new flag beside its own, and a new worker', async () => {
    await cluster.describe({ workers: { h2: 2, w3: 3 }, vars: { kubernetes_scheduler_extra_args: '--v=1' } }).apply();
    assert.match(await commandLine(1, 'kube-scheduler'), /^(?=.*--kube-api-qps=77)(?=.*--v=1)/);
    await cluster.assertServiceWorks('w3', 'h2');
    await cluster.assertSettled();
  });
});
