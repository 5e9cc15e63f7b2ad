import { InputError } from '../../diagnostics/diagnostic.ts';
import type { Controller } from '../../modules/module.ts';
import {
  isMap,
  mapValues,
  requiredKeys,
  textsIn,
  valueAt,
  type Static,
  type TObject,
  type TSchema,
  type Type,
} from '../../schema/types.ts';
import { validateValue } from '../../schema/validate.ts';
import { ClusterPlan, planOf, type NodePlan } from '../model/cluster-plan.ts';
import { inventoryHost, NO_SETTINGS, NodeReport, type InventoryHost } from '../model/inventory-host.ts';
import type { NodeRole } from '../model/record.ts';
import type { Values } from '../model/schemas.ts';

/** Reads and validates what a module takes from the role's variables. It throws `InputError` for a wrong value. */
export type Variable<Value, From = Controller> = (controller: From) => Value;

/** The part of a controller that also exists outside a run. */
export type HostVariables = Pick<Controller, 'variable' | 'isSecretVariable'>;

export function variable<Name extends string, Schemas extends Record<Name, TSchema>>(
  schemas: Schemas,
  name: Name,
): Variable<Static<Schemas[Name]>, HostVariables> {
  return (controller) => validateValue<Schemas[Name]>(controller.variable(name), schemas[name], name);
}

/** A whole group of variables, by name. */
export function variables<Schemas extends Type.TProperties>(schemas: Schemas): Variable<Values<Schemas>, HostVariables>;
export function variables(schemas: Type.TProperties): Variable<unknown, HostVariables> {
  return (controller) => mapValues(schemas, (schema, name) => validateValue(controller.variable(name), schema, name));
}

/** kprov made the value from the same schema, so it is enough to know it by its keys. */
function isResult<Schema extends TObject>(value: unknown, schema: Schema): value is Static<Schema> {
  return isMap(value) && requiredKeys(schema).every((key) => key in value);
}

/** What an earlier task has registered, or the command line has handed to the role. */
export function registered<Schema extends TObject>(name: string, schema: Schema): Variable<Static<Schema>> {
  return (controller) => {
    const value = controller.variable(name);
    if (isResult(value, schema)) return value;
    throw new InputError({ message: `only the kubernetes role may set ${name}`, about: { variables: [[name]] } });
  };
}

export const clusterName: Variable<string> = ({ inventoryName }) => inventoryName;
export const clusterPlan = registered('kubernetes_cluster', ClusterPlan);
export const nodePlan: Variable<NodePlan> = (controller) => planOf(clusterPlan(controller), controller.hostName);
export const exactVersion: Variable<string> = (controller) => String(controller.variable('kubernetes_exact'));

/** Every host of `masters` and `workers`, or those that are named, with what was read there. */
export function inventoryHosts(controller: Controller, only?: readonly string[]): InventoryHost[] {
  return controller.peers('kubernetes_found', only).flatMap(({ value, ...peer }) => {
    const { state, settings = NO_SETTINGS } = isResult(value, NodeReport) ? value : {};
    return inventoryHost(peer, settings, state) ?? [];
  });
}

/** The names in one of the inventory's groups. */
export function groupOf(name: 'masters' | 'workers'): Variable<string[]> {
  return (controller) => textsIn(valueAt(controller.variable('groups'), [name]));
}

export const ownRole: Variable<NodeRole> = (controller) =>
  textsIn(controller.variable('group_names')).includes('masters') ? 'master' : 'worker';

/** The role's schema has checked the ids. */
export const skippedChecks: Variable<string[], HostVariables> = (controller) =>
  textsIn(controller.variable('kubernetes_skip_checks'));
