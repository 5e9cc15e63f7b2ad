// Roles that prove their order by files on the lab's hosts.
import assert from 'node:assert/strict';
import { setTimeout as sleep } from 'node:timers/promises';
import { beforeEach } from 'mocha';
import { useLab } from '../lab/hooks.js';
import { labSsh } from './project.js';

/** An address of the lab's network at which a connection is refused. */
export const nowhere = (lab) => ({ address: lab.address(1), ssh: { port: 1 } });

/** A lab in which each test finds an empty `/t` on every host, no handler pending, and no lock held. */
export function useStage({ hosts }) {
  const lab = useLab({ hosts });
  const clear = `[ ! -e /run/kprov/lock ] || flock /run/kprov/lock true
    rm -rf /t /var/lib/kprov/owed-v1 /var/lib/kprov/pending-v2; mkdir -m 777 /t`;
  beforeEach(() => Promise.all(Array.from({ length: hosts }, (_, i) => lab.sh(i + 1, clear))));
  return lab;
}

/** An inventory in which h1 to h3 run the role `test`, with `more` laid over it. */
export function inventory(lab, more) {
  const hosts = { h1: lab.address(1), h2: lab.address(2), h3: lab.address(3) };
  return { 'inventory.yml': { ssh: labSsh(lab), roles: ['test'], hosts, ...more } };
}

/** Shell text that waits until `/t/NAME` exists, and fails if it never does. */
export const gate = (name) => `timeout 10 sh -c 'until test -e /t/${name}; do sleep 0.02; done'`;

/** What the host's `debug` tasks said, in order. */
export function said(result, host = 'h1') {
  const told = result.tasks.filter((event) => event.host === host && event.status === 'ok');
  return told.flatMap(({ message }) => message ?? []);
}

/** The status of each of the host's tasks, by name. */
export function statuses(result, host = 'h1') {
  return Object.fromEntries(result.tasks.filter((e) => e.host === host).map(({ task, status }) => [task, status]));
}

export async function linesOf(lab, host, name) {
  return (await lab.sh(host, `cat /t/${name} 2>/dev/null; true`)).split('\n').filter(Boolean);
}

/** Resolves once a running kprov has printed something that matches. */
export async function printed(child, pattern) {
  let output = '';
  child.stdout.on('data', (text) => (output += text));
  for (let waited = 0; !pattern.test(output); waited += 20) {
    assert.ok(waited < 15_000, `kprov did not print ${pattern}, but:\n${output}`);
    await sleep(20);
  }
}
