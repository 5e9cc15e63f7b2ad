import assert from 'node:assert/strict';
import { readdirSync } from 'node:fs';
import { essentialsOf, parseConfig } from '../../../src/kubernetes/clients/containerd-config.ts';
import { applyVerdict, parseManifest } from '../../../src/kubernetes/clients/server-side-apply.ts';
import { parseFlags } from '../../../src/kubernetes/model/flags.ts';
import { awaitedOfPod, hasReportedSince } from '../../../src/kubernetes/model/readiness.ts';
import { parseRecord } from '../../../src/kubernetes/model/record.ts';
import { configureFlannel } from '../../../src/kubernetes/network/manifests.ts';
import { containerdConfig, formatConfig } from '../../../src/kubernetes/runtime/config.ts';
import { Project, ROOT } from '../../support/project.js';

describe('flags', () => {
  const spelt = (flags) => parseFlags(flags, 'args').map(({ name, value }) => `${name}=${value}`);

  it('are the same from a map and from a command line', () => {
    const expected = ['a=x y', 'b=true', 'c=-1', 'd=1', 'd=2'];
    assert.deepEqual(spelt({ d: [1, 2], '--a': 'x y', c: -1, b: true }), expected);
    assert.deepEqual(spelt(`--d=1 -d 2\n--b --c -1 --a='x y'`), expected);
  });

  it('refuse what is no flag', () => {
    assert.throws(() => spelt('max-pods=1'), { message: 'args: "max-pods=1" is not a flag' });
    assert.throws(() => spelt({ a: 'x\ny' }), { message: 'args: the value of a must be one line' });
  });
});

describe("containerd's config", () => {
  const plugins = (version, overrides = {}) =>
    parseConfig(formatConfig(containerdConfig(version, 'r/pause:1', { overrides }))).plugins;

  it('puts each setting where that version reads it', () => {
    const [old, first, later] = ['1.7.24', '2.0.4', '2.3.0'].map((version) => plugins(version));
    assert.equal(old['io.containerd.grpc.v1.cri'].sandbox_image, 'r/pause:1');
    assert.equal(first['io.containerd.cri.v1.images'].pinned_images.sandbox, 'r/pause:1');
    assert.deepEqual(first['io.containerd.cri.v1.runtime'].cni, { bin_dir: '/opt/cni/bin' });
    assert.deepEqual(later['io.containerd.cri.v1.runtime'].cni, { bin_dirs: ['/opt/cni/bin'] });
  });

  it('syncs what is pulled and imported, also on a node that came with that turned off', () => {
    const inherited = { version: 2, plugins: { 'io.containerd.grpc.v1.cri': { image_pull_with_sync_fs: false } } };
    const syncs = (version, sources) =>
      formatConfig(containerdConfig(version, 'r/pause:1', sources)).match(/\w*sync_fs(?= = true)/g);
    const both = ['image_pull_with_sync_fs', 'sync_fs'];
    assert.deepEqual([syncs('1.7.24'), syncs('2.3.0'), syncs('2.3.0', { inherited })], [both, both, both]);
    assert.equal(plugins('2.3.0')['io.containerd.cri.v1.images'].image_pull_with_sync_fs, true);
    // That setting would take pulls away from the transfer service, and so from its verifiers.
    assert.deepEqual(syncs('2.3.0', { hasVerifiers: true }), ['sync_fs']);
  });

  it('reads back what it wrote', () => {
    for (const version of ['1.7.24', '2.0.4', '2.3.0']) {
      const expected = { 'cgroup driver': 'systemd', 'pause image': 'r/pause:1', 'CNI folder': '/opt/cni/bin' };
      assert.deepEqual(essentialsOf(formatConfig(containerdConfig(version, 'r/pause:1'))), expected);
    }
  });

  it("merges the user's settings over its own, as text", () => {
    const cri = plugins('1.7.24', { plugins: { 'io.containerd.grpc.v1.cri': { cni: { conf_template: 'a"\n[b]' } } } })[
      'io.containerd.grpc.v1.cri'
    ];
    assert.deepEqual(cri.cni, { bin_dir: '/opt/cni/bin', conf_template: 'a"\n[b]' });
  });

  it("keeps an adopted node's layout, cgroup driver, CNI folder, mirrors and other settings", () => {
    const inherited = parseConfig(`version = 2
      [plugins."io.containerd.internal.v1.tracing"]
      sampling_ratio = 1.0
      [plugins."io.containerd.grpc.v1.cri"]
      cni.bin_dir = "/usr/lib/cni"
      registry.mirrors."docker.io".endpoint = ["https://mirror.example"]`);
    const config = containerdConfig('2.1.9', 'r/pause:1', { inherited });
    const text = formatConfig(config);
    assert.deepEqual(essentialsOf(text), {
      'cgroup driver': 'cgroupfs',
      'pause image': 'r/pause:1',
      'CNI folder': '/usr/lib/cni',
    });
    assert.match(text, /^version = 2$[^]*^sampling_ratio = 1\.0$[^]*mirror\.example/m);
    assert.doesNotMatch(text, /config_path/);
    assert.deepEqual(parseConfig(text), config);
  });
});

