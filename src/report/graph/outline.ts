import { basename } from 'node:path';
import type { Host } from '../../config/inventory.ts';
import type { Chain } from '../../engine/compile/chain.ts';
import type { Step } from '../../engine/compile/step.ts';
import { nameOf } from '../../engine/run/task/task-event.ts';
import { groupsOf } from '../../groups-of.ts';
import { memoize } from '../../memoize.ts';
import { HostNames } from '../host-names.ts';
import { predecessorsIn, type Predecessor } from './sources.ts';

/** A box with more tasks has a line for each file, with the names that fit. */
const BOX = { tasks: 7, lineLength: 70 };

/** A graph as it is drawn: one lane for the hosts that have the same tasks, and one box for tasks in a row. */
export interface GraphOutline {
  lanes: { title: string; boxes: { id: string; lines: string[] }[] }[];
  /** One with a label is a wait for other hosts. */
  arrows: { from: string; to: string; label?: string | undefined }[];
}

export function outlineOf(chains: ReadonlyMap<Host, Chain>, hosts: readonly Host[], verbose: boolean): GraphOutline {
  const signatures = new Map<Chain, string>();
  const signatureOf = (chain: Chain): string =>
    memoize(signatures, chain, () => chain.steps.map(({ frame }) => frame.key).join('\n'));
  const members = hosts.flatMap((host) => {
    const chain = chains.get(host);
    return chain?.steps.length ? { name: host.name, chain } : [];
  });
  const alike = [...groupsOf(members, ({ chain }) => signatureOf(chain)).values()];
  const modelOf = new Map(alike.flatMap((same) => same.map(({ chain }) => [chain.host, same[0].chain] as const)));
  const predecessors = predecessorsIn(chains, modelOf, (step) => verbose || !step.handler);

  const hostNames = new HostNames(hosts);
  const boxOf = new Map<Step, string>();
  const continues = continuations(predecessors);
  const lanes = alike.map((same, lane) => {
    const runs: Step[][] = [];
    for (const step of same[0].chain.steps.filter((one) => predecessors.has(one))) {
      if (!continues.has(step) || continues.get(step) !== runs.at(-1)?.at(-1)) runs.push([]);
      runs.at(-1)?.push(step);
      boxOf.set(step, `b${lane}_${runs.length}`);
    }
    const names = same.map(({ name }) => name);
    return {
      title: `${hostNames.list(names, 50)}${names.length > 2 ? ` (${names.length} hosts)` : ''}`,
      boxes: runs.map((run, index) => ({ id: `b${lane}_${index + 1}`, lines: linesOf(run, verbose) })),
    };
  });
  const arrows = [...predecessors].flatMap(([step, own]) =>
    own.map((predecessor) => ({
      from: boxOf.get(predecessor.step) ?? '',
      to: boxOf.get(step) ?? '',
      label: predecessor.wait,
    })),
  );
  return { lanes, arrows: arrows.filter(({ from, to, label }) => from !== to || label) };
}

/** For each step that may share a box with the one before it, that one: nothing else leaves it or enters the step. */
function continuations(predecessors: ReadonlyMap<Step, Predecessor[]>): Map<Step, Step> {
  const followers = new Map<Step, number>();
  for (const { step } of [...predecessors.values()].flat()) followers.set(step, (followers.get(step) ?? 0) + 1);
  const continues = new Map<Step, Step>();
  for (const [step, [only, other]] of predecessors) {
    if (!only || other || only.wait || followers.get(only.step) !== 1) continue;
    if (roleOf(only.step) === roleOf(step)) continues.set(step, only.step);
  }
  return continues;
}

function roleOf({ frame }: Step): string {
  return frame.roles[0]?.name ?? '';
}

/** Led by the tasks' role. */
function linesOf(run: readonly Step[], verbose: boolean): string[] {
  const title = run.slice(0, 1).map(roleOf);
  if (verbose || run.length <= BOX.tasks) return [...title, ...run.map(labelOf)];
  const byFile = groupsOf(run, ({ frame }) => frame.task.at.file.path);
  return [...title, ...[...byFile].map(([path, steps]) => lineOf(basename(path), [...new Set(steps.map(labelOf))]))];
}

function lineOf(file: string, [first = '', ...rest]: readonly string[]): string {
  let line = `${file}: ${first}`;
  for (const [index, name] of rest.entries()) {
    if (`${line}, ${name}`.length > BOX.lineLength) return `${line} and ${rest.length - index} more`;
    line += `, ${name}`;
  }
  return line;
}

function labelOf({ frame, handler, include }: Step): string {
  if (include) return `${nameOf(frame.task)} (compiled when it runs)`;
  return nameOf(frame.task) + (handler ? ' (handler)' : frame.runOnce ? ' (once)' : '');
}
