// Turns a seed into a scenario that the model can judge, and says what each of its runs must do.
import { isDeepStrictEqual } from 'node:util';
import { seeded } from '../support/interruptions.js';
import { drawRole } from './generator.js';
import { startingFiles } from './layouts.js';
import { Unspecified } from './model-modules.js';
import { modelApply } from './model.js';
import { flatten, referencesOf, rewrite } from './tasks.js';

/** How the first run ends: a task fails, a host cannot be reached, or kprov gets a signal while a task is held. */
const FAULTS = ['failure', 'failure', 'failure', 'SIGKILL', 'SIGKILL', 'SIGKILL', 'SIGINT', 'down', undefined];
const TRIES_FOR_A_FAULT = 12;

export function scenarioOf(seed) {
  const random = seeded(`model ${seed}`);
  const pick = (list) => list[random(list.length)];
  const scenario = repair(drawRole(random));
  const kind = pick(FAULTS);
  const { points } = expectationsOf(scenario).clean;

  function withFault() {
    if (kind === 'down') return { ...scenario, fault: { kind, points: [pick(scenario.hosts)] } };
    const { task, label } = pick(points);
    const onAllHosts = scenario.hosts.map((host) => label.replace(/^\w+/, host));
    return { ...scenario, fault: { kind, task, points: random(3) === 0 ? onAllHosts : [label] } };
  }
  if (!kind || points.length === 0) return scenario;
  const sound = Array.from({ length: TRIES_FOR_A_FAULT }, withFault).filter(isSound);
  return (random(4) > 0 && sound.find(leavesHandler)) || (sound[0] ?? scenario);
}

/** Whether the fault leaves a handler pending that the next run does not notify again. Such faults tell the most. */
function leavesHandler(scenario) {
  const { faulty, clean } = expectationsOf(scenario);
  const ran = Object.values(clean.journals).flatMap((journal) => journal.map(({ label }) => label));
  return [...faulty.pending].some((label) => !ran.includes(label));
}

/** The model's outcomes: of the `faulty` run if there is one, of the `clean` run, and of the `second` clean run. */
export function expectationsOf(scenario) {
  const start = startingFiles(scenario);
  const faulty = scenario.fault && modelApply(scenario, start, scenario.fault);
  const clean = modelApply(scenario, faulty?.files ?? start);
  return { start, faulty, clean, second: modelApply(scenario, clean.files) };
}

/** Drops the tasks for which the manual has no answer, and whatever refers to a task that is gone. */
export function repair({ fault, ...scenario }) {
  for (;;) {
    const unusable = findDangling(scenario) ?? findUnspecified(scenario)?.task;
    if (!unusable) return { ...scenario, fault };
    scenario.tasks = rewrite(scenario.tasks, (task) => (task.id === unusable.id ? [] : [task]));
  }
}

/**
 * Whether the fault stops the first run, and the role is one that can resume from there. Not every role can: a task
 * with `when: t1.changed` is never run if t1 made its change in the run before.
 */
export function isSound(scenario) {
  if (!scenario.fault) return true;
  if (findUnspecified(scenario)) return false;
  const { start, faulty, clean } = expectationsOf(scenario);
  return !faulty.succeeded && isDeepStrictEqual(comparable(clean.files), comparable(modelApply(scenario, start).files));
}

/** The files, with the lines of the shared one sorted, since its edits may come in any order. */
export function comparable(machines) {
  const sorted = structuredClone(machines);
  for (const { 'shared/backends': shared } of Object.values(sorted))
    if (shared) shared.text = shared.text.split('\n').sort().join('\n');
  return sorted;
}

/** An id is also of no use to `needs` in a role that is listed twice, where the manual does not say which is meant. */
function findDangling({ tasks, instances }) {
  const ids = flatten(tasks).map(({ id }) => id);
  const isAmbiguous = ({ needs }) => instances.length > 1 && needs?.length > 0;
  return flatten(tasks).find((task) => isAmbiguous(task) || referencesOf(task).some((id) => !ids.includes(id)));
}

function findUnspecified(scenario) {
  try {
    expectationsOf(scenario);
  } catch (error) {
    if (error instanceof Unspecified) return error;
    throw error;
  }
}
