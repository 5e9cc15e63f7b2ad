// Prints the seconds that `apply` spends on the controller between validating and its first change: on the plan and both graphs.
// No lab holds 5,000 hosts, so what they would answer is made up: all are bare. The planning is the real one.
//   node observed.js INVENTORY ROLES     (bundled, as suites/offline.js does)
import assert from 'node:assert/strict';
import { loadProject } from '../../src/config/project.ts';
import { Resolved } from '../../src/config/scope.ts';
import { compile } from '../../src/engine/compile/compile.ts';
import { Frames } from '../../src/engine/evaluate/frame.ts';
import { validate } from '../../src/engine/validate/validate.ts';
import { Variables } from '../../src/engine/evaluate/variables.ts';
import { NO_SETTINGS } from '../../src/kubernetes/model/inventory-host.ts';
import { PLAN_SETTINGS, planCluster } from '../../src/kubernetes/plan/cluster.ts';
import { declaredSettings } from '../../src/kubernetes/role/cluster-settings.ts';
import { variables as roleVariables } from '../../src/kubernetes/role/variables.ts';
import { builtInModules } from '../../src/built-in-modules.ts';
import { hostState } from '../support/host-state.js';

const [inventory, builtInRoles] = process.argv.slice(2);
const project = await loadProject({ inventory, overrides: [], builtInModules, builtInRoles });
validate(project, {});

const hosts = [...project.inventory.hosts.values()];
const bare = { record: null, unfinished: null, ca: null, has: {}, kubeletRuns: false, api: null };
const states = new Map(hosts.map((host) => [host, { ...hostState(host.address), ...bare }]));
const frames = new Frames();
const variables = new Variables(project, frames, (host) => states.get(host).facts);

function compilePart(part) {
  const yes = () => true;
  const context = { project, hosts, frames, selected: new Set(hosts), runtime: {} };
  const options = { part, variables: variables.forecast(), isReady: yes, wantsTags: yes, concurrency: Infinity };
  const { vertices } = compile({ ...context, ...options });
  project.problems.throwIfAny();
  return vertices;
}

function plan() {
  const scope = variables.scope(hosts[0]);
  const controller = { variable: (name) => scope.get([name]), isSecretVariable: () => false };
  const candidates = hosts.map((host) => {
    const works = host.groups.includes('workers');
    const { name, address, absent } = host;
    return {
      name,
      address,
      absent,
      works,
      role: works ? 'worker' : 'master',
      selected: true,
      settings: NO_SETTINGS,
      state: states.get(host),
    };
  });
  const [shared, others] = [declaredSettings(controller), roleVariables(PLAN_SETTINGS)(controller)];
  return planCluster({ name: 'kubernetes', hosts: candidates, settings: shared, others });
}

const began = performance.now();
compilePart('observations');
const cluster = new Resolved(plan());
for (const host of hosts) {
  variables.set(host, 'register', 'kubernetes_found', new Resolved({ state: states.get(host), settings: NO_SETTINGS }));
  variables.set(host, 'register', 'kubernetes_cluster', cluster);
}
const vertices = compilePart('roles');
const seconds = (performance.now() - began) / 1000;
const joins = vertices.filter(({ label }) => label.step?.frame.task.moduleName === 'kubeadm_join');
assert.equal(joins.length, hosts.length - 1);
console.log(seconds);
