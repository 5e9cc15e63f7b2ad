import type { Controller } from '../modules/module.ts';
import { validateValue } from '../schema/validate.ts';
import { fields, type Static, type TSchema } from '../schema/types.ts';
import { BUNDLE_VARIABLES } from './variables/bundle.ts';
import { CERTIFICATES_VARIABLES } from './variables/certificates.ts';
import { CLUSTER_VARIABLES } from './variables/cluster.ts';
import { DISRUPTION_VARIABLES } from './variables/disruption.ts';
import { HOSTS_VARIABLES } from './variables/hosts.ts';
import { NETWORK_VARIABLES } from './variables/network.ts';

/** The `kubernetes` role's variables. Their defaults are in the role. */
export const KubernetesVariables = fields({
  ...CLUSTER_VARIABLES,
  ...NETWORK_VARIABLES,
  ...DISRUPTION_VARIABLES,
  ...CERTIFICATES_VARIABLES,
  ...HOSTS_VARIABLES,
  ...BUNDLE_VARIABLES,
});

export type Settings = Static<typeof KubernetesVariables>;

/** Reads one of the role's variables for a module. */
export function setting<Name extends keyof Settings>(controller: Controller, name: Name): Settings[Name] {
  return validateValue(
    controller.variable(name),
    KubernetesVariables.properties[name] as TSchema,
    name,
  ) as Settings[Name];
}

export function settings<Name extends keyof Settings>(
  controller: Controller,
  names: readonly Name[],
): Pick<Settings, Name> {
  return Object.fromEntries(names.map((name) => [name, setting(controller, name)])) as Pick<Settings, Name>;
}
