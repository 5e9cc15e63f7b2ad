import type { Module } from '../modules/module.ts';
import { fields, type TSchema } from '../schema/types.ts';
import { helmRelease } from './addons/helm.ts';
import { manifest } from './addons/manifest.ts';
import { FEATURES } from './features.ts';
import { HEALTH_VARIABLES } from './health/checks.ts';
import { preflight } from './health/preflight.ts';
import { PLAN_MODULES } from './plan/modules.ts';

/** The `kubernetes` role's variables. `npm run generate` writes its defaults and its schema from these. */
export const KubernetesVariables = fields(
  Object.fromEntries(
    [...FEATURES.map(({ variables = {} }) => variables), HEALTH_VARIABLES].flatMap(Object.entries<TSchema>),
  ),
);

/** These work in any role. */
export const clusterModules: readonly Module[] = [manifest, helmRelease];

export const kubernetesRoleModules: readonly Module[] = [
  ...PLAN_MODULES,
  preflight,
  ...FEATURES.flatMap(({ modules }) => modules),
];
