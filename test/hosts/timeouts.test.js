import assert from 'node:assert/strict';
import { useLab } from '../lab/hooks.js';
import { roleProject } from '../support/project.js';

describe('a timeout', function () {
  this.timeout(120_000);
  // GNU's timeout with dash, and uutils' with sudo-rs.
  const lab = useLab({ hosts: ['debian13', 'ubuntu'] });
  const onEach = (script) => Promise.all([1, 2].map(async (i) => (await lab.exec(i, script)).stdout.trim()));
  const sleepers = (pattern) => `pgrep -axf 'sleep ${pattern}'`;
  beforeEach(() => onEach('rm -rf /t; mkdir -m 777 /t'));

  it('ends all that the command started before the next try, and leaves a finished command its daemon', async () => {
    const ways = {
      plain: { shell: "trap '' TERM; sleep 901" },
      user: { shell: "trap '' TERM; sleep 902", become_user: 'nobody' },
      daemon: { shell: `setsid -f sh -c "trap '' TERM; sleep 903" </dev/null >/dev/null 2>&1; sleep 60` },
      sudo: { shell: `sudo setsid -w env -i sh -c "trap '' TERM; sleep 904" </dev/null`, become: false },
      su: { shell: `su - ops -c "trap '' TERM; sleep 905"` },
    };
    const tries = Object.entries(ways).map(([name, { shell, ...keywords }], i) => ({
      shell: `if [ -e /t/${name} ]; then ${sleepers(901 + i)} >>/t/${name}; exit 0; fi; echo tried >/t/${name}; ${shell}`,
      ...{ timeout: 3, retries: 1, delay: 0, needs: ['daemons'], ...keywords },
    }));
    const daemons = { id: 'daemons', shell: 'sleep 801 & setsid sleep 802 &' };
    await roleProject(lab, [daemons, ...tries], { hosts: 2 }).apply();
    const expected = tries.map(() => 'tried').join('\n');
    assert.deepEqual(await onEach(`cat /t/*; ${sleepers('90.')}`), [expected, expected]);
    assert.deepEqual(await onEach(`${sleepers('80.')} | wc -l`), ['2', '2']);
  });

  it('lets the command clean up, and keeps the lock until it has, although the run is gone', async () => {
    const shell = "trap 'echo cleaning; sleep 2; touch /t/clean; exit' TERM; touch /t/begun; sleep 911";
    const killed = roleProject(lab, [{ shell, timeout: 2 }]).start(['apply', 'inventory.yml']);
    await lab.sh(1, 'until [ -e /t/begun ]; do sleep 0.05; done');
    killed.kill('SIGKILL');
    assert.equal(await lab.sh(1, 'flock /run/kprov/lock ls /t'), 'begun\nclean');
  });
});
