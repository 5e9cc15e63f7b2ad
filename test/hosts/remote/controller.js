import assert from 'node:assert/strict';
import { once } from 'node:events';
import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { connect } from 'node:net';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { createInterface } from 'node:readline';
import { setTimeout as sleep } from 'node:timers/promises';
import { fileURLToPath } from 'node:url';
import { after, before } from 'mocha';
import { Shell } from '../../../src/remote/shell.ts';
import { useLab } from '../../lab/hooks.js';

const REGISTER = fileURLToPath(new URL('../../../scripts/register.js', import.meta.url));
const DRIVER = fileURLToPath(new URL('driver.js', import.meta.url));

/** Gives the enclosing `describe` a lab, and a controller on its network that has a home of its own. */
export function useController({ hosts }) {
  let folder, driver;

  // Declared first so that it runs while the lab is still up.
  after('the driver ends at once, which it does only if every link let go', async () => {
    if (!driver) return;
    const exit = once(driver, 'exit');
    driver.stdin.end();
    const status = await Promise.race([exit, sleep(2000, 'still running', { ref: false })]);
    rmSync(folder, { recursive: true });
    assert.deepEqual(status, [0, null]);
  });

  const lab = useLab({ hosts });

  before('start the driver', async () => {
    folder = mkdtempSync(join(tmpdir(), 'kprov-ssh-'));
    // The driver's mounts are its own. With its own password file, ssh sees nothing of the machine's /root/.ssh.
    const passwd = join(folder, 'passwd');
    writeFileSync(passwd, `root:x:0:0::${accountHome()}:/bin/sh\n`);
    const node = [process.execPath, '--import', REGISTER, DRIVER, join(folder, 'socket')];
    driver = lab.spawn('sh', ['-c', 'mount --bind "$0" /etc/passwd && exec "$@"', passwd, ...node]);
    driver.stderr.pipe(process.stderr);
    await once(driver.stdout, 'data');
  });

  /** Makes a home folder that holds `files`, by their paths below `.ssh`. */
  const home = (files) => fill(mkdtempSync(join(folder, 'home-')), files);

  /** The same for the home in the driver's password file, which then holds nothing else. */
  function accountHome(files) {
    rmSync(join(folder, 'account'), { recursive: true, force: true });
    return fill(join(folder, 'account'), files);
  }

  function fill(path, files = {}) {
    for (const [name, content] of Object.entries(files)) {
      mkdirSync(dirname(join(path, '.ssh', name)), { recursive: true });
      writeFileSync(join(path, '.ssh', name), content, { mode: 0o600 });
    }
    return path;
  }

  async function ask({ env, ...request }) {
    const socket = connect(join(folder, 'socket'));
    socket.write(JSON.stringify({ ...request, env: { HOME: home(), ...env } }));
    const lines = createInterface(socket);
    const [line] = await once(lines, 'line');
    lines.close();
    return { socket: socket.resume(), reply: JSON.parse(line) };
  }

  const target = (overrides) => ({
    address: lab.address(1),
    user: 'ops',
    key: lab.key,
    knownHosts: lab.knownHosts,
    ...overrides,
  });

  /** Each of `changes` overrides the usual target. See `visit` in driver.js for the options. */
  async function visitAll(changes, options) {
    const { socket, reply } = await ask({ targets: changes.map(target), command: 'id -un', ...options });
    socket.destroy();
    return reply;
  }

  async function visit(change, options) {
    const { results, asked } = await visitAll([change], options);
    return { ...results[0], asked };
  }

  async function open(change) {
    const { socket } = await ask({ target: target(change) });
    return { shell: new Shell({ stream: socket, close: () => socket.destroy() }), stream: socket };
  }

  return { lab, home, accountHome, visit, visitAll, open };
}

export function assertRoot(result) {
  assert.equal(result.error ?? result.notRoot ?? result.output, 'root');
}

export async function eventually(check) {
  for (let tries = 100; ; tries--) {
    try {
      return await check();
    } catch (error) {
      if (tries === 0) throw error;
      await sleep(50);
    }
  }
}
