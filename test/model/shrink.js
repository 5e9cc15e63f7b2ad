// Makes a failing scenario smaller, one step at a time, for as long as it fails the same check.
import { isSound, repair } from './scenario.js';
import { flatten, rewrite, SECTIONS } from './tasks.js';

const KEYWORDS = ['when', 'notify', 'delegate_to', 'run_once', 'needs', 'ignore_errors'];

/** `run` resolves with a scenario's failure, if it has one. Stops at `deadline` with the smallest one so far. */
export async function shrink(scenario, failure, run, deadline) {
  const tried = new Set([JSON.stringify(scenario)]);
  let before;
  while (before !== scenario) {
    before = scenario;
    for (const step of stepsFor(scenario)) {
      const smaller = repair(step(scenario));
      const key = JSON.stringify(smaller);
      if (Date.now() > deadline || tried.has(key) || smaller.tasks.length === 0 || !isSound(smaller)) continue;
      tried.add(key);
      const found = await run(smaller);
      if (found?.check === failure.check) [scenario, failure] = [smaller, found];
    }
  }
  return { scenario, failure };
}

/** Functions from a scenario to a smaller one, the boldest first. */
function* stepsFor({ tasks }) {
  const all = flatten(tasks);
  const replacing = (ids, change) => (scenario) => ({
    ...scenario,
    tasks: rewrite(scenario.tasks, (task) => (ids.includes(task.id) ? change(task) : [task])),
  });

  yield (scenario) => ({ ...scenario, fault: undefined });
  for (const instance of ['a', 'b']) yield (scenario) => ({ ...scenario, instances: [instance] });
  yield withoutLastHost;
  yield withoutLastHost;
  const ids = all.filter(({ block }) => !block).map(({ id }) => id);
  for (let size = Math.ceil(ids.length / 2); size >= 1; size = Math.floor(size / 2))
    for (let end = ids.length; end > 0; end -= size) yield replacing(ids.slice(Math.max(0, end - size), end), () => []);
  for (const task of all) {
    if (task.block) yield replacing([task.id], (block) => SECTIONS.flatMap((section) => block[section]));
    if (task.loop) yield replacing([task.id], (looped) => [{ ...looped, loop: looped.loop.slice(-1) }]);
    for (const keyword of KEYWORDS) yield replacing([task.id], (same) => [{ ...same, [keyword]: undefined }]);
  }
}

function withoutLastHost(scenario) {
  const last = scenario.hosts.at(-1);
  const isNeeded = last === 'h1' || flatten(scenario.tasks).some(({ needs }) => needs?.[0]?.hosts === last);
  return isNeeded ? scenario : { ...scenario, hosts: scenario.hosts.slice(0, -1) };
}
