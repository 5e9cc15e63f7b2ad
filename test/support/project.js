// Projects in temporary folders, and the built command to run on them.
import assert from 'node:assert/strict';
import { execFileSync, spawn } from 'node:child_process';
import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { stringify } from 'yaml';

export const ROOT = join(import.meta.dirname, '..', '..');

const leftovers = [];
process.once('exit', () => leftovers.forEach((path) => rmSync(path, { recursive: true, force: true })));

let built = process.env.KPROV_UNDER_TEST;
/**
 * Each test process bundles the present source for itself, so that two can run side by side.
 * Under mocha, unlike in the benchmark, that build also checks each module's results against its schema.
 * KPROV_UNDER_TEST names another kprov.js, to show that a test fails on an earlier release.
 */
export function kprovPath() {
  if (!built) {
    const folder = join(ROOT, `dist-${process.pid}`);
    leftovers.push(folder);
    const plugin = 'describe' in globalThis ? [join(import.meta.dirname, 'checked-results/plugin.js')] : [];
    execFileSync(process.execPath, [join(ROOT, 'scripts', 'build.js'), folder, ...plugin]);
    built = join(folder, 'kprov.js');
  }
  return built;
}

/** The `ssh` section that logs in to the lab's hosts as a sudo user. */
export function labSsh(lab) {
  return { user: 'ops', key: lab.key, known_hosts: lab.knownHosts };
}

export class Project {
  /** Another kprov.js to run in place of the present source's. */
  program;

  /** Without a `lab` the command runs on this machine's network, so it must be one that does not connect. */
  constructor(lab, files = {}) {
    this.lab = lab;
    this.folder = mkdtempSync(join(tmpdir(), 'kprov-project-'));
    leftovers.push(this.folder);
    this.write(files);
  }

  /** Text and bytes are written as they are, and anything else as YAML. */
  write(files) {
    for (const [name, content] of Object.entries(files)) {
      const path = join(this.folder, name);
      mkdirSync(dirname(path), { recursive: true });
      writeFileSync(path, typeof content === 'string' || Buffer.isBuffer(content) ? content : stringify(content));
    }
    return this;
  }

  /** Where kprov runs: in the project's folder, which is also its home. */
  get surroundings() {
    const own = { HOME: this.folder, XDG_STATE_HOME: '', XDG_CONFIG_HOME: '', SSH_AUTH_SOCK: '' };
    return { cwd: this.folder, env: { ...process.env, ...own } };
  }

  /** Starts kprov. The child's `result` resolves when it ends. */
  start(args, { env, input } = {}) {
    const options = this.surroundings;
    Object.assign(options.env, env);
    const child = (this.lab?.spawn ?? spawn)(process.execPath, [this.program ?? kprovPath(), ...args], options);
    const output = { stdout: '', stderr: '' };
    for (const name of Object.keys(output))
      child[name].setEncoding('utf8').on('data', (text) => (output[name] += text));
    child.stdin.end(input);
    child.result = new Promise((resolve) => child.on('close', (status) => resolve(new Result(args, status, output))));
    return child;
  }

  run(args, options) {
    return this.start(args, options).result;
  }

  /** Each of these runs with `--json`, and asserts the exit `status` unless that is null. */
  apply(options) {
    return this.#converge('apply', { status: 0, ...options });
  }

  plan(options) {
    return this.#converge('plan', { status: null, ...options });
  }

  async #converge(command, { args = [], status, ...options }) {
    const result = await this.run([command, 'inventory.yml', '--json', ...args], options);
    if (status !== null)
      assert.equal(result.status, status, `${command} exited with ${result.status}\n${result.story}`);
    return result;
  }
}

class Result {
  constructor(args, status, { stdout, stderr }) {
    Object.assign(this, { status, stdout, stderr });
    this.events = args.includes('--json') ? stdout.split('\n').filter(Boolean).map(JSON.parse) : [];
    this.summary = this.events.at(-1);
    this.tasks = this.events.filter(({ type }) => type === 'task');
  }

  /** `host: task` for each task with this status, sorted. */
  withStatus(status) {
    return this.tasks
      .filter((event) => event.status === status)
      .map(({ host, task }) => `${host}: ${task}`)
      .sort();
  }

  /** The summaries of all changes, in order. */
  get changes() {
    return this.tasks.flatMap(({ changes }) => changes.map(({ summary }) => summary));
  }

  /** What the `debug` tasks and others had to say, in order. */
  get messages() {
    return this.tasks.flatMap(({ message }) => message ?? []);
  }

  /** The first task or host that failed. */
  get failure() {
    return this.events.find(({ status }) => status === 'failed' || status === 'unreachable');
  }

  /** For the message of a failed assertion. */
  get story() {
    const notable = this.events.filter(
      ({ type, status }) => type !== 'progress' && !['ok', 'skipped', 'blocked'].includes(status),
    );
    return [...notable.map((event) => JSON.stringify(event)), this.stderr].join('\n');
  }
}

/** A project in which the lab's first `hosts` hosts, h1 and so on, run `tasks` (YAML text or a list) as the role `test`. */
export function roleProject(lab, tasks, { files, vars, hosts = 1 } = {}) {
  const addresses = Array.from({ length: hosts }, (_, i) => [`h${i + 1}`, lab.address(i + 1)]);
  return new Project(lab, {
    'inventory.yml': { ssh: labSsh(lab), roles: ['test'], vars, hosts: Object.fromEntries(addresses) },
    'roles/test/tasks/main.yml': tasks,
    ...files,
  });
}

/**
 * What every module must do on h1: `plan` shows a change and leaves the host alone, `apply` makes it, a second run
 * finds nothing, and the same holds again after `drift`. `state` is a script that prints what the module manages,
 * and `expected` is its output, or a pattern for it, once converged. Returns the first plan and apply.
 */
export async function assertConverges(project, { state, expected, drift }) {
  const observe = async () => (await project.lab.exec(1, state)).stdout.trim();
  const round = async () => {
    const before = await observe();
    const plan = await project.plan({ status: 2 });
    assert.equal(await observe(), before, 'plan changed the host');
    const apply = await project.apply();
    assert.ok(apply.summary.changed > 0, 'apply reported no change');
    (expected instanceof RegExp ? assert.match : assert.equal)(await observe(), expected);
    const again = await project.apply();
    assert.equal(again.summary.changed, 0, `the second apply changed something\n${again.story}`);
    return { plan, apply };
  };
  const first = await round();
  if (drift !== undefined) {
    await project.lab.sh(1, drift);
    await round();
  }
  return first;
}
