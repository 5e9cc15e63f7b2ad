import PQueue from 'p-queue';
import type { Host } from '../config/inventory.ts';
import { Fleet, revealTargets } from '../engine/hosts/fleet.ts';
import { writerFor } from '../engine/hosts/host-access.ts';
import { outcomeOf } from '../engine/run/task/outcome.ts';
import { Redactor } from '../engine/secrets/redactor.ts';
import { selectHosts } from '../engine/compile/selection.ts';
import { executeCommand } from '../modules/control/user-command.ts';
import { memoize } from '../memoize.ts';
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

interface Answer {
  status: 'ok' | 'failed' | 'unreachable';
  rc: number | undefined;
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

  async function runOn(host: Host): Promise<Answer & { host: string }> {
    const hooks = { what: 'the command', showOutput: false, progress: () => undefined, conceal: () => undefined };
    const command = { script, shown: '', cmd: words, stdin_add_newline: false, strip_empty_ends: true };
    const { status, result, message, detail } = await fleet
      .open(host)
      .then((session) => executeCommand(command, writerFor(fleet, session, flags, hooks)))
      .then((done) => ({ status: 'ok', result: done, message: undefined, detail: undefined }), outcomeOf);
    const { rc, stdout = detail ?? '', stderr = '' } = result as Partial<Answer>;
    const texts = { stdout: redactor.mask(stdout), stderr: redactor.mask(stderr), message: redactor.mask(message) };
    return { host: host.name, status: status as Answer['status'], rc, ...texts };
  }

  const queue = new PQueue({ concurrency: flags.concurrency ?? Infinity });
  const answers = await Promise.all(hosts.map((host) => queue.add(() => runOn(host)))).finally(() => fleet.close());
  const count = (wanted: Answer['status']): number => answers.filter(({ status }) => status === wanted).length;
  const summary = { ...EMPTY_SUMMARY, ok: count('ok'), failed: count('failed'), unreachable: count('unreachable') };
  const events = [...answers.map((answer) => ({ type: 'exec', ...answer })), summary];
  process.stdout.write(flags.json ? events.map(jsonLine).join('') : folded(answers));
  return summary.ok === answers.length ? EXIT.success : EXIT.failure;
}

/** Hosts that gave the same answer share one heading. */
function folded(answers: readonly (Answer & { host: string })[]): string {
  const paint = painterFor(process.stdout);
  const groups = new Map<string, { answer: Answer; hosts: string[] }>();
  for (const { host, ...answer } of answers)
    memoize(groups, JSON.stringify(answer), () => ({ answer, hosts: [] })).hosts.push(host);
  const blocks = [...groups.values()].map(({ answer: { status, stdout, stderr, message }, hosts }) => {
    const heading = paint(
      status === 'ok' ? 'green' : 'red',
      `== ${hosts.join(', ')}${message ? `: ${printable(message)}` : ''}`,
    );
    return [heading, printable(stdout), printable(stderr)].filter(Boolean).join('\n');
  });
  return `${blocks.join('\n')}\n`;
}
