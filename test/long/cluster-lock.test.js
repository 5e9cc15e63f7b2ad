import assert from 'node:assert/strict';
import { useLab } from '../lab/hooks.js';
import { labSsh, roleProject } from '../support/project.js';
import { printed } from '../support/scenes.js';

const TLS = '/etc/kubernetes/pki/etcd';
const IMAGE = 'registry.k8s.io/etcd:3.6.5-0';
const APPLY = ['apply', 'inventory.yml', '--json'];

describe("the cluster's lock, on two hosts that run only etcd", function () {
  this.timeout(120_000);
  const lab = useLab({ hosts: 2 });

  /** An inventory that lists only master `i`. */
  const through = (i, tasks) =>
    roleProject(lab, tasks, {
      files: {
        'inventory.yml': {
          ssh: labSsh(lab),
          roles: ['test'],
          groups: { masters: { hosts: { [`cp${i}`]: lab.address(i) } } },
        },
        'roles/test/meta/main.yml': { observe: 'observe.yml', copy_of: 'kubernetes' },
        'roles/test/tasks/observe.yml': [{ kubernetes_lock: null, check_mode: false, changed_when: false }],
      },
    });

  before(async () => {
    const [one, two] = [lab.address(1), lab.address(2)];
    const pem = await lab.sh(
      1,
      `openssl req -x509 -newkey ed25519 -nodes -keyout - -subj /CN=etcd -addext subjectAltName=IP:127.0.0.1,IP:${one},IP:${two}`,
    );
    const start = (
      i,
    ) => `set -e; mkdir -p ${TLS} /t; cd ${TLS}; tee ca.crt healthcheck-client.crt >healthcheck-client.key
      apt-get update -qq; apt-get install -qqy containerd curl; systemctl start containerd
      ctr images pull ${IMAGE}
      ctr run -d --net-host --mount type=bind,src=${TLS},dst=/tls,options=rbind:ro ${IMAGE} etcd etcd \
        --name cp${i} --data-dir /data --cert-file /tls/ca.crt --key-file /tls/healthcheck-client.key \
        --listen-client-urls https://0.0.0.0:2379 --advertise-client-urls https://${lab.address(i)}:2379 \
        --listen-peer-urls http://0.0.0.0:2380 --initial-advertise-peer-urls http://${lab.address(i)}:2380 \
        --initial-cluster cp1=http://${one}:2380,cp2=http://${two}:2380
      curl -sSf -m 5 --retry 15 --retry-delay 1 --retry-all-errors --cacert ca.crt https://127.0.0.1:2379/health`;
    await Promise.all([1, 2].map((i) => lab.sh(i, start(i), { input: `${pem}\n` })));
  });

  it('is held by a run and then by the command that it left, and lapses after that', async () => {
    const first = through(1, '- { name: hold, shell: "until test -e /t/go; do sleep 0.1; done" }').start(APPLY);
    await printed(first, /"task":"hold"/);
    const second = through(2, '- command: touch /t/second');
    const assertRefused = async () => {
      const { failure } = await second.apply({ status: 1 });
      assert.match(failure.message, new RegExp(`holds the cluster's lock: .*pid ${first.pid},.* through cp1`));
    };
    await assertRefused();
    await second.plan({ status: 0 });
    first.kill('SIGKILL');
    await assertRefused();
    await lab.sh(2, 'test ! -e /t/second');
    await lab.sh(1, 'touch /t/go; flock /run/kprov/lock sleep 3');
    assert.match((await second.apply()).stdout, /waiting to see whether .* is still at work/);
  });

  it('passes at once to the next run through the same master', async () => {
    assert.doesNotMatch((await through(2, '- debug: {}').apply()).stdout, /waiting/);
  });

  it('does not stand in the way of a repair when the quorum is lost', async () => {
    await lab.sh(2, 'ctr tasks delete --force etcd');
    await through(1, '- command: touch /t/repaired').apply();
  });
});
