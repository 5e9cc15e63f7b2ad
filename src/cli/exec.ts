import PQueue from 'p-queue';
import type { Host } from '../config/inventory.ts';
import { Fleet, revealTargets } from '../engine/hosts/fleet.ts';
import { writerFor } from '../engine/hosts/host-access.ts';
import { outcomeOf, type Outcome } from '../engine/run/task/outcome.ts';
import { Redactor } from '../engine/secrets/redactor.ts';
import { selectHosts } from '../engine/compile/selection.ts';
import { executeCommand } from '../modules/control/user-command.ts';
import { groupsOf } from '../groups-of.ts';
import { Script, sh } from '../remote/script.ts';
import { jsonLine, painterFor, printable } from '../report/text.ts';
import { EXIT } from './exit.ts';
import { exitOnInterrupt } from './interrupts.ts';
import { load } from '../load.ts';
import { EMPTY_SUMMARY, type ProjectOptions } from './options.ts';
import { terminalPrompter } from './prompter.ts';

export interface ExecFlags extends ProjectOptions {
  become: boolean;
  timeout: number;
  concurrency?: number;
}

interface ExecResult {
  host: string;
  status: Outcome['status'];
  rc: unknown;
  stdout: string;
  stderr: string;
  message: string | undefined;
}

/** One word is a shell script, and several are a program with its arguments. It takes no lock. */
export async function execCommand(path: string, pattern: string, words: string[], flags: ExecFlags): Promise<number> {
  const { inventory, secrets } = await load(path, flags);
  const hosts = selectHosts(inventory, pattern);
  exitOnInterrupt();
  const redactor = new Redactor();
  redactor.add([await secrets.fetch(), revealTargets(hosts)]);
  const script = words.length === 1 ? new Script(words.join()) : sh`${words}`;
  const fleet = new Fleet(inventory, { lock: false, prompter: terminalPrompter() });

  async function runOn(host: Host): Promise<ExecResult> {
    const hooks = { what: 'the command', showOutput: false, progress: () => undefined, conceal: () => undefined };
    const command = { script, shown: '', cmd: words, stdin_add_newline: false, strip_empty_ends: true };
    const {
      status,
      result = {},
      message,
      detail,
    } = await fleet
      .open(host)
      .then((session) => executeCommand(command, writerFor(fleet, session, flags, hooks)))
      .then((done): Outcome => ({ status: 'ok', changes: [], result: done }), outcomeOf);
    const shown = (text: unknown): string => (typeof text === 'string' ? redactor.mask(text) : '');
    const [stdout, stderr] = [shown(result['stdout'] ?? detail), shown(result['stderr'])];
    return { host: host.name, status, rc: result['rc'], stdout, stderr, message: redactor.mask(message) };
  }

  const queue = new PQueue({ concurrency: flags.concurrency ?? Infinity });
  const answers = await Promise.all(hosts.map((host) => queue.add(() => runOn(host)))).finally(() => fleet.close());
  const count = (wanted: ExecResult['status']): number => answers.filter(({ status }) => status === wanted).length;
  const summary = { ...EMPTY_SUMMARY, ok: count('ok'), failed: count('failed'), unreachable: count('unreachable') };
  const events = [...answers.map((answer) => ({ type: 'exec', ...answer })), summary];
  process.stdout.write(flags.json ? events.map(jsonLine).join('') : folded(answers));
  return summary.ok === answers.length ? EXIT.success : EXIT.failure;
}

/** Hosts that gave the same answer share one heading. */
function folded(answers: readonly ExecResult[]): string {
  const paint = painterFor(process.stdout);
  const groups = groupsOf(answers, ({ host, ...answer }) => JSON.stringify(answer));
  const blocks = [...groups.values()].map((same) => {
    const [{ status, stdout, stderr, message }, hosts] = [same[0], same.map(({ host }) => host)];
    const heading = paint(
      status === 'ok' ? 'green' : 'red',
      `== ${hosts.join(', ')}${message ? `: ${printable(message)}` : ''}`,
    );
    return [heading, printable(stdout), printable(stderr)].filter(Boolean).join('\n');
  });
  return `${blocks.join('\n')}\n`;
}
