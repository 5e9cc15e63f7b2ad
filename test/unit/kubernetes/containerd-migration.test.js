import assert from 'node:assert/strict';
import { parseConfig } from '../../../src/kubernetes/clients/containerd-config.ts';
import { lostSettings, migrateConfig } from '../../../src/kubernetes/runtime/config-migration.ts';
import { containerdConfig } from '../../../src/kubernetes/runtime/config.ts';

const CRI = 'plugins."io.containerd.grpc.v1.cri"';
const IMAGES = 'plugins."io.containerd.cri.v1.images"';
const RUNTIME = 'plugins."io.containerd.cri.v1.runtime"';

const VERSION_2 = parseConfig(`version = 2
  root = "/data/containerd"
  plugins."io.containerd.monitor.v1.cgroups".no_prometheus = true
  [${CRI}]
  sandbox_image = "r/pause:1"
  max_concurrent_downloads = 9
  max_container_log_line_size = 99
  stream_server_port = "10010"
  cni.bin_dir = "/usr/lib/cni"
  registry.configs."r.example".auth.username = "me"
  containerd.snapshotter = "native"
  containerd.runtimes.kata = { runtime_type = "io.containerd.kata.v2", sandbox_mode = "shim", snapshotter = "devmapper" }`);

const VERSION_3 = parseConfig(`version = 3
  root = "/data/containerd"
  plugins."io.containerd.monitor.task.v1.cgroups".no_prometheus = true
  ${CRI}.stream_server_port = "10010"
  [${IMAGES}]
  pinned_images.sandbox = "r/pause:1"
  max_concurrent_downloads = 9
  snapshotter = "native"
  registry.configs."r.example".auth.username = "me"
  [${RUNTIME}]
  max_container_log_line_size = 99
  cni.bin_dirs = ["/usr/lib/cni"]
  containerd.runtimes.kata = { runtime_type = "io.containerd.kata.v2", sandboxer = "shim", snapshotter = "devmapper" }`);

describe("migrating containerd's config", () => {
  it('moves every setting up, and down again', () => {
    assert.deepEqual(migrateConfig(VERSION_2, '2.1.9'), VERSION_3);
    assert.deepEqual(migrateConfig(VERSION_3, '1.7.24'), VERSION_2);
    assert.deepEqual(lostSettings(VERSION_3, '1.7.24', '2.3.0'), []);
    assert.deepEqual(lostSettings(VERSION_2, '2.3.0', '1.7.24'), []);
  });

  it('leaves a config that fits as it is', () => {
    assert.deepEqual(migrateConfig(VERSION_2, '1.7.28'), VERSION_2);
    assert.deepEqual(migrateConfig(VERSION_3, '2.3.0'), VERSION_3);
  });

  it('gives 2.0 one CNI folder, and version 4 only to 2.3 and later', () => {
    const { cni } = migrateConfig(VERSION_3, '2.0.4').plugins['io.containerd.cri.v1.runtime'];
    assert.deepEqual(cni, { bin_dir: '/usr/lib/cni' });
    const versions = ['1.7.24', '2.2.1', '2.3.0'].map((version) => migrateConfig({ version: 4 }, version).version);
    assert.deepEqual(versions, [2, 3, 4]);
  });

  it("applies the user's settings and removals, whichever version they were written for", () => {
    const overrides = { plugins: { 'io.containerd.grpc.v1.cri': { enable_cdi: true, registry: { configs: null } } } };
    const { plugins } = containerdConfig('2.1.9', 'r/pause:1', { inherited: VERSION_3, overrides });
    assert.equal(plugins['io.containerd.cri.v1.runtime'].enable_cdi, true);
    assert.deepEqual(plugins['io.containerd.cri.v1.images'].registry, { config_path: '/etc/containerd/certs.d' });
  });

  it("keeps an adopted node's version for as long as its containerd reads it", () => {
    const layoutOf = (version, containerd) =>
      containerdConfig(containerd, 'r/pause:1', { inherited: { version } }).version;
    assert.deepEqual([layoutOf(4, '2.3.0'), layoutOf(4, '2.2.1'), layoutOf(3, '1.7.24')], [4, 3, 2]);
  });

  const losses = [
    ['1.7.24', '2.0.4', `${CRI}.containerd.no_pivot`, 'true'],
    ['1.7.24', '2.1.9', `${CRI}.registry.configs."r.example".tls`, '{ insecure_skip_verify = true }'],
    ['1.7.24', '2.1.9', `${CRI}.containerd.runtimes.old.runtime_type = "io.containerd.runc.v1"`],
    ['2.3.0', '2.4.0', `${IMAGES}.registry.configs`, '{ "r.example" = { auth = { password = "hunter2" } } }'],
    ['2.1.9', '2.0.4', `${RUNTIME}.cni.bin_dirs`, '["/a", "/b"]'],
    ['2.1.9', '1.7.24', `${IMAGES}.pinned_images`, '{ other = "r/other:1" }'],
    ['2.3.0', '2.2.1', 'plugins."io.containerd.server.v1.metrics"', '{ address = "127.0.0.1:1338" }'],
  ];
  for (const [from, to, name, value] of losses) {
    it(`from ${from} to ${to} would lose ${name}`, () => {
      const config = migrateConfig(parseConfig(value ? `${name} = ${value}` : name), to);
      assert.deepEqual(lostSettings(config, from, to), [name]);
      assert.deepEqual(lostSettings(config, to, to), []);
    });
  }
});
