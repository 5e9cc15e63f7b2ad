// Runs one scenario on the lab: the faulty apply, then twice a plan and a clean apply.
import { AssertionError } from 'node:assert';
import { existsSync, readdirSync, readFileSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { createInterface } from 'node:readline';
import { setTimeout as sleep } from 'node:timers/promises';
import { Project } from '../support/project.js';
import { CHECKS } from './checks.js';
import { inventory, roleFiles } from './role.js';
import { expectationsOf } from './scenario.js';
import { ENVIRONMENT } from './values.js';

const TIME_LIMIT_MS = 60_000;
const EXIT_STATUS = { failure: 1, down: 1, SIGINT: 130, SIGKILL: null };

/**
 * Resolves with the first `step` that departs from the model, the `check` that says so and its `message`, or with
 * nothing. `only` names the checks to make.
 */
export async function runScenario(scenario, hosts, only) {
  const { start, faulty, clean, second } = expectationsOf(scenario);
  const project = new Project(hosts.lab, roleFiles(scenario));
  const kprov = (args, { down, meanwhile } = {}) => {
    project.write({ 'inventory.yml': inventory(scenario, hosts, down) });
    return runKprov(project, args, meanwhile);
  };
  const judge = (step, names, facts) => {
    const seen = hosts.read();
    return names
      .filter((check) => only.includes(check))
      .map((check) => departure(step, check, { ...facts, seen }))
      .find(Boolean);
  };
  const OF_APPLY = ['exitStatus', 'files', 'commands', 'requests', 'statuses', 'secrets'];

  async function faultyRun({ kind, points }) {
    const isKilled = kind.startsWith('SIG');
    hosts.arm(points, { held: isKilled });
    const meanwhile = isKilled ? (child) => killWhenHeld(child, kind, faulty, hosts) : undefined;
    const run = await kprov(['apply', '--json'], { down: kind === 'down' ? points : [], meanwhile });
    await hosts.disarm(points);
    return judge('the faulty apply', OF_APPLY, { run, model: faulty, status: EXIT_STATUS[kind] });
  }

  async function cleanRun(name, before, model) {
    const plan = await kprov(['plan', '--json']);
    const found = judge(`the plan of ${name}`, ['readOnly', 'secrets'], { run: plan, before });
    if (found) return found;
    const run = await kprov(['apply', '-v']);
    return judge(name, [...OF_APPLY, 'predicted'], { run, plan, before, model, status: 0 });
  }

  hosts.reset(start);
  try {
    return (
      (faulty && (await faultyRun(scenario.fault))) ??
      (await cleanRun('the clean apply', faulty ?? { files: start }, clean)) ??
      (await cleanRun('the second apply', clean, second))
    );
  } finally {
    rmSync(project.folder, { recursive: true });
  }
}

function departure(step, check, facts) {
  try {
    CHECKS[check](facts);
  } catch (error) {
    if (error instanceof AssertionError) return { step, check, message: error.message };
    throw error;
  }
}

/** Gives the exit `status`, the `events` of tasks, and all `outputs`. Without --json, the events are the log's. */
async function runKprov(project, [command, ...flags], meanwhile) {
  const [report, logs] = ['report.html', '.local/state/kprov/logs'].map((name) => join(project.folder, name));
  for (const path of [report, logs]) rmSync(path, { recursive: true, force: true });
  const child = project.start([command, 'inventory.yml', ...flags, '--report', report], { env: ENVIRONMENT });
  const limit = setTimeout(() => child.kill('SIGQUIT'), TIME_LIMIT_MS);
  const [{ status, stdout, stderr }, awaited = []] = await Promise.all([child.result, meanwhile?.(child)]);
  clearTimeout(limit);
  const read = (path) => (existsSync(path) ? readFileSync(path, 'utf8') : '');
  const log = existsSync(logs) ? read(join(logs, readdirSync(logs)[0])) : '';
  const events = (flags.includes('--json') ? stdout : log).split('\n').filter(Boolean).map(JSON.parse);
  return {
    status: child.signalCode === 'SIGQUIT' ? ['none after a minute', ...awaited].join(', awaiting ') : status,
    events: events.filter(({ type }) => type === 'task').map((event) => ({ ...event, name: nameOf(event) })),
    outputs: { stdout, stderr, log, report: read(report) },
  };
}

const nameOf = ({ host, task }) => `${host}: ${task}`;

/**
 * Sends the signal once every host has gone as far as the model says that it can, so the clock decides nothing.
 * If kprov ends before that, resolves with the tasks that it did not get to.
 */
async function killWhenHeld(child, signal, { ended, struck }, hosts) {
  const awaited = ended.map(({ name, status, isHandler }) => (isHandler ? `${name} ${status}` : name));
  createInterface({ input: child.stdout }).on('line', (line) => {
    const event = JSON.parse(line);
    const index = awaited.findIndex((name) => [nameOf(event), `${nameOf(event)} ${event.status}`].includes(name));
    if (event.type === 'task' && index >= 0) awaited.splice(index, 1);
  });
  const isRunning = () => child.exitCode === null && child.signalCode === null;
  while (isRunning() && (awaited.length > 0 || !struck.every((point) => hosts.hasReached(point)))) await sleep(20);
  child.kill(signal);
  return awaited;
}
