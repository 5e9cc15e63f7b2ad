import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { parse, stringify } from 'yaml';
import { KubernetesVariables } from '../src/kubernetes/index.ts';
import { mapValues } from '../src/schema/types.ts';

export const ROLES = join(import.meta.dirname, '../roles');

export const readYaml = (...path) => parse(readFileSync(join(ROLES, ...path), 'utf8'));

export const KUBERNETES_DEFAULTS = mapValues(KubernetesVariables.properties, (schema) => schema.default);

/** The defaults of a role that ships with kprov. */
export const defaultsOf = (role) => (role === 'kubernetes' ? KUBERNETES_DEFAULTS : readYaml(role, 'defaults/main.yml'));

export function defaultsFiles() {
  const header =
    '# Written by `npm run generate`. docs/kubernetes-variables.md describes each. Null leaves the choice to kprov.';
  const lines = Object.entries(KUBERNETES_DEFAULTS).map(
    ([name, value]) => `${name}: ${stringify(value, { collectionStyle: 'flow', lineWidth: 0 })}`,
  );
  return { 'roles/kubernetes/defaults/main.yml': `${header}\n${lines.join('')}` };
}