describe('flannel', () => {
  it("gets the pod range and the node's own address", () => {
    const [{ data }, { spec }] = configureFlannel(
      parseManifest(`
{ apiVersion: v1, kind: ConfigMap, metadata: { name: a }, data: { net-conf.json: '{"Network": "x", "Backend": {}}' } }
---
{ apiVersion: apps/v1, kind: DaemonSet, metadata: { name: b }, spec: { template: { spec: { containers: [{ name: kube-flannel, args: [--ip-masq] }] } } } }`),
      '10.9.0.0/16',
    );
    assert.deepEqual(JSON.parse(data['net-conf.json']), { Network: '10.9.0.0/16', Backend: {} });
    const [{ args, env }] = spec.template.spec.containers;
    assert.deepEqual(
      [args, env[0].valueFrom.fieldRef.fieldPath],
      [['--ip-masq', '--iface=$(NODE_IP)'], 'status.hostIP'],
    );
  });
});

describe('a system pod', () => {
  const now = Date.parse('2027-01-01T00:01:00Z');
  const awaited = (container) =>
    awaitedOfPod(
      { metadata: { name: 'p' }, status: { containerStatuses: [{ ready: true, restartCount: 0, ...container }] } },
      now,
    );
  const since = (time) => ({ running: { startedAt: `2027-01-01T${time}Z` } });

  it('is awaited while it crash-loops, also in the moments when it runs', () => {
    assert.equal(
      awaited({ state: { waiting: { reason: 'CrashLoopBackOff' } } }),
      'the pod p to start: CrashLoopBackOff',
    );
    assert.match(
      awaited({ state: since('00:00:57'), restartCount: 3 }),
      /^the pod p to stay up: it has restarted 3 times/,
    );
  });

  it('is fine when new, and when its restarts lie behind it', () => {
    assert.equal(awaited({ state: since('00:00:59') }), undefined);
    assert.equal(awaited({ state: since('00:00:30'), restartCount: 3 }), undefined);
  });
});

describe("a kubelet's report", () => {
  const [before, started, after] = ['00', '05', '09'].map((seconds) => `2027-01-01T00:00:${seconds}Z`);
  const reported = (lastHeartbeatTime, renewTime) =>
    hasReportedSince(
      Date.parse(started),
      { status: { conditions: [{ type: 'Ready', status: 'True', lastHeartbeatTime }] } },
      renewTime && { spec: { renewTime } },
    );

  it('is its lease, or its status while it has none', () =>
    assert.deepEqual([reported(before, after), reported(after, undefined)], [true, true]));

  it('is not what an earlier kubelet left', () =>
    assert.deepEqual([reported(before, before), reported(before, undefined), reported()], [false, false, false]));
});

describe('a live object', () => {
  const object = (data, resourceVersion) => ({ kind: 'ConfigMap', metadata: { name: 'a', resourceVersion }, data });
  const changes = (live, body) =>
    applyVerdict([{ object: body, label: 'ConfigMap a', path: '/a', live, trial: { status: 200, body } }]).changes;

  it("needs no change for the order of its keys, or for the server's own fields", () =>
    assert.deepEqual(changes(object({ x: '1', y: '2' }, '7'), object({ y: '2', x: '1' }, '8')), []));

  it('is updated when a value differs', () => {
    const [{ summary, diff }] = changes(object({ x: 'old' }), object({ x: 'new' }));
    assert.equal(summary, 'update ConfigMap a');
    assert.equal(diff.before.replace('x: old', 'x: new'), diff.after);
  });
});

describe("a node's record", () => {
  const FORMAT_1 =
    '{"format":1,"cluster":"prod","node":"w1","role":"worker","ip":"10.0.0.2","version":"1.34.3","ca":"sha256:ab","files":{"/a":"b"}}';

  it('opens in format 1', () => assert.deepEqual(parseRecord(FORMAT_1), JSON.parse(FORMAT_1)));

  it('is refused when newer or damaged', () => {
    assert.throws(() => parseRecord('{"format":3}'), /written by a newer kprov/);
    assert.throws(() => parseRecord(FORMAT_1.slice(0, 40)), /is damaged/);
  });
});

describe('inventories for the kubernetes role', () => {
  for (const name of readdirSync(`${ROOT}/inventories`)) {
    it(`${name} is valid`, async () => {
      const { status, stderr } = await new Project().run(['validate', `${ROOT}/inventories/${name}`]);
      assert.equal(status, 0, stderr);
    });
  }

  it('a typo gives file, line, column, a suggestion and exit 3', async () => {
    const inventory =
      'roles: [kubernetes]\nvars:\n  kubernetes_verison: 1.34.3\ngroups:\n  masters: { hosts: { cp1: cp1.invalid } }\n';
    const { status, stderr } = await new Project(undefined, { 'inventory.yml': inventory }).run([
      'validate',
      'inventory.yml',
    ]);
    assert.equal(status, 3);
    assert.match(stderr, /^inventory\.yml:3:3: error: .*"kubernetes_verison".*did you mean "kubernetes_version"\?/s);
  });
});
