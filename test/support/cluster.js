// A cluster on lab hosts, as a test sees it.
import assert from 'node:assert/strict';
import { setTimeout as sleep } from 'node:timers/promises';
import { labSsh, Project } from './project.js';

export const CLUSTER_TEST_MS = 10 * 60_000;
export const IMAGE = 'registry.k8s.io/e2e-test-images/busybox:lab';

/** A node's name is not its host's, so that nothing works by that accident. */
export class Cluster extends Project {
  /** `masters` and `workers` map node names to lab hosts' numbers, and `absent` lists names. */
  constructor(lab, layout) {
    super(lab);
    this.describe({ name: 'lab', roles: ['kubernetes'], workers: {}, ...layout });
  }

  /** Rewrites the inventory. `vars` add to the earlier ones, and one that is undefined goes. */
  describe(changes) {
    this.layout = { ...this.layout, ...changes, vars: { ...this.layout?.vars, ...changes.vars } };
    const { masters, workers, hostVars = {}, absent = [], masterRoles, ...top } = this.layout;
    const group = (nodes) => ({
      hosts: Object.fromEntries(
        Object.entries(nodes).map(([name, i]) => [
          name,
          { address: this.lab.address(i), vars: hostVars[name], state: absent.includes(name) ? 'absent' : undefined },
        ]),
      ),
    });
    const groups = { masters: { ...group(masters), roles: masterRoles }, workers: group(workers) };
    return this.write({ 'inventory.yml': { ...top, ssh: labSsh(this.lab), groups } });
  }

  /** Runs `test` with the inventory changed, and puts it back. */
  async withInventory(changes, test) {
    const { layout } = this;
    try {
      return await test(this.describe(changes));
    } finally {
      this.layout = undefined;
      this.describe(layout);
    }
  }

  /** Runs `reset`, `backup` or `restore`, and asserts its exit status. */
  async command(name, args = [], status = 0) {
    const result = await this.run([name, 'inventory.yml', '--json', ...args]);
    assert.equal(result.status, status, `${name} exited with ${result.status}\n${result.story}`);
    return result;
  }

  get hosts() {
    return Object.values({ ...this.layout.masters, ...this.layout.workers });
  }

  /** The hosts of the masters that are not absent. */
  get masters() {
    const { masters, absent = [] } = this.layout;
    return Object.keys(masters).flatMap((name) => (absent.includes(name) ? [] : masters[name]));
  }

  kubectl(args, { input, on = this.masters[0] } = {}) {
    return this.lab.sh(on, `kubectl --kubeconfig /etc/kubernetes/admin.conf ${args}`, { input });
  }

  async items(args, options) {
    return JSON.parse(await this.kubectl(`get ${args} -o json`, options)).items;
  }

  /** `name version Ready` for each node. */
  async nodes(options) {
    return (await this.items('nodes', options)).map(({ metadata, status }) => {
      const ready = status.conditions.find(({ type }) => type === 'Ready').status === 'True';
      return `${metadata.name} ${status.nodeInfo.kubeletVersion} ${ready ? 'Ready' : 'NotReady'}`;
    });
  }

  /** Asks the etcd member on host `on`, by a path of its JSON gateway. */
  async etcd(on, path, request = {}) {
    const tls = '--cacert ca.crt --cert healthcheck-client.crt --key healthcheck-client.key';
    const curl = `cd /etc/kubernetes/pki/etcd; curl -sSf -m 20 ${tls} -d @- https://127.0.0.1:2379/v3/${path}`;
    return JSON.parse(await this.lab.sh(on, curl, { input: JSON.stringify(request) }));
  }

  tokens() {
    return this.items('secrets -n kube-system --field-selector type=bootstrap.kubernetes.io/token');
  }

  /** Tells one start of each service and container from the next, by `host unit` or pod. */
  async processes() {
    const units = ['kubelet', 'containerd', 'kprov-api-proxy'];
    const services = this.hosts.flatMap((i) =>
      units.map(async (unit) => [
        `h${i} ${unit}`,
        await this.lab.sh(i, `systemctl show --value -p InvocationID ${unit}`),
      ]),
    );
    const staying = (await this.items('pods -A')).filter(({ metadata }) => !metadata.deletionTimestamp);
    const pods = staying.map(({ metadata, status }) => [
      metadata.name,
      status.containerStatuses?.map(({ containerID }) => containerID).join(),
    ]);
    return Object.fromEntries([...(await Promise.all(services)), ...pods]);
  }

  async restartedSince(before) {
    const after = await this.processes();
    return Object.keys(before).filter((name) => after[name] !== before[name]);
  }

  /** A pod on the node `from` fetches a page from a Service, by name, whose pod is on the node `to`. */
  async assertServiceWorks(from, to) {
    const name = `web-${Math.random().toString(36).slice(2, 8)}`;
    const pod = (podName, node, script) => ({
      apiVersion: 'v1',
      kind: 'Pod',
      metadata: { name: podName, labels: { app: podName } },
      spec: {
        nodeSelector: { 'kubernetes.io/hostname': node },
        tolerations: [{ key: 'node-role.kubernetes.io/control-plane' }],
        restartPolicy: 'Never',
        terminationGracePeriodSeconds: 0,
        containers: [{ name: 'main', image: IMAGE, command: ['sh', '-c', script] }],
      },
    });
    const items = [
      pod(name, to, `mkdir /www; echo served on ${to} >/www/index.html; httpd -f -p 8080 -h /www`),
      {
        apiVersion: 'v1',
        kind: 'Service',
        metadata: { name },
        spec: { selector: { app: name }, ports: [{ port: 80, targetPort: 8080 }] },
      },
      pod(`${name}-client`, from, `for i in $(seq 90); do curl -sf -m 2 http://${name} && exit; sleep 1; done; exit 1`),
    ];
    const input = JSON.stringify({ apiVersion: 'v1', kind: 'List', items });
    await this.kubectl('apply -f -', { input });
    await this.kubectl(`wait --for=jsonpath={.status.phase}=Succeeded pod/${name}-client --timeout=120s`);
    assert.equal(await this.kubectl(`logs ${name}-client`), `served on ${to}`);
    await this.kubectl('delete -f -', { input });
  }

  /** No plan may find a change. A system pod can start at any moment, so one that only waits for it is made again. */
  async assertSettled() {
    const deadline = Date.now() + 60_000;
    for (;;) {
      const { summary, story } = await this.plan({ status: 0 });
      assert.equal(summary.changed, 0, story);
      if (summary.unknown === 0) return;
      assert.ok(story.includes('would wait for') && Date.now() < deadline, story);
    }
  }
}

export async function eventually(what, holds, seconds = 120) {
  const deadline = Date.now() + seconds * 1000;
  while (!(await holds())) {
    assert.ok(Date.now() < deadline, `gave up waiting for ${what}`);
    await sleep(200);
  }
}
