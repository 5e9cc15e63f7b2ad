import assert from 'node:assert/strict';
import { KUBEADM_FLAGS } from '../../src/kubernetes/model/paths.ts';
import { servicesOn } from '../../src/kubernetes/observe/services.ts';
import { useLab } from '../lab/hooks.js';
import { assertConverges, roleProject } from '../support/project.js';

describe("a host with uutils in place of GNU's coreutils", function () {
  this.timeout(120_000);
  const lab = useLab({ hosts: ['ubuntu'] });

  it('tells its times in milliseconds', async () => {
    await lab.sh(1, `touch -d @1700000000.25 ${KUBEADM_FLAGS}`);
    const before = Date.now();
    const { now, configuredAt } = await servicesOn({ query: ({ text }) => lab.exec(1, text) });
    assert.ok(before <= now && now <= Date.now() + 1, `its time is ${now}`);
    assert.equal(configuredAt, 1700000000250);
  });

  it('gives away links to folders, and not the folders', async () => {
    await lab.sh(1, 'mkdir -p /srv/app /srv/logs; ln -s /srv/logs /srv/app/logs; ln -s logs /srv/current');
    const tasks = [
      { file: { path: '/srv/app', recurse: true, owner: 'ops' } },
      { file: { path: '/srv/current', src: 'logs', state: 'link', follow: false, owner: 'ops', group: 'ops' } },
    ];
    await assertConverges(roleProject(lab, tasks), {
      state: "find /srv -mindepth 1 -printf '%P %u:%g %y\\n' | sort",
      expected: 'app ops:root d\napp/logs ops:root l\ncurrent ops:ops l\nlogs root:root d',
    });
  });

  it("gives a home that is made later the user's group, and the folder for keys too", async () => {
    await lab.sh(1, 'useradd -M ann');
    const key = await lab.sh(1, 'cat /home/ops/.ssh/authorized_keys');
    await assertConverges(roleProject(lab, [{ user: { name: 'ann' } }, { authorized_key: { user: 'ann', key } }]), {
      state: 'stat -c %U:%G /home/ann /home/ann/.profile /home/ann/.ssh',
      expected: 'ann:ann\nann:ann\nann:ann',
    });
  });

  it('answers a request before timeout has noticed its end', async () => {
    const lingering =
      '#!/bin/sh\n/usr/bin/timeout "$@"\ns=$?\nuntil [ -e /run/noticed ]; do sleep 0.1; done\nexit $s\n';
    await lab.sh(1, 'cat >/usr/local/bin/timeout; chmod +x /usr/local/bin/timeout', { input: lingering });
    await roleProject(lab, [{ command: 'touch /run/noticed' }])
      .apply()
      .finally(() => lab.sh(1, 'touch /run/noticed; rm /usr/local/bin/timeout'));
  });
});
