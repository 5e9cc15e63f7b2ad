import assert from 'node:assert/strict';
import { parseConfig } from '../../src/kubernetes/clients/containerd-config.ts';
import { lostSettings, migrateConfig } from '../../src/kubernetes/runtime/config-migration.ts';
import { formatConfig } from '../../src/kubernetes/runtime/config.ts';
import { releaseBrokenDeb, releaseBrokenRpm } from './broken-containerd.js';
import { Cluster } from './cluster.js';
import { stopBeforeKubeadm } from './environment.js';

const CRI = 'io.containerd.grpc.v1.cri';
const CONFIG = '/etc/containerd/config.toml';

/** Each installs a package that cannot stay beside containerd.io. */
const ENGINE_DEB = String.raw`mkdir -p /tmp/engine/DEBIAN; cd /tmp
  printf 'Package: engine\nVersion: 1\nArchitecture: all\nDepends: runc (>= 1)\nMaintainer: test\nDescription: test\n' >engine/DEBIAN/control
  dpkg-deb -b engine && dpkg -i engine.deb`;
const ENGINE_RPM = String.raw`cd /tmp
  printf 'Name: engine\nVersion: 1\nRelease: 1\nSummary: test\nLicense: MIT\nBuildArch: noarch\nConflicts: containerd.io\n%%description\n%%files\n' >spec
  rpmbuild --quiet -bb --define '_rpmdir /tmp' spec && rpm -i --nosignature noarch/engine-*.rpm`;

