// What must hold after a run. `run` is what kprov said, `seen` what the hosts show, `model` what the model expects,
// and `before` the model's outcome of the apply before this one.
import assert from 'node:assert/strict';
import { isDeepStrictEqual } from 'node:util';
import { comparable } from './scenario.js';
import { SECRETS } from './values.js';

const show = JSON.stringify;

function assertNone(problems) {
  assert.ok(problems.length === 0, problems.join('\n'));
}

/** The two lists hold the same values equally often, in any order. */
function assertSame(actual, expected) {
  const extra = [...actual];
  const missing = expected.filter((value) => !(extra.includes(value) && extra.splice(extra.indexOf(value), 1)));
  assertNone([...extra.map((value) => `not in the model: ${value}`), ...missing.map((value) => `missing: ${value}`)]);
}

function exitStatus({ run, status }) {
  const failures = run.events.filter((event) => event.status === 'failed').map((event) => show(event));
  const said = run.events.length > 0 ? failures.join('\n') : run.outputs.stdout;
  assert.ok(run.status === status, `the exit status is ${run.status}, not ${status}\n${said}\n${run.outputs.stderr}`);
}

/** A fault is used only where the model ends the same with and without it, so this covers a resumed run too. */
function files({ seen, model }) {
  const [actual, expected] = [seen.files, model.files].map(comparable);
  const differences = (machine) =>
    Object.keys({ ...actual[machine], ...expected[machine] })
      .map((path) => [path, actual[machine][path], expected[machine][path]])
      .filter(([, is, should]) => !isDeepStrictEqual(is, should))
      .map(([path, is, should]) => `on ${machine}, ${path} is ${show(is)}, not ${show(should)}`);
  assertNone(Object.keys(expected).flatMap(differences));
}

/**
 * Each host's commands and handlers ran on the right machine, in order, and no more often than in the model. The
 * handlers that the run before left pending have run too. The manual leaves open at which flush they do.
 */
function commands({ seen, model, before }) {
  const { pending = [], optional = [] } = before ?? {};
  const problems = [];
  for (const [machine, journal] of Object.entries(seen.journals))
    for (const [host, entries] of Object.entries(model.journals)) {
      const actual = journal.filter((label) => label.startsWith(`${host}.`));
      const expected = entries.filter((entry) => entry.machine === machine).map(({ label }) => label);
      const spare = new Set([...pending, ...optional]);
      const awaited = [...expected];
      const isAllowed = (label) => (label === awaited[0] ? awaited.shift() : spare.delete(label));
      if (!actual.every(isAllowed) || awaited.length > 0)
        problems.push(`${machine} ran ${show(actual)}, not ${show(expected)}`);
    }
  const all = Object.values(seen.journals).flat();
  const lost = [...pending].filter((label) => !all.includes(label));
  assertNone([...problems, ...lost.map((label) => `the pending handler ${label} did not run`)]);
}

/** A URL is asked once for each task that runs, and never for one that is skipped or blocked. */
function requests({ seen, model }) {
  assertSame(seen.requests, model.requests);
}

/** kprov reports as changed or failed exactly the tasks that the model does. `commands` sees to the handlers. */
function statuses({ run, model }) {
  const notable = (tasks) =>
    tasks
      .filter(({ name, status }) => /: t\d/.test(name) && ['changed', 'failed'].includes(status))
      .filter(({ name }) => !model.open.includes(name))
      .map(({ name, status }) => `${name} ${status}`);
  assertSame(notable(run.events), notable(model.ended));
}

/** A plan leaves the files alone, and runs no command. */
function readOnly({ seen, before }) {
  files({ seen, model: before });
  assertSame(Object.values(seen.journals).flat(), []);
}

/** The plan showed each change of the apply, or said that the task is unknown. */
function predicted({ run, plan }) {
  exitStatus({ run: plan, status: plan.events.some(({ status }) => status === 'changed') ? 2 : 0 });
  const planned = (name) => plan.events.filter((event) => event.name === name).map(({ status }) => status);
  assertNone(
    run.events
      .filter(({ name, status }) => status === 'changed' && !/changed|unknown/.test(planned(name).join()))
      .map(({ name }) => `${name} changed, but the plan said ${planned(name).join(', ') || 'nothing of it'}`),
  );
}

function secrets({ run }) {
  assertNone(
    Object.entries(run.outputs).flatMap(([output, text]) =>
      Object.entries(SECRETS)
        .map(([template, value]) => [template, text.indexOf(value), value.length])
        .filter(([, at]) => at >= 0)
        .map(
          ([template, at, length]) => `${output} shows ${template}: ${text.slice(Math.max(0, at - 120), at + length)}`,
        ),
    ),
  );
}

export const CHECKS = { exitStatus, files, commands, requests, statuses, readOnly, predicted, secrets };
