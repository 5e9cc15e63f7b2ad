// The engine against a model. Each seed gives a role (generator.js) and a fault (scenario.js). kprov runs it on the
// lab (role.js, runner.js, hosts.js), and each run must do what the model says (model.js, checks.js).
//
//   KPROV_MODEL_SEEDS=1-300   the seeds, as ranges or numbers with commas between
//   KPROV_MODEL_CHECKS=files  only these of checks.js, to look past a known failure
//   KPROV_MODEL_SHRINK=0      the seconds that all failures together get for shrinking; default 180
import assert from 'node:assert/strict';
import { availableParallelism } from 'node:os';
import { useLab } from '../lab/hooks.js';
import { rounds } from '../support/rounds.js';
import { CHECKS } from './checks.js';
import { Hosts } from './hosts.js';
import { roleFiles } from './role.js';
import { runScenario } from './runner.js';
import { scenarioOf } from './scenario.js';
import { shrink } from './shrink.js';

const DEFAULT_SEEDS = rounds({ few: '1-24', all: '1-300' });
const { KPROV_MODEL_SEEDS = DEFAULT_SEEDS, KPROV_MODEL_CHECKS, KPROV_MODEL_SHRINK = 180 } = process.env;
const SEEDS = KPROV_MODEL_SEEDS.split(',').flatMap((range) => {
  assert.match(range, /^\d+(-\d+)?$/, 'KPROV_MODEL_SEEDS takes numbers and ranges, as in 7,20-30');
  const [first, last = first] = range.split('-').map(Number);
  return Array.from({ length: last - first + 1 }, (_, i) => first + i);
});
const ONLY = KPROV_MODEL_CHECKS?.split(',') ?? Object.keys(CHECKS);
for (const name of ONLY) assert.ok(name in CHECKS, `KPROV_MODEL_CHECKS: there is no check "${name}"`);
/** An apply locks its hosts, so each seed that runs beside another needs hosts of its own. */
const LANES = Math.min(SEEDS.length, availableParallelism(), 4);

describe('the engine against its model', function () {
  this.timeout(20 * 60_000);
  const lab = useLab({ hosts: LANES * Hosts.COUNT });
  const reports = new Map();
  let shrinkingMs = KPROV_MODEL_SHRINK * 1000;
  let lanes;

  /** Resolves with the story of the seed's failure, if it has one. */
  async function tryOut(seed, hosts) {
    const run = (scenario) => runScenario(scenario, hosts, ONLY);
    const scenario = scenarioOf(seed);
    const failure = await run(scenario);
    if (!failure) return undefined;
    const began = Date.now();
    const smallest = await shrink(scenario, failure, run, began + shrinkingMs);
    shrinkingMs -= Date.now() - began;
    return storyOf(seed, smallest);
  }

  /** Starts the seed and the next few, each once the one before it in its lane has ended. */
  function startFrom(index) {
    lanes ??= Array.from({ length: LANES }, (_, i) => ({ hosts: new Hosts(lab, 1 + i * Hosts.COUNT) }));
    for (const [i, seed] of SEEDS.entries()) {
      if (i < index || i >= index + 2 * LANES || reports.has(seed)) continue;
      const lane = lanes[i % LANES];
      lane.last = Promise.resolve(lane.last)
        .then(() => tryOut(seed, lane.hosts))
        .catch((error) => error.stack);
      reports.set(seed, lane.last);
    }
  }

  for (const [index, seed] of SEEDS.entries())
    it(`seed ${seed}`, async () => {
      startFrom(index);
      const story = await reports.get(seed);
      if (story) assert.fail(story);
    });
});

function storyOf(seed, { scenario, failure }) {
  const { hosts, layouts, instances, fault } = scenario;
  const role = Object.entries(roleFiles(scenario)).filter(([path]) => path.startsWith('roles/'));
  return [
    `${failure.step} fails the check "${failure.check}". To repeat it: KPROV_MODEL_SEEDS=${seed}\n${failure.message}\n`,
    `Hosts: ${hosts.map((host) => `${host} (${layouts[host]})`).join(', ')}. Instances: ${instances.join(', ')}.`,
    `Fault: ${fault ? `${fault.kind} at ${fault.points.join(', ')}` : 'none'}.\n`,
    ...role.map(([path, text]) => `# ${path}\n${text}`),
  ].join('\n');
}
