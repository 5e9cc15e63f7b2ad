// What every suite of the benchmark shares: contenders that take turns, and one table of their figures.
import assert from 'node:assert/strict';
import { execFileSync, spawn } from 'node:child_process';
import { join } from 'node:path';
import { startLab } from '../lab/lab.js';
import { kprovPath, labSsh, Project } from '../support/project.js';

export async function withLab(hosts, work) {
  const lab = await startLab({ hosts });
  try {
    return await work(lab);
  } finally {
    await lab.down();
  }
}

/**
 * Runs a program as the lab's controller, or without a `lab` on this machine's network, and asserts its exit status.
 * The clock starts inside the lab, so that entering it costs no contender anything.
 */
export async function timeProgram(lab, program, { status = 0, ...options } = {}) {
  const timed = ['-c', 'TIMEFORMAT=%R; time /usr/bin/time -q -f "%U %S %M" "$@"', 'bash', ...program.map(String)];
  const child = (lab?.spawn ?? spawn)('bash', timed, { ...options, stdio: ['ignore', 'pipe', 'pipe'] });
  const [stdout, stderr, exited] = await Promise.all([
    ...[child.stdout, child.stderr].map(async (stream) => (await stream.setEncoding('utf8').toArray()).join('')),
    new Promise((resolve) => child.on('close', resolve)),
  ]);
  assert.equal(exited, status, `${program.join(' ')}\n${stdout.slice(-2000)}\n${stderr}`);
  const [user, system, kibibytes, seconds] = stderr.trim().split(/\s/).slice(-4).map(Number);
  return { seconds, cpuSeconds: user + system, megabytes: kibibytes / 1024, stdout };
}

/** Times one of the scripts in this folder against `lab`. */
export function timeScript(lab, name, ...args) {
  return timeProgram(lab, [join(import.meta.dirname, name), ...args]);
}

/** Times kprov in a project's folder. */
export function timeKprov(project, args, options) {
  const program = [process.execPath, project.program ?? kprovPath(), ...args];
  return timeProgram(project.lab, program, { ...project.surroundings, ...options });
}

/** Times an apply, and asserts whether it `changes` anything. */
export async function timeApply(project, { changes }) {
  const run = await timeKprov(project, ['apply', 'inventory.yml']);
  assert.equal(!/^Apply: 0 changed/m.test(run.stdout), changes, run.stdout.slice(-2000));
  return run;
}

/** The same with Ansible, whose memory is that of its largest process. */
export async function timeAnsible(lab, { strategy, hosts, roles, role, changes }) {
  execFileSync(join(import.meta.dirname, 'ansible.sh'), ['install']);
  const run = await timeScript(lab, 'ansible.sh', strategy, hosts, roles, role);
  assert.equal(/ changed=[1-9]/.test(run.stdout), changes, run.stdout.slice(-2000));
  return run;
}

/** A project in which the lab's first `hosts` hosts have the same roles. */
export function fleetProject(lab, hosts, roles) {
  const addresses = Array.from({ length: hosts }, (_, i) => [`h${i + 1}`, lab.address(i + 1)]);
  return new Project(lab, { 'inventory.yml': { ssh: labSsh(lab), roles, hosts: Object.fromEntries(addresses) } });
}

/** For ssh and scp, with the key exchange and the cipher that kprov uses, which are quicker than their own choices. */
export function sshOptions(lab) {
  const options = [
    `UserKnownHostsFile=${lab.knownHosts}`,
    'KexAlgorithms=curve25519-sha256',
    'Ciphers=aes128-gcm@openssh.com',
  ];
  return ['-F', 'none', '-i', lab.key, ...options.flatMap((option) => ['-o', option])];
}

function median(values) {
  const sorted = values.toSorted((a, b) => a - b);
  return (sorted[Math.floor((sorted.length - 1) / 2)] + sorted[Math.ceil((sorted.length - 1) / 2)]) / 2;
}

/**
 * Runs the contenders in turn, in an order that flips each round, and prints each one's median, and that median as a
 * multiple of the first contender's. A contender resolves to `seconds` and any other `FIGURES`. One that is given
 * as `{ run, rounds }` takes part in fewer rounds.
 */
export async function compare(work, rounds, contenders) {
  const entries = Object.entries(contenders).map(([name, each]) => ({ name, rounds, run: each, ...each, runs: [] }));
  for (let round = 0; round < rounds; round++)
    for (const entry of round % 2 ? entries.toReversed() : entries)
      if (round < entry.rounds) entry.runs.push(await entry.run());
  report(work, Object.fromEntries(entries.map(({ name, runs }) => [name, runs])));
}

const FIGURES = ['seconds', 'cpuSeconds', 'megabytes', 'roundTrips', 'forks'];

/** Prints runs that a suite has gathered itself, by contender. */
export function report(work, runsByName) {
  const figures = (runs, key) => runs.flatMap((run) => run[key] ?? []);
  const first = median(figures(Object.values(runsByName)[0], 'seconds'));
  console.log(`\n${work}`);
  for (const [name, runs] of Object.entries(runsByName)) {
    const [seconds, cpuSeconds, megabytes, roundTrips, forks] = FIGURES.map((key) => figures(runs, key));
    const columns = [
      `${median(seconds).toFixed(3).padStart(8)} s`,
      `${(median(seconds) / first).toFixed(2).padStart(7)} x`,
      `(${runs.length} from ${Math.min(...seconds).toFixed(2)} to ${Math.max(...seconds).toFixed(2)})`,
      cpuSeconds.length > 0 ? `${median(cpuSeconds).toFixed(2)} s of own CPU` : '',
      megabytes.length > 0 ? `${Math.max(...megabytes).toFixed(0)} MB` : '',
      roundTrips.length > 0 ? `${median(roundTrips)} round trips` : '',
      forks.length > 0 ? `${median(forks)} forks on the host` : '',
    ];
    console.log(`  ${name.padEnd(28)} ${columns.filter(Boolean).join('  ')}`);
  }
}
