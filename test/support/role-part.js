import { cpSync } from 'node:fs';
import { join } from 'node:path';
import { ClusterPlan } from '../../src/kubernetes/model/cluster-plan.ts';
import { roleProject, ROOT } from './project.js';

const UNSET = Object.fromEntries(ClusterPlan.required.map((key) => [key, false]));

/** A project that runs one task file of the `kubernetes` role, with `cluster` in place of the parts of the plan that it reads. */
export function rolePart(lab, file, { cluster, vars, hosts }) {
  const tasks = [{ import_tasks: file }];
  const files = { 'roles/test/meta/main.yml': { copy_of: 'kubernetes' } };
  const project = roleProject(lab, tasks, {
    hosts,
    files,
    vars: { ...vars, kubernetes_cluster: { ...UNSET, ...cluster } },
  });
  for (const folder of ['tasks', 'defaults', 'vars']) {
    const [from, to] = [join(ROOT, 'roles/kubernetes', folder), join(project.folder, 'roles/test', folder)];
    cpSync(from, to, { recursive: true, force: false });
  }
  return project;
}
