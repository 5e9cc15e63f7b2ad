import { setTimeout as sleep } from 'node:timers/promises';
import { Unreachable } from '../../remote/link.ts';
import { Script, sh } from '../../remote/script.ts';
import { fields, Type, type Static } from '../../schema/types.ts';
import { fileContent } from '../files/readers.ts';
import { defineModule, TaskFailure, type HostReader, type HostWriter } from '../module.ts';
import { integer, text } from '../schemas.ts';

const POLL_MS = 1000;

const params = fields({
  reboot_timeout: integer(600, 0, 'Seconds for the host to come back and pass test_command.'),
  pre_reboot_delay: integer(0, 0, 'Seconds to wait before rebooting.'),
  post_reboot_delay: integer(0, 0, 'Seconds to wait before first looking for the host.'),
  msg: Type.String({ default: 'Reboot initiated by kprov', description: 'What users who are logged in are told.' }),
  reboot_command: text('A shell command to run instead of systemctl reboot.'),
  test_command: text('A shell command that succeeds once the host is ready.'),
});

const RebootResult = fields({
  rebooted: Type.Boolean(),
  elapsed: Type.Integer({ description: 'Seconds until the host was back.' }),
});

type Wanted = Static<typeof params>;

/** Undefined unless it is well-formed: a host that is going down may answer with anything. */
async function readBootId(host: HostReader): Promise<string | undefined> {
  const content = await host.read(fileContent, '/proc/sys/kernel/random/boot_id');
  return /^[\da-f-]{36}$/m.exec(content?.toString() ?? '')?.[0];
}

async function requestReboot(host: HostWriter, { reboot_command, msg }: Wanted): Promise<void> {
  const script = reboot_command === undefined ? sh`systemctl reboot ${`--message=${msg}`}` : new Script(reboot_command);
  try {
    const { status, stderr } = await host.attempt(script);
    // The shutdown may end the command with a signal, which gives a status above 128.
    if (status > 0 && status < 128) throw new TaskFailure('the host refused to reboot', { detail: stderr.toString() });
  } catch (error) {
    if (!(error instanceof Unreachable)) throw error;
  }
}

/** Connects again only once the connection is lost: a firewall may limit new connections, even those that succeed. */
async function currentBootId(host: HostWriter): Promise<string | undefined> {
  try {
    return await readBootId(host);
  } catch (error) {
    if (!(error instanceof Unreachable)) throw error;
    await host.reconnect();
    return readBootId(host);
  }
}

/** Why the host is not back yet. Undefined once it is. */
async function reasonToWait(
  host: HostWriter,
  oldBootId: string,
  { test_command }: Wanted,
): Promise<string | undefined> {
  try {
    if (((await currentBootId(host)) ?? oldBootId) === oldBootId) return 'it has not gone down';
    if (test_command === undefined) return undefined;
    const { status } = await host.attempt(new Script(test_command));
    return status === 0 ? undefined : `it has booted, but test_command exits with ${status}`;
  } catch (error) {
    if (error instanceof Unreachable || error instanceof TaskFailure) return error.message;
    throw error;
  }
}

async function rebootAndWait(host: HostWriter, wanted: Wanted): Promise<Static<typeof RebootResult>> {
  const bootId = await readBootId(host);
  if (bootId === undefined) throw new TaskFailure('the host has no boot id, so a reboot could not be confirmed');
  await sleep(wanted.pre_reboot_delay * 1000);
  await requestReboot(host, wanted);
  const started = performance.now();
  const elapsed = (): number => (performance.now() - started) / 1000;
  await sleep(wanted.post_reboot_delay * 1000);
  for (;;) {
    await sleep(POLL_MS);
    const reason = await reasonToWait(host, bootId, wanted);
    if (reason === undefined) return { rebooted: true, elapsed: Math.round(elapsed()) };
    if (elapsed() >= wanted.post_reboot_delay + wanted.reboot_timeout) {
      throw new TaskFailure(`the host is not back from its reboot after ${wanted.reboot_timeout} s: ${reason}`);
    }
    host.progress(`waiting for the host: ${reason}`);
  }
}

export const reboot = defineModule({
  name: 'reboot',
  summary: 'Reboots the host and waits until it is back with a new boot id.',
  params,
  result: RebootResult,
  unsupported: {
    boot_time_command: "leave it out: the kernel's boot id tells",
    connect_timeout: 'leave it out, or set ConnectTimeout in ~/.ssh/config',
    search_paths: 'give the full path in reboot_command',
  },
  probe: () => undefined,
  diff: (wanted) => ({
    changes: [{ summary: 'reboot', disruption: 'reboot', apply: (host) => rebootAndWait(host, wanted) }],
  }),
});
