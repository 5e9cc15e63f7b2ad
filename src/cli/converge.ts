import { homedir } from 'node:os';
import { basename, sep } from 'node:path';
import type { Project } from '../config/project.ts';
import { Resolved } from '../config/scope.ts';
import type { Listener, Mode, Summary } from '../engine/events.ts';
import { run, type EngineOptions } from '../engine/run/run.ts';
import type { ReportFile } from '../report/html/file.ts';
import { logReporter } from '../report/log.ts';
import { nextSteps } from '../report/next-steps.ts';
import { HostNames } from '../report/host-names.ts';
import { terminalReporter } from '../report/terminal/reporter.ts';
import { inline, jsonLine, painterFor } from '../report/text.ts';
import { EXIT, exitStatus } from './exit.ts';
import { onInterrupt } from './interrupts.ts';
import { load } from '../load.ts';
import { messageOf } from '../message-of.ts';
import type { RunFlags } from './options.ts';
import { terminalPrompter } from './prompter.ts';

/** A command that the roles carry out. They find its `argument` in the variable `kprov_command`. */
export type RoleCommand = NonNullable<EngineOptions['command']> & { argument?: unknown };

/** A command line that plans or applies. */
interface ConvergeRequest {
  mode: Mode;
  /** The command's name, capitalised. */
  title: string;
  flags: RunFlags;
  command: RoleCommand | undefined;
}

export const applyCommand = (inventory: string, flags: RunFlags): Promise<number> =>
  converge('apply', inventory, flags);
export const planCommand = (inventory: string, flags: RunFlags): Promise<number> => converge('plan', inventory, flags);
export const resetCommand = (inventory: string, flags: RunFlags): Promise<number> =>
  converge('apply', inventory, flags, { name: 'reset' });

export async function converge(mode: Mode, inventory: string, flags: RunFlags, command?: RoleCommand): Promise<number> {
  const name = command?.name ?? mode;
  const title = name.replace(/^./, (first) => first.toUpperCase());
  const report = flags.report === undefined ? undefined : await openReport(flags.report, title, basename(inventory));
  const roles = new Set<string>();
  let log: ReturnType<typeof openLog>;
  let summary: Summary;
  try {
    const project = await load(inventory, flags);
    report?.about(project.inventory);
    log = mode === 'apply' ? openLog() : undefined;
    summary = await perform(project, { mode, title, flags, command }, (event) => {
      log?.listener(event);
      report?.listener(event);
      if (event.type === 'task' && (event.status === 'changed' || event.status === 'failed')) roles.add(event.role);
    });
  } catch (error) {
    await report?.write(error);
    throw error;
  }
  const isReported = await report?.write();
  if (!flags.json) {
    const narrowed = [flags.limit, flags.tags, flags.skipTags, flags.var].some(Boolean);
    const next = nextSteps({ command: name, inventory, narrowed, roles, summary });
    process.stdout.write(footer(log?.path, isReported ? flags.report : undefined, next));
  }
  return isReported === false && !summary.interrupted ? EXIT.failure : exitStatus(summary);
}

/** Runs it with output to the terminal, where the user may answer questions and interrupt. `record` gets each event too. */
async function perform(
  project: Project,
  { mode, title, flags, command }: ConvergeRequest,
  record: Listener,
): Promise<Summary> {
  if (command)
    project.overrides.push({ origin: command.name, values: { kprov_command: new Resolved(command.argument) } });
  const display = { hostNames: new HostNames(project.inventory.hosts.values()), verbose: flags.verbose ?? false };
  const terminal = flags.json ? undefined : await terminalReporter(process.stdout, { ...display, mode, title });
  const show: Listener = terminal?.onEvent ?? ((event) => process.stdout.write(jsonLine(event)));
  const interrupt = new AbortController();
  onInterrupt(() => interrupt.abort());
  const options = { ...flags, signal: interrupt.signal, command };

  async function agrees(action: string): Promise<boolean> {
    const prompter = terminalPrompter();
    if (flags.yes || !prompter) return flags.yes ?? false;
    const plan = await terminalReporter(process.stderr, { ...display, mode: 'plan', title: 'Plan' });
    const { onSnapshot, whilePaused } = plan;
    // The plan notes that this very run holds the locks, and that it is going to ask.
    const isKnown = (message: string): boolean => message.includes(`(pid ${process.pid},`) || message.endsWith(action);
    const onEvent: Listener = (event) => {
      if (event.type !== 'notice' || !isKnown(event.message)) plan.onEvent(event);
    };
    const planning = run(project, {
      ...options,
      mode: 'plan',
      prompter: terminalPrompter(whilePaused),
      onEvent,
      onSnapshot,
    });
    const { interrupted } = await planning.finally(() => plan.end());
    return !interrupted && prompter.confirm(`This cannot be undone: ${action}?`);
  }

  return run(project, {
    ...options,
    mode,
    prompter: terminalPrompter(terminal?.whilePaused),
    agrees: (action) => terminal?.whilePaused(() => agrees(action)) ?? agrees(action),
    onSnapshot: terminal?.onSnapshot,
    onEvent: (event) => {
      record(event);
      show(event);
    },
  }).finally(() => terminal?.end());
}

async function openReport(path: string, title: string, subject: string): Promise<ReportFile> {
  return new (await import('../report/html/file.ts')).ReportFile(path, title, subject);
}

function openLog(): ReturnType<typeof logReporter> | undefined {
  try {
    return logReporter();
  } catch (error) {
    process.stderr.write(`kprov: keeping no log: ${messageOf(error)}\n`);
    return undefined;
  }
}

function footer(log: string | undefined, report: string | undefined, next: readonly string[]): string {
  const paint = painterFor(process.stdout);
  const home = homedir() + sep;
  const lines = [
    ...(log
      ? [paint('dim', `Full log: ${inline(log.startsWith(home) ? `~${sep}${log.slice(home.length)}` : log)}`)]
      : []),
    ...(report ? [`Report: ${inline(report)}`] : []),
    ...next.map((step, index) => `${index === 0 ? paint('bold', 'Next:') : '     '} ${inline(step)}`),
  ];
  return lines.map((line) => `${line}\n`).join('');
}
