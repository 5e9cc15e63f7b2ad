// How the role keeps its repositories' keys valid, on one kind of host.
import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { MINORS } from '../../src/kubernetes/model/versions.ts';
import { useLab } from '../lab/hooks.js';
import { expiredKey, expiryOf, keyUntil, serveKeys, setFaults } from './mirror.js';
import { roleProject } from './project.js';
import { rolePart } from './role-part.js';

const FUTURE_MINOR = `1.${Number(MINORS.at(-1).split('.')[1]) + 2}`;
const fixture = (name) => readFileSync(new URL(`../unit/modules/fixtures/${name}.asc`, import.meta.url), 'utf8');
const OTHER_KEY = fixture('never-expires');
const EXPIRED = /^the signing key [\dA-F]{40} of https:\/\/(\S+) expired on \d{4}-\d\d-\d\d$/;

const inYears = (years) => new Date(Date.now() + years * 365 * 86_400_000);

const APT = {
  file: '/etc/apt/keyrings/kubernetes.asc',
  plant: 'cat >/etc/apt/keyrings/kubernetes.asc',
  uninstall: 'dpkg --purge cri-tools acl',
  tool: 'acl',
  forget: 'rm -f /etc/apt/keyrings/kubernetes* /etc/apt/sources.list.d/kubernetes*',
  dockerKey: 'https://download.docker.com/linux/debian/gpg',
};

const ERASE_KEY = `rpm -q gpg-pubkey --qf '%{NAME}-%{VERSION} %{SUMMARY}\\n' | sed -n '/ \\(gpg(\\)\\?\\(lab\\|other\\)/s/ .*//p' | xargs -r rpm -e`;
const DNF = {
  file: '/etc/pki/rpm-gpg/RPM-GPG-KEY-kubernetes',
  plant: `${ERASE_KEY}; cat >/tmp/key; rpm --import /tmp/key`,
  uninstall: 'rpm -e cri-tools; true',
  tool: 'tar',
  forget: `rm -f /etc/pki/rpm-gpg/*kubernetes* /etc/yum.repos.d/kubernetes*; ${ERASE_KEY}`,
  dockerKey: 'https://download.docker.com/linux/rhel/gpg',
};

const MANAGERS = {
  debian13: APT,
  debian12: APT,
  rocky9: DNF,
  fedora: { ...DNF, dockerKey: 'https://download.docker.com/linux/fedora/gpg' },
};

export function describeRepositoryKeys(kind) {
  const manager = MANAGERS[kind];
  describe(`the role's repository keys on ${kind}`, function () {
    this.timeout(120_000);
    const lab = useLab({ hosts: [kind] });
    let expired, oneYear, twoYears;

    /** Adds the repositories, and installs a package that the key must verify. */
    function role({ docker = false, ...vars } = {}) {
      const cluster = { minor: '1.34', nodes: { h1: { containerd: { adds_repository: docker } } } };
      const tasks = [{ import_tasks: 'repositories.yml' }, { package: { name: 'cri-tools' } }];
      return rolePart(lab, 'keys.yml', { cluster, vars }).write({
        'roles/test/tasks/keys.yml': tasks,
        'roles/test/tasks/tools.yml': [{ package: { name: manager.tool } }],
      });
    }
    const installed = () => lab.sh(1, `cat ${manager.file}`);
    const assertLastsAs = async (key) => assert.equal(expiryOf(lab, await installed()), expiryOf(lab, key));
    const plant = (key) => lab.sh(1, manager.plant, { input: key });

    before(async () => {
      // On dnf this imports the lab's key, which also signs the distribution's packages. Each test removes it first.
      await roleProject(lab, [{ package: { name: manager.tool } }]).apply();
      expired = expiredKey(lab);
      [oneYear, twoYears] = [1, 2].map((years) => keyUntil(lab, inYears(years)));
    });
    beforeEach(async () => {
      await serveKeys(lab, { 1.32: expired, 1.33: expired, 1.34: expired, [FUTURE_MINOR]: expired });
      await lab.sh(1, `${manager.uninstall}; ${manager.forget}`);
    });

    it("takes the copy that lasts longest, also from a minor that kprov's table lacks, and then asks only once", async () => {
      await serveKeys(lab, { 1.33: oneYear, [FUTURE_MINOR]: twoYears });
      await role().apply();
      await assertLastsAs(twoYears);
      const requests = setFaults(lab);
      assert.deepEqual((await role().apply()).changes, []);
      assert.equal(requests().length, 1);
    });

    it('accepts a repository that was signed before the key was extended', async () => {
      const justNow = new Date(Date.now() - 1000);
      await serveKeys(lab, { 1.33: keyUntil(lab, inYears(1), justNow), 1.34: keyUntil(lab, justNow) });
      await role().apply();
    });

    it('renews a key that has expired on the host, though a tool must be installed first', async () => {
      await serveKeys(lab, { 1.33: oneYear });
      await role().apply();
      await plant(expired);
      await lab.sh(1, manager.uninstall);
      await role().apply();
      await assertLastsAs(oneYear);
    });

    it('keeps a key that was fixed by hand', async () => {
      await serveKeys(lab, { 1.34: oneYear });
      await plant(twoYears);
      await role().apply();
      await assertLastsAs(twoYears);
      await serveKeys(lab, { 1.34: expired });
      assert.deepEqual((await role().apply()).changes, []);
    });

    it('takes no other key from another minor, and names the repository and the variable', async () => {
      await serveKeys(lab, { 1.33: OTHER_KEY });
      const { failure } = await role().apply({ status: 1 });
      assert.match(EXPIRED.exec(failure.message)?.[1] ?? failure.message, /^pkgs.k8s.io\/core:\/stable:\/v1.34\//);
      assert.match(failure.hint, /^set kubernetes_repository_key_url /);
      await lab.sh(1, `! test -e ${manager.file}`);

      await lab.publish('https://files.lab.test/key', oneYear);
      await role({ kubernetes_repository_key_url: 'https://files.lab.test/key' }).apply();
    });

    it('names the variable when the key did not sign the repository', async () => {
      await serveKeys(lab, { 1.34: OTHER_KEY });
      const { failure } = await role().apply({ status: 1 });
      assert.match(failure.hint, /^set kubernetes_repository_key_url /);
    });

    it("names Docker's repository and its variable", async () => {
      await serveKeys(lab, { 1.34: oneYear });
      await lab.publish(manager.dockerKey, fixture('expired'));
      const { failure } = await role({ docker: true }).apply({ status: 1 });
      assert.match(EXPIRED.exec(failure.message)?.[1] ?? failure.message, /^download.docker.com\/linux\//);
      assert.match(failure.hint, /^set kubernetes_docker_repository_key_url /);

      await lab.publish('https://files.lab.test/key', oneYear);
      await role({ docker: true, kubernetes_docker_repository_key_url: 'https://files.lab.test/key' }).apply();
    });
  });
}
