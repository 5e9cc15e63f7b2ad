import assert from 'node:assert/strict';
import { useLab } from '../lab/hooks.js';
import { assertConverges, roleProject } from '../support/project.js';

/** `release NAME VERSION [FIELD]` adds a package to the repository in /srv/repo, with whatever is in /tmp/pkg. */
const RELEASE = String.raw`set -e
release() {
  mkdir -p /srv/repo /tmp/pkg/DEBIAN /tmp/pkg/etc
  printf 'Package: %s\nVersion: %s\nArchitecture: all\nMaintainer: test\nDescription: test\n%b' "$1" "$2" "$3" >/tmp/control
  cp /tmp/control /tmp/pkg/DEBIAN/control
  echo "$2" >"/tmp/pkg/etc/$1.conf"; echo "/etc/$1.conf" >/tmp/pkg/DEBIAN/conffiles
  deb=/srv/repo/$1-$2.deb
  dpkg-deb -Znone -b /tmp/pkg "$deb" >/dev/null; rm -r /tmp/pkg
  { cat /tmp/control; printf 'Filename: %s\nSize: %s\nSHA256: %.64s\n\n' "./$1-$2.deb" $(stat -c %s "$deb") "$(sha256sum "$deb")"; } >>/srv/repo/Packages
}`;

const FIXTURES = String.raw`${RELEASE}
for version in 1.0.0-1 1.0.1-1 1.0.1-2 2.0.0-10; do release tool $version; done
release extra 1; release library 1 'Provides: virtual-thing\n'
release suite 1 'Depends: library\nRecommends: extra\n'
mkdir -p /tmp/pkg/DEBIAN
printf '#!/bin/sh\nread answer; echo "$DEBIAN_FRONTEND $NEEDRESTART_MODE" >/run/asked\n' >/tmp/pkg/DEBIAN/postinst
chmod +x /tmp/pkg/DEBIAN/postinst; release curious 1
mkdir -p /tmp/pkg/DEBIAN
printf '#!/bin/sh\n[ -e /run/killed ] || { : >/run/killed; kill -9 $PPID; }\n' >/tmp/pkg/DEBIAN/postinst
chmod +x /tmp/pkg/DEBIAN/postinst; release fragile 1
release footing 1; release tower 1 'Depends: footing\n'
release bulky 1; mkdir -p /tmp/pkg/opt/small; head -c 1M /dev/zero >/tmp/pkg/opt/small/bulk; release bulky 2
release brittle 1; mkdir -p /tmp/pkg/DEBIAN
printf '#!/bin/sh\n[ -e /run/broken ] || { : >/run/broken; kill -9 $PPID; }\n' >/tmp/pkg/DEBIAN/preinst
chmod +x /tmp/pkg/DEBIAN/preinst; release brittle 2
echo 'deb [trusted=yes] copy:/srv/repo ./' >/etc/apt/sources.list.d/test.list
for program in apt-get apt-cache; do
  printf '#!/bin/sh\necho %s "$*" >>/run/apt-calls\nexec /usr/bin/%s "$@"\n' $program $program >/usr/local/bin/$program
  chmod +x /usr/local/bin/$program
done`;

const HOLD_LOCK = `import fcntl, sys, time
lock = open(sys.argv[1], "w"); fcntl.lockf(lock, fcntl.LOCK_EX); open("/run/locked", "w"); time.sleep(float(sys.argv[2]))`;

const status = (names) => `dpkg-query -W -f '\${Package} \${db:Status-Abbrev}\${Version}\\n' ${names} | grep -v ' .n '`;

