import assert from 'node:assert/strict';
import { readFileSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { useLab } from '../lab/hooks.js';
import { doctor, patient, stateOf, unpacked } from '../support/doctor.js';

describe('doctor on hosts without a cluster', function () {
  this.timeout(60_000);
  const lab = useLab({ hosts: 2 });
  const layout = { masters: { cp: 1 }, workers: { w: 2 } };

  it('finds nothing on bare hosts, and leaves them as they were', async () => {
    const states = () => Promise.all([stateOf(lab, 1), stateOf(lab, 2)]);
    const before = await states();
    const { status, stdout, stderr } = await patient(lab, layout).run(['doctor', 'inventory.yml']);
    assert.match(stdout + stderr, /^Doctor: all is well \(2 hosts, no cluster on them; [\d.]+ s\)\n$/);
    assert.equal(status, 0);
    assert.deepEqual(await states(), before);
  });

  it('names a fault of both hosts once, a writer and a host that refuses, and honours limits and skipped checks', async () => {
    const spoil = `cp /etc/hosts /tmp/hosts; echo '10.9.9.9 localhost' >/etc/hosts`;
    await Promise.all([1, 2].map((i) => lab.sh(i, spoil)));
    await lab.sh(
      1,
      `mkdir -p /run/kprov; printf 'ann@laptop' >/run/kprov/lock
      systemd-run --unit writer sh -c 'exec 9>>/run/kprov/lock; flock 9; exec sleep 999'
      while flock -n /run/kprov/lock true; do sleep 0.05; done`,
    );
    try {
      const project = patient(lab, { ...layout, workers: { w: 2, shut: 2 } });
      const inventory = readFileSync(join(project.folder, 'inventory.yml'), 'utf8');
      project.write({ 'inventory.yml': inventory.replace(/shut: (.*)/, 'shut: { address: $1, ssh: { port: 2 } }') });
      const { status, named, summary, events, story } = await doctor(project);
      assert.deepEqual(named, ['host-unreachable shut', 'localhost-name cp,w'], story);
      assert.deepEqual([status, summary.ok, summary.failed, summary.unreachable, summary.faults], [1, 0, 2, 1, 2]);
      assert.match(events[0].message, /^ann@laptop is changing these hosts/);
      const skipped = await doctor(project, '--limit', 'w', '-e', 'kubernetes_skip_checks=[localhost-name]');
      assert.deepEqual([skipped.status, skipped.named, skipped.summary.ok], [0, [], 1], skipped.story);
    } finally {
      await Promise.all([1, 2].map((i) => lab.sh(i, 'cat /tmp/hosts >/etc/hosts; systemctl stop writer; true')));
    }
  });

  it('writes a private bundle of a half-built host without its secrets, and never over a file', async () => {
    await lab.sh(
      2,
      `mkdir -p /etc/kubernetes/manifests /etc/containerd /etc/systemd/system /var/log/pods/kube-system_a_${'u'.repeat(120)}/c
      printf 'clusters:\\n- cluster:\\n    server: https://10.213.0.11:6443\\nusers:\\n- user: { token: HUSH1 }\\n' >/etc/kubernetes/bootstrap-kubelet.conf
      echo '{ kind: Pod, spec: { containers: [{ image: kept-image, env: [{ name: DSN, value: HUSH2 }] }] } }' >/etc/kubernetes/manifests/a.yaml
      printf '[plugins.cri.registry.configs.r.auth]\\npassword = "HUSH3-and-more"\\n' >/etc/containerd/config.toml
      printf '[Service]\\nEnvironment="HTTP_PROXY=http://u:HUSH4@proxy:3128" "OTHER=HUSH5 x"\\nExecStart=/bin/true\\n' >/etc/systemd/system/containerd.service
      echo 'kept-line: tried HUSH3-and-more, HUSH6-of-the-inventory and hush77.0123456789abcdef' >$(echo /var/log/pods/*/c)/0.log`,
    );
    const project = patient(lab, layout).write({ secret: 'HUSH6-of-the-inventory' });
    const result = await doctor(project, '--bundle', 'help.tar.gz', '-e', 'password=!file secret');
    assert.match(result.stdout, /"join-unfinished"/);
    assert.equal(statSync(join(project.folder, 'help.tar.gz')).mode & 0o777, 0o600);
    const files = unpacked(project, 'help.tar.gz');
    assert.equal(JSON.parse(files['index.json']).format, 1);
    assert.match(files[`hosts/w/pods/kube-system_a_${'u'.repeat(120)}/c/0.log`], /^kept-line/);
    assert.match(files['hosts/w/files/etc/kubernetes/manifests/a.yaml'], /kept-image/);
    assert.match(files['hosts/w/units.txt'], /u:\*+@proxy:3128/);
    assert.deepEqual(
      Object.values(files)
        .join('\n')
        .match(/.*hush.*/gi),
      null,
    );
    const again = await doctor(project, '--bundle', 'help.tar.gz');
    assert.deepEqual([again.status, again.events[0].message], [3, 'help.tar.gz already exists']);
  });
});