/** Tests that take the lab's first host, in no cluster, from the distribution's containerd to Docker's and back. */
export function itMovesBetweenSources(lab, { rpm = false } = {}) {
  let cluster, original;

  const packages = rpm
    ? "rpm -qa --qf '%{NAME} %{EVR}\\n' containerd containerd.io runc; grep ^exclude /etc/dnf/dnf.conf | tr =, '\\n' | grep containerd"
    : "dpkg-query -W -f '${db:Status-Abbrev}${Package} ${Version}\\n' | grep -E '^.i (containerd|runc)'";
  const state = () =>
    lab.sh(1, `${packages}; cat ${CONFIG}; systemctl is-active containerd; systemctl is-enabled containerd`);
  const started = () => lab.sh(1, 'systemctl show -p InvocationID containerd');
  const wanting = (source, version) =>
    cluster.describe({ vars: { kubernetes_containerd_source: source, kubernetes_containerd_version: version } });

  /** Applies. Adopted nodes mostly have the old version's defaults as their config, so the new one must take those too. */
  async function move(source, lost = []) {
    const version = async () => /\d+\.\d+\.\d+/.exec(await lab.sh(1, 'containerd --version'))[0];
    const [from, defaults] = [await version(), parseConfig(await lab.sh(1, 'containerd config default'))];
    const result = await wanting(source).apply();
    const to = await version();
    const migrated = migrateConfig(defaults, to);
    assert.deepEqual(lostSettings(migrated, from, to), lost);
    await lab.sh(1, 'cat >/tmp/config; containerd --config /tmp/config config dump', { input: formatConfig(migrated) });
    return result;
  }

  before("install the distribution's", async () => {
    const vars = {
      kubernetes_version: '1.34.3',
      kubernetes_api_endpoint: lab.address(1),
      kubernetes_pod_network: { cni: 'bridge' },
      kubernetes_firewall: 'disabled',
      kubernetes_containerd_config: { plugins: { [CRI]: { max_concurrent_downloads: 9 } } },
    };
    cluster = stopBeforeKubeadm(new Cluster(lab, { masters: { cp1: 1 }, vars }));
    cluster.write({ 'roles/kubernetes/tasks/images.yml': [] });
    await wanting('distribution').apply();
    original = await state();
  });

  it("moves to Docker's, which reads the user's setting", async () => {
    const { changes } = await move('docker');
    assert.match(changes.join('\n'), /^replace containerd \S+ with the newest containerd.io$/m);
    // What dpkg remembers of the old package must not disable the new one.
    if (!rpm) await lab.sh(1, 'dpkg --purge containerd');
    assert.match(await state(), rpm ? /^containerd.io 2\S+\ncontainerd.io\n#/ : /^hi containerd.io 2\S+\n#/);
    assert.match(await state(), /^version = 3$[^]*\nactive\nenabled$/m);
    assert.match(await lab.sh(1, 'containerd config dump'), /cri.v1.images'\][^[]*max_concurrent_downloads = 9/);
    await cluster.assertSettled();
    await (rpm ? releaseBrokenRpm(lab, 1, '2.2.90') : releaseBrokenDeb(lab, 1, '2.2.90', 'containerd'));
  });

  it('moves back, and leaves nothing behind', async () => {
    // Debian's build of 2.1 looks in two folders by default, which 1.7 cannot.
    await move('distribution', rpm ? [] : ['plugins."io.containerd.cri.v1.runtime".cni.bin_dirs']);
    assert.equal(await state(), original);
    const folders = '/etc/apt/sources.list.d /etc/yum.repos.d /var/lib/kprov/kubernetes';
    assert.doesNotMatch((await lab.exec(1, `ls ${folders}`)).stdout, /containerd/);
  });

  it('refuses to remove another package', async () => {
    const before = await started();
    await lab.sh(1, rpm ? ENGINE_RPM : ENGINE_DEB);
    const { failure } = await wanting('docker', '2.1').apply({ status: 1 });
    await lab.sh(1, rpm ? 'rpm -e engine' : 'dpkg -r engine');
    assert.equal(failure.message, 'installing containerd.io=2.1.* would remove engine');
    assert.equal(await started(), before);
  });

  if (rpm) {
    it('refuses to begin without the old package', async () => {
      await lab.sh(1, "sed -i '/^\\[/a excludepkgs=containerd' /etc/yum.repos.d/*.repo");
      const { failure } = await wanting('docker', '2.1').apply({ status: 1 });
      await lab.sh(1, "sed -i '/^excludepkgs=containerd$/d' /etc/yum.repos.d/*.repo");
      assert.match(failure.message, /^no repository offers the installed containerd \S+, which a rollback would need/);
    });
  } else {
    it('refuses to lose a setting, before any change', async () => {
      await lab.sh(1, `printf 'version = 2\\nplugins."${CRI}".enable_cdi = true\\n' >/etc/containerd/own-gpu.toml`);
      const config = { imports: ['own-*.toml'], plugins: { [CRI]: { containerd: { no_pivot: true } } } };
      const { failure, changes } = await wanting('docker', '2.1').withInventory(
        { vars: { kubernetes_containerd_config: config } },
        () => cluster.apply({ status: 1 }),
      );
      assert.deepEqual(failure.message.split('\n- '), [
        'refusing to move cp1 to containerd 2.1:',
        `it lacks plugins."${CRI}".containerd.no_pivot`,
        'the imported file own-gpu.toml is not in its layout',
      ]);
      assert.deepEqual(changes, []);
    });
  }

  it(`rolls back one that does not start${rpm ? '' : ', to a version that no repository has'}`, async () => {
    if (!rpm) {
      await lab.sh(
        1,
        "apt-get clean; sed -i '/^Package: containerd$/,/^$/s/^Version: .*/&+gone/' /var/lib/dpkg/status",
      );
      original = await state();
    }
    const { failure } = await wanting('docker', '2.2.90').apply({ status: 1 });
    assert.match(failure.message, /^the update to containerd.io 2.2.90 failed: .*; containerd \S+ is back$/);
    assert.match(failure.detail, /containerd: built for another machine/);
    assert.equal(await state(), original);
  });

  it('rolls back after a power cut between the packages', async () => {
    const remove = rpm ? 'rpm -e --nodeps containerd' : 'dpkg -r containerd runc';
    await lab.sh(
      1,
      `printf installing >/var/lib/kprov/kubernetes/containerd-update-v1/stage; ${remove}; rm -f ${CONFIG}`,
    );
    await lab.start(1);
    const { changes } = await wanting('distribution').apply();
    assert.match(changes[0], /^roll back to containerd /);
    assert.equal(await state(), original);
  });
}