describe('package with apt', function () {
  this.timeout(90_000);
  const lab = useLab({ hosts: 1 });
  const task = (params) => roleProject(lab, [{ package: params }]);
  const takeAptCalls = () => lab.sh(1, 'cat /run/apt-calls 2>/dev/null; : >/run/apt-calls');
  const holdLock = (path, seconds) =>
    lab.sh(
      1,
      `set -e; rm -f /run/locked; systemctl stop holder || :; systemd-run -q --collect --unit holder python3 -c '${HOLD_LOCK}' ${path} ${seconds}
      until [ -e /run/locked ]; do sleep 0.05; done`,
    );

  before(() => lab.sh(1, FIXTURES));

  it('fetches the lists once for several tasks, and runs no apt when nothing is to change', async () => {
    const project = roleProject(lab, [{ apt: { name: 'tree' } }, { package: { name: ['extra', 'curl'] } }]);
    assert.deepEqual((await project.apply()).changes, ['install tree', 'install extra']);
    assert.equal((await takeAptCalls()).match(/^apt-get update/gm).length, 1);
    await project.apply();
    assert.equal(await takeAptCalls(), '');
  });

  it('removes a package, and purges what an earlier removal left', async () => {
    await assertConverges(task({ name: 'extra', state: 'absent' }), { state: status('extra'), expected: 'extra rc 1' });
    await assertConverges(task({ name: 'extra', state: 'absent', purge: true }), {
      state: 'ls /etc/extra.conf',
      expected: '',
      drift: 'dpkg -i /srv/repo/extra-1.deb',
    });
  });

  it('pins and holds a version, and repairs a released hold without apt', async () => {
    const project = task({ name: ['tool=1.0.1-*'], hold: true });
    await assertConverges(project, {
      state: status('tool'),
      expected: 'tool hi 1.0.1-2',
      drift: 'dpkg -i /srv/repo/tool-2*',
    });
    await lab.sh(1, 'apt-mark unhold tool');
    await takeAptCalls();
    assert.deepEqual((await project.apply()).changes, ['hold tool']);
    assert.equal(await takeAptCalls(), '');
  });

  it("moves a held package to a named version, keeping the hold and the admin's config", async () => {
    await lab.sh(1, 'echo mine >/etc/tool.conf');
    assert.deepEqual((await task({ name: 'tool=1.0.0-*' }).apply()).changes, ['install tool (1.0.1-2 -> 1.0.0-*)']);
    assert.equal(await lab.sh(1, `${status('tool')}; cat /etc/tool.conf`), 'tool hi 1.0.0-1\nmine');
  });

  it('takes a package to its latest version only once it is not held', async () => {
    await task({ name: 'tool', state: 'latest' }).plan({ status: 0 });
    await assertConverges(task({ name: 'tool', state: 'latest', hold: false }), {
      state: status('tool'),
      expected: 'tool ii 2.0.0-10',
    });
  });

  it('finds a version that was released after the lists were fetched', async () => {
    await lab.sh(1, `${RELEASE}; release tool 2.1.0-1`);
    await task({ name: 'tool=2.1.*' }).apply();
  });

  it('plans an upgrade against current lists without storing them', async () => {
    await lab.sh(1, `${RELEASE}; release tool 2.2.0-1`);
    const { plan } = await assertConverges(task({ upgrade: true, update_cache: true }), {
      state: `ls -lR --full-time /var/lib/apt/lists /var/cache/apt /var/tmp | grep -v '^total' | cksum; ${status('tool')}`,
      expected: /tool ii 2.2.0-1/,
    });
    assert.deepEqual(plan.changes, ['upgrade 1 package']);
  });

  it('leaves out recommendations, accepts a virtual name, and removes what nothing needs', async () => {
    await task({ name: 'suite', install_recommends: false }).apply();
    assert.equal(await lab.sh(1, status('extra library')), 'library ii 1');
    await task({ name: 'virtual-thing' }).plan({ status: 0 });
    await lab.sh(1, 'dpkg -P suite');
    await assertConverges(task({ autoremove: true, purge: true }), { state: status('library'), expected: '' });
  });

  it('refreshes alone only when the lists are older than cache_valid_time', async () => {
    await lab.sh(1, 'touch -d "2 hours ago" /var/lib/kprov/apt-lists-fetched');
    await assertConverges(task({ cache_valid_time: 3600 }), {
      state: 'find /var/lib/kprov/apt-lists-fetched -mmin -5',
      expected: /fetched/,
    });
  });

  it('names a missing package, and the versions on offer for a missing version', async () => {
    const version = await task({ name: 'tool=9.*' }).apply({ status: 1 });
    assert.match(version.failure.message, /^no repository offers tool 9\.\*; on offer: 2.2.0-1, .*1.0.0-1$/);
    const name = await task({ name: 'to.l' }).apply({ status: 1 });
    assert.equal(name.failure.message, 'no repository offers the package to.l');
  });

  it('does not wait for a package that asks a question', async () => {
    await task({ name: 'curious' }).apply();
    assert.equal(await lab.sh(1, 'cat /run/asked'), 'noninteractive l');
  });

  it('finishes an interrupted dpkg first', async () => {
    assert.notEqual((await lab.exec(1, 'dpkg -i /srv/repo/fragile-1.deb')).status, 0);
    await task({ name: 'extra' }).apply();
    assert.equal(await lab.sh(1, status('extra fragile')), 'extra ii 1\nfragile ii 1');
  });

  it('finishes what a dpkg that gave up has left unpacked', async () => {
    assert.notEqual((await lab.exec(1, 'dpkg -P extra; dpkg -i /srv/repo/tower-1.deb')).status, 0);
    await task({ name: 'extra' }).apply();
    assert.equal(await lab.sh(1, status('footing tower')), 'footing ii 1\ntower ii 1');
  });

  for (const [fault, name, fix] of [
    ['a killed dpkg', 'brittle', ':'],
    ['a full disk', 'bulky', 'mount -o remount,size=4m /opt/small'],
  ]) {
    it(`finishes the upgrade of a held package after ${fault}`, async () => {
      await lab.sh(1, `dpkg -i /srv/repo/${name}-1.deb; echo ${name} hold | dpkg --set-selections`);
      await lab.sh(1, 'mkdir /opt/small && mount -t tmpfs -o size=64k small /opt/small || :');
      const project = task({ name: `${name}=2`, hold: true });
      await project.apply({ status: 1 });
      await lab.sh(1, fix);
      await project.apply();
      assert.equal(await lab.sh(1, status(name)), `${name} hi 2`);
    });
  }

  it('names the holder of a lock that is not released in time', async () => {
    await holdLock('/var/lib/dpkg/lock-frontend', 60);
    for (const params of [{ name: 'suite' }, { name: 'tool', hold: true }]) {
      const { failure } = await task({ ...params, lock_timeout: 1 }).apply({ status: 1 });
      assert.match(failure.message, /^python3 \(process \d+\) still holds the package lock after 1 s/);
    }
    await lab.sh(1, 'systemctl stop holder');
  });

  it('waits for the lock on the lists', async () => {
    await holdLock('/var/lib/apt/lists/lock', 3);
    await task({ update_cache: true }).apply();
  });

  it('leads with a dead repository, but installs from the others', async () => {
    await lab.sh(1, "echo 'deb http://127.0.0.1:9/gone stable main' >/etc/apt/sources.list.d/gone.list");
    const { failure } = await task({ name: 'only-there' }).apply({ status: 1 });
    assert.match(
      failure.message,
      /^the repository http:\/\/127.0.0.1:9\/gone cannot be fetched: .*gone\.list.*only-there/,
    );
    await task({ name: 'suite' }).apply();
    await lab.sh(1, 'rm /etc/apt/sources.list.d/gone.list');
  });

  it('leads with an expired key', async () => {
    await task({ name: 'gnupg', install_recommends: false }).apply();
    await lab.sh(
      1,
      `set -e; mkdir /srv/old; cd /srv/old; : >Packages
      ago() { when=$1; shift; gpg -q --batch --faked-system-time "$(date -d "$when ago" +%s)" "$@"; }
      ago '4 days' --passphrase '' --quick-generate-key old ed25519 sign never
      printf 'Date: %s\\nSHA256:\\n %.64s 0 Packages\\n' "$(date -Ru)" "$(sha256sum Packages)" | gpg --clearsign >InRelease
      ago '3 days' --quick-set-expire "$(gpg -k --with-colons | grep ^fpr | cut -d: -f10)" 1d
      gpg --armor --export >key.asc; gpgconf --kill all
      echo 'deb [signed-by=/srv/old/key.asc] file:/srv/old ./' >/etc/apt/sources.list.d/old.list`,
    );
    const { failure } = await task({ update_cache: true }).apply({ status: 1 });
    assert.equal(
      failure.message,
      'the signing key of file:/srv/old has expired (listed in /etc/apt/sources.list.d/old.list)',
    );
  });
});
