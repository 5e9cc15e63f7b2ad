import assert from 'node:assert/strict';
import { readdirSync, readFileSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { parse } from 'yaml';
import { useLab } from '../lab/hooks.js';
import { Cluster, CLUSTER_TEST_MS } from '../support/cluster.js';
import { doctor } from '../support/doctor.js';

const TOKEN = /\b[a-z0-9]{6}\.[a-z0-9]{16}\b/;

describe('a master and two workers on 1.34.3', function () {
  this.timeout(CLUSTER_TEST_MS);
  const lab = useLab({ hosts: 4 });
  let cluster;

  before(() => {
    const network = lab.hasFlannel ? {} : { kubernetes_pod_network: { cni: 'bridge' } };
    cluster = new Cluster(lab, {
      masters: { cp1: 1 },
      workers: { w1: 2, w2: 3 },
      vars: { kubernetes_version: '1.34.3', ...network },
    });
  });

  const changedFiles = (since) =>
    Promise.all(
      cluster.hosts.map((i) => lab.sh(i, `find /etc /var/lib/kprov /var/lib/dpkg -newer ${since} 2>/dev/null; true`)),
    );
  const markTime = () => Promise.all(cluster.hosts.map((i) => lab.sh(i, 'touch /run/mark')));

  describe('building', () => {
    it('plans the init and the joins, and touches no host', async () => {
      await markTime();
      const { changes } = await cluster.plan({ status: 2 });
      assert.ok(changes.includes(`initialise the cluster lab with Kubernetes 1.34.3 on ${lab.address(1)}`));
      assert.ok(changes.includes(`join lab as a worker on ${lab.address(3)}`));
      assert.deepEqual(await changedFiles('/run/mark'), ['', '', '']);
    });

    it('ends with every node Ready, and no token in output, log or process list', async () => {
      const watch = 'while [ ! -e /run/done ]; do ps -eo args; sleep 0.5; done | sort -u';
      const watchers = [1, 2].map((i) => lab.sh(i, watch));
      const built = await cluster
        .apply({ args: ['-v'] })
        .finally(() => Promise.all([1, 2].map((i) => lab.sh(i, 'touch /run/done'))));
      assert.deepEqual(await cluster.nodes(), ['cp1 v1.34.3 Ready', 'w1 v1.34.3 Ready', 'w2 v1.34.3 Ready']);
      const [dns] = await cluster.items('deployments -n kube-system');
      assert.ok(dns.status.availableReplicas > 0);
      const { httpGet, periodSeconds, failureThreshold } = dns.spec.template.spec.containers[0].readinessProbe;
      assert.deepEqual([httpGet.path, periodSeconds, failureThreshold], ['/ready', 1, 30]);

      const processLists = (await Promise.all(watchers)).join('\n');
      assert.match(processLists, /^kubeadm join --config/m);
      const logs = join(cluster.folder, '.local/state/kprov/logs');
      const logged = readdirSync(logs).map((name) => readFileSync(join(logs, name), 'utf8'));
      for (const text of [built.stdout, built.stderr, processLists, ...logged]) assert.doesNotMatch(text, TOKEN);
      assert.deepEqual(await cluster.tokens(), []);
      assert.equal(
        await lab.sh(2, 'find /run/kprov /dev/shm /etc/kubernetes -name "discovery*" -o -name "bootstrap*"'),
        '',
      );
    });

    it("has pulled the first master's images first, and the add-ons' before a kubelet asked", async () => {
      const pulls = lab.downloads().filter((line) => line.includes(' registry.k8s.io/'));
      const isMasters = (line) => line.includes(` ${lab.address(1)} `);
      assert.equal(
        pulls.findLastIndex(isMasters) + 1,
        pulls.findIndex((line) => !isMasters(line)),
        pulls.join('\n'),
      );
      const events = await cluster.items('events -A --field-selector reason=Pulled');
      assert.ok(events.length > 0);
      for (const { message } of events) assert.match(message, /already present/);
    });

    it('lets a pod reach a Service on another node by name', () => cluster.assertServiceWorks('w1', 'w2'));

    it('gives doctor nothing to find', async () => assert.deepEqual((await doctor(cluster)).named, []));

    it('holds the packages', async () => {
      assert.equal(
        await lab.sh(2, 'apt-mark showhold | xargs'),
        'containerd cri-tools kubeadm kubectl kubelet kubernetes-cni',
      );
    });

    it('changes nothing the second time, restarts nothing and makes no token', async () => {
      const posts = () =>
        cluster.kubectl(`get --raw /metrics | grep '^apiserver_request_total.*resource="secrets".*verb="POST"'`);
      const [before, postsBefore] = [await cluster.processes(), await posts()];
      await markTime();
      assert.equal((await cluster.apply()).summary.changed, 0);
      await cluster.assertSettled();
      assert.deepEqual(await cluster.restartedSince(before), []);
      assert.equal(await posts(), postsBefore);
      assert.deepEqual(await changedFiles('/run/mark'), ['', '', '']);
    });
  });

  describe('repairing drift', () => {
    /** Plan and apply must both name exactly the `tasks`, and only what matches `restarts` may be started anew. */
    async function assertRepairs({ host, drift, tasks, shows, restarts = [], state, unknown }) {
      const healthy = await lab.sh(host, state);
      const before = await cluster.processes();
      await lab.sh(host, drift);
      const plan = await cluster.plan({ status: 2 });
      assert.match(plan.stdout, shows);
      if (unknown)
        assert.deepEqual(
          plan.withStatus('unknown').filter((task) => !unknown.test(task)),
          [],
        );
      const applied = await cluster.apply();
      assert.deepEqual(applied.withStatus('changed'), tasks);
      assert.deepEqual(
        plan.withStatus('changed').filter((task) => !tasks.includes(task)),
        [],
      );
      assert.equal(await lab.sh(host, state), healthy);
      const restarted = await cluster.restartedSince(before);
      assert.deepEqual(
        restarted.filter((name) => !restarts.some((pattern) => name.match(pattern))),
        [],
      );
      await cluster.assertSettled();
      return restarted;
    }

    it('a kubelet that is stopped and disabled', () =>
      assertRepairs({
        host: 2,
        drift: 'systemctl disable --now kubelet',
        shows: /enable kubelet.service.*start kubelet.service/,
        tasks: ['w1: Kubelet runs'],
        restarts: ['h2 kubelet'],
        state: 'systemctl is-active kubelet; systemctl is-enabled kubelet',
      }));

    for (const [file, task] of [
      ['/etc/default/kubelet', 'Kubelet args'],
      ['/var/lib/kubelet/kubeadm-flags.env', 'Kubelet flags from kubeadm'],
    ]) {
      it(`kubelet args edited by hand in ${file}`, () =>
        assertRepairs({
          host: 3,
          drift: `sed -i 's/ARGS="/&--max-pods=7 /' ${file}; systemctl restart kubelet`,
          shows: /-KUBELET_\w+=\\"--max-pods=7/,
          tasks: [`w2: ${task}`, 'w2: restart kubelet'],
          restarts: ['h3 kubelet'],
          state: 'ps -o args= -C kubelet',
        }));
    }

    it('a hold that was released', () =>
      assertRepairs({
        host: 1,
        drift: 'apt-mark unhold kubelet',
        shows: /hold kubelet/,
        tasks: ['cp1: Packages'],
        state: 'apt-mark showhold',
      }));

    it("containerd's config replaced", () =>
      assertRepairs({
        host: 2,
        drift: 'containerd config default >/etc/containerd/config.toml',
        shows: /\+SystemdCgroup = true/,
        tasks: ['w1: containerd config', 'w1: restart containerd'],
        restarts: ['h2 containerd'],
        state: 'cat /etc/containerd/config.toml',
      }));

    it('a containerd that runs with another config than its file has', () =>
      assertRepairs({
        host: 2,
        drift: `cd /etc/containerd; sed -i.good 's,/opt/cni/bin,/usr/lib/cni,' config.toml; systemctl restart containerd; mv config.toml.good config.toml; sleep 1`,
        shows: /restart containerd.service/,
        tasks: ['w1: containerd has loaded its config', 'w1: restart containerd'],
        restarts: ['h2 containerd'],
        state: 'cat /etc/containerd/config.toml',
      }));

    it('IP forwarding off', () =>
      assertRepairs({
        host: 3,
        drift: 'sysctl -w net.ipv4.ip_forward=0',
        shows: /set net.ipv4.ip_forward from 0 to 1/,
        tasks: ['w2: Kernel settings'],
        unknown: /proof|DNS works|The network works/,
        state: 'sysctl net.ipv4.ip_forward',
      }));

    it("the CNI's DaemonSet deleted", async function () {
      if (!lab.hasFlannel) this.skip();
      const kubectl = 'kubectl --kubeconfig /etc/kubernetes/admin.conf -n kube-flannel';
      await assertRepairs({
        host: 1,
        drift: `${kubectl} delete daemonset kube-flannel-ds`,
        shows: /create DaemonSet kube-flannel\/kube-flannel-ds/,
        tasks: ['cp1: Flannel'],
        restarts: [/^kube-flannel/],
        state: `${kubectl} get daemonset -o jsonpath={..spec}`,
      });
    });

    it('a worker wiped with kubeadm reset, which keeps its Node', async () => {
      await cluster.kubectl('label node w2 by-hand=kept');
      const ownPods = (await cluster.items('pods -A --field-selector spec.nodeName=w2')).map(
        ({ metadata }) => metadata.name,
      );
      const rejoin = [
        'Join token',
        'Node record',
        ...(lab.hasFlannel ? [] : ['Pod bridge']),
        'Revoke the join token',
        'kubeadm join',
      ];
      await assertRepairs({
        host: 3,
        drift: 'kubeadm reset --force',
        shows: /join lab as a worker/,
        tasks: rejoin.map((task) => `w2: ${task}`),
        restarts: ['h3 kubelet', ...ownPods],
        state: 'sha256sum /etc/kubernetes/pki/ca.crt',
      });
      assert.equal((await cluster.items('nodes -l by-hand=kept')).length, 1);
      assert.deepEqual(await cluster.tokens(), []);
      await cluster.assertServiceWorks('w2', 'w1');
    });
  });

  describe('changing the inventory', () => {
    it('rolls new kubelet args: the master, one worker, then the rest, each restarted once', async () => {
      const before = await cluster.processes();
      cluster.describe({
        vars: {
          kubernetes_kubelet_extra_args: { 'max-pods': 200, 'provider-id': `it's "a $b" \\c` },
          kubernetes_max_unavailable: 2,
        },
      });
      const { tasks } = await cluster.apply();
      const roll = tasks
        .filter(({ task }) => ['restart kubelet', 'The node is back'].includes(task))
        .map(({ host }) => host);
      assert.match(roll.join(' '), /^cp1 cp1 (w1 w1 w2 w2|w2 w2 w1 w1)$/);
      assert.deepEqual(await cluster.restartedSince(before), ['h1 kubelet', 'h2 kubelet', 'h3 kubelet']);
      const args = (await lab.sh(2, 'cat /proc/$(pidof kubelet)/cmdline')).split('\0');
      assert.ok(args.includes('--max-pods=200') && args.includes(`--provider-id=it's "a $b" \\c`), args.join('\n'));
    });

    it('stops a roll at the first kubelet that does not come back, shows its own words, and rolls it back', async () => {
      const before = await cluster.processes();
      const broken = { kubernetes_kubelet_extra_args: { 'no-such-flag': 1 } };
      await cluster.withInventory({ hostVars: { w1: broken, w2: broken } }, async () => {
        const { failure } = await cluster.apply({ status: 1 });
        assert.match(failure.message, /^the kubelet on w\d exits: .*unknown flag: --no-such-flag/);
        assert.match(failure.detail, /unknown flag: --no-such-flag/);
        assert.deepEqual(await cluster.restartedSince(before), [failure.host === 'w1' ? 'h2 kubelet' : 'h3 kubelet']);
      });
      await cluster.assertSettled();
    });

    it('sets labels and taints, and removes only its own', async () => {
      const w2 = async () => (await cluster.items('nodes -l kubernetes.io/hostname=w2'))[0];
      const vars = {
        kubernetes_node_labels: { 'node-role.kubernetes.io/gpu': '', zone: 1 },
        kubernetes_node_taints: ['gpu=yes:NoSchedule'],
      };
      await cluster.kubectl('taint node w2 by-hand:PreferNoSchedule');
      await cluster.withInventory({ hostVars: { w2: vars } }, () => cluster.apply());
      const { metadata, spec } = await w2();
      assert.deepEqual([metadata.labels['node-role.kubernetes.io/gpu'], metadata.labels.zone], ['', '1']);
      assert.deepEqual(
        spec.taints.map(({ key }) => key),
        ['by-hand', 'gpu'],
      );
      assert.deepEqual((await cluster.apply()).withStatus('changed'), ['w2: Labels and taints']);
      const after = await w2();
      assert.deepEqual([after.metadata.labels.zone, after.metadata.labels['by-hand']], [undefined, 'kept']);
      assert.deepEqual(
        after.spec.taints.map(({ key }) => key),
        ['by-hand'],
      );
    });

    const refusals = {
      'another name': [{ name: 'staging' }, 'cp1 belongs to the cluster "lab", but this inventory is "staging"'],
      'an earlier version': [
        { vars: { kubernetes_version: '1.33.4' } },
        'the cluster runs 1.34.3, and cannot go back to 1.33.4',
      ],
      'another service range': [
        { vars: { kubernetes_service_cidr: '10.32.0.0/16' } },
        'kubernetes_service_cidr changed from "10.96.0.0/12" to "10.32.0.0/16"',
      ],
      'other data for etcd': [
        { vars: { kubernetes_etcd_extra_args: '--data-dir=/srv' } },
        'data-dir changed in kubernetes_etcd_extra_args',
      ],
      'a bare host as the only master': [{ masters: { cp2: 4 } }, 'no master has the cluster that w1, w2 joined'],
    };
    for (const [what, [changes, reason]] of Object.entries(refusals)) {
      it(`refuses ${what} before any role runs, even with --yes`, async () => {
        cluster.write({ 'roles/first/tasks/main.yml': [{ copy: { dest: '/etc/touched', content: 'x' } }] });
        await cluster.withInventory({ ...changes, roles: ['first', 'kubernetes'] }, async () => {
          await markTime();
          const { failure, summary } = await cluster.apply({ status: 1, args: ['--yes'] });
          assert.ok(failure.message.includes(reason), failure.message);
          assert.equal(summary.changed, 0);
          assert.deepEqual(await changedFiles('/run/mark'), ['', '', '']);
        });
      });
    }

    it('names an unreachable worker, and converges the others', async () => {
      await lab.sh(2, 'sysctl -w net.ipv4.ip_forward=0');
      await cluster.withInventory({ workers: { w1: 2, w2: 3, gone: 9 } }, async () => {
        const result = await cluster.apply({ status: 1 });
        assert.deepEqual(
          [result.failure.host, result.failure.status, result.summary.failed],
          ['gone', 'unreachable', 0],
        );
        assert.deepEqual(result.withStatus('changed'), ['w1: Kernel settings']);
        assert.deepEqual(
          result.withStatus('blocked').filter((task) => !task.startsWith('gone')),
          [],
        );
      });
    });

    it("joins a new worker with --limit naming only it, at the live cluster's patch", async () => {
      await lab.sh(1, 'apt-mark unhold kubectl');
      const before = await cluster.processes();
      cluster.describe({ workers: { w1: 2, w2: 3, w3: 4 }, vars: { kubernetes_version: '1.34' } });
      const result = await cluster.apply({ args: ['--limit', 'w3'] });
      assert.deepEqual(
        result.withStatus('changed').filter((task) => !task.startsWith('w3')),
        [],
      );
      assert.ok((await cluster.nodes()).includes('w3 v1.34.3 Ready'));
      assert.deepEqual(await cluster.restartedSince(before), []);
      assert.deepEqual(await cluster.tokens(), []);
      assert.deepEqual((await cluster.apply()).withStatus('changed'), ['cp1: Packages']);
    });
  });

  describe('kprov status', () => {
    it('shows every host, and a Node that the inventory has lost', async () => {
      await cluster.kubectl('cordon w1');
      const { stdout, stderr, status } = await cluster.withInventory({ workers: { w1: 2, w2: 3, gone: 9 } }, () =>
        cluster.run(['status', 'inventory.yml']),
      );
      await cluster.kubectl('uncordon w1');
      const rows = stdout
        .trim()
        .split('\n')
        .map((line) => line.split(/ {2,}/));
      assert.deepEqual(
        rows.map((row) => row.slice(0, 3).join('|')),
        [
          'NODE|ROLE|STATUS',
          'cp1|master|Ready',
          'w1|worker|Ready, cordoned',
          'w2|worker|Ready',
          'gone|worker|not joined, unreachable',
          `w3|Ready, not in the inventory|${lab.address(4)}`,
        ],
      );
      assert.deepEqual(rows[1].slice(3, 5), [lab.address(1), '1.34.3']);
      const daysLeft = (Date.parse(rows[1][6]) - Date.now()) / 86_400_000;
      assert.ok(daysLeft > 363 && daysLeft <= 365, rows[1][6]);
      assert.deepEqual([status, stderr.split(':')[0]], [1, 'gone']);
    });
  });

  describe('kprov kubeconfig', () => {
    async function nodesThrough(path) {
      const kubectl = join(cluster.folder, 'kubectl');
      await lab.run('sh', ['-c', `cat >${kubectl}.b64; base64 -d ${kubectl}.b64 >${kubectl}; chmod +x ${kubectl}`], {
        input: await lab.sh(1, 'base64 /usr/bin/kubectl'),
      });
      const { stdout, stderr } = await lab.run(
        kubectl,
        ['--kubeconfig', path, '--context', 'lab', 'get', 'nodes', '-o', 'name'],
        { env: { HOME: cluster.folder } },
      );
      assert.match(stdout, /^node\/cp1\n/, stderr);
    }

    it('prints a config that works from the controller', async () => {
      cluster.write({ printed: (await cluster.run(['kubeconfig', 'inventory.yml'])).stdout });
      await nodesThrough(join(cluster.folder, 'printed'));
    });

    it("merges it into the user's file, privately, keeping what is there", async () => {
      const other = {
        apiVersion: 'v1',
        kind: 'Config',
        'current-context': 'other',
        contexts: [{ name: 'other', context: { cluster: 'other' } }],
      };
      const path = join(cluster.write({ '.kube/config': other }).folder, '.kube/config');
      for (let i = 0; i < 2; i++)
        assert.equal(
          (await cluster.run(['kubeconfig', 'inventory.yml', '--merge'], { env: { KUBECONFIG: '' } })).status,
          0,
        );
      const merged = parse(readFileSync(path, 'utf8'));
      assert.deepEqual(
        [merged['current-context'], merged.contexts.map(({ name }) => name)],
        ['other', ['other', 'lab']],
      );
      assert.equal(statSync(path).mode & 0o777, 0o600);
      await nodesThrough(path);
    });
  });
});
