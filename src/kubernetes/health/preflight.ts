import { groupsOf } from '../../groups-of.ts';
import { TaskFailure, type HostReader } from '../../modules/module.ts';
import { textsIn } from '../../schema/types.ts';
import type { ClusterPlan, NodePlan } from '../model/cluster-plan.ts';
import { rangesOf, type ClusterSettings } from '../model/cluster-settings.ts';
import {
  isJoining,
  type CheckedHost,
  type ClusterSpec,
  type ClusterState,
  type Stage,
} from '../model/cluster-state.ts';
import type { Finding } from '../model/finding.ts';
import { isRead, type InventoryHost } from '../model/inventory-host.ts';
import type { NodeState } from '../model/node-state.ts';
import { pick, type Values } from '../model/schemas.ts';
import { tryPathsWithListeners } from '../network/ports/connections.ts';
import { pathsToTry } from '../network/ports/paths.ts';
import { NETWORK_VARIABLES } from '../network/variables.ts';
import { inspectHost, timeEtcdWrite } from '../observe/inspection.ts';
import { clusterSettings } from '../role/cluster-settings.ts';
import { roleModule, step } from '../role/module.ts';
import { clusterPlan, inventoryHosts, variables, type Variable } from '../role/variables.ts';
import { runChecks } from './checks.ts';

/** What several hosts have alike comes once, and each fix comes once after all that it applies to. */
export function listFindings(findings: readonly Finding[]): string {
  const kinds = groupsOf(findings, ({ id, severity, fix }) => [id, severity, fix].join());
  return [...kinds.values()]
    .flatMap((kind) => [
      ...[...groupsOf(kind, ({ summary, evidence }) => [summary, evidence].join()).values()].flatMap(entry),
      `  Fix: ${kind[0].fix}`,
    ])
    .join('\n');
}

function entry(alike: [Finding, ...Finding[]]): string[] {
  const [{ id, severity, summary, evidence }] = alike;
  const hosts = alike.flatMap((one) => one.hosts).join(', ');
  const heading = `- ${severity === 'warning' ? 'warning: ' : ''}${hosts}: ${summary} [${id}]`;
  return evidence === undefined ? [heading] : [heading, `  ${evidence}`];
}

/** Undefined if there are only warnings. */
export function refusalFor(findings: readonly Finding[]): TaskFailure | undefined {
  const faults = findings.filter(({ severity }) => severity === 'fault');
  if (faults.length === 0) return undefined;
  const warnings = findings.filter(({ severity }) => severity === 'warning');
  const ids = [...new Set(faults.map(({ id }) => id))];
  return new TaskFailure(`refusing to go on:\n${listFindings([...faults, ...warnings])}`, {
    hint: `to go on regardless, set kubernetes_skip_checks: [${ids.join(', ')}]`,
  });
}

function stageOf({ action, resumes, upgrades }: NodePlan, { record }: NodeState): Stage {
  if (action === 'keep') return upgrades ? 'upgrading' : 'serving';
  return resumes || record ? 'resuming' : 'new';
}

const NETWORK_SETTINGS = pick(NETWORK_VARIABLES, 'kubernetes_flannel_sha256', 'kubernetes_cilium_values');

/** The cluster as it is planned, before any host has been inspected. */
export function plannedCluster(
  plan: ClusterPlan,
  hosts: readonly InventoryHost[],
  settings: ClusterSettings,
  network: Values<typeof NETWORK_SETTINGS>,
): ClusterState {
  const checked = hosts.filter(isRead).flatMap((host): CheckedHost[] => {
    const own = Object.hasOwn(plan.nodes, host.name) ? plan.nodes[host.name] : undefined;
    return own ? [{ ...host, stage: stageOf(own, host.state), ip: own.ips[0], plan: own }] : [];
  });
  const spec: ClusterSpec = {
    purpose: 'apply',
    isNew: plan.ca === null,
    version: plan.version ?? plan.minor,
    ...rangesOf(settings),
    plan,
    settings,
    applied: plan.upgrade ? hosts.find(({ name }) => name === plan.leader)?.state?.record?.settings : undefined,
    network: {
      flannelIsStock: network.kubernetes_flannel_sha256 === null,
      ciliumValues: network.kubernetes_cilium_values,
    },
    today: new Date(),
  };
  return { hosts, checked, spec };
}

async function inspect(
  anyHost: HostReader,
  checked: CheckedHost,
  { plan, settings }: ClusterSpec,
): Promise<CheckedHost> {
  const host = await anyHost.on(checked.name);
  const [resolvConf] = textsIn(settings?.kubernetes_config_kubelet_configuration['resolvConf']);
  const inspection = await inspectHost(host, { joined: !isJoining(checked), endpoint: plan?.endpoint, resolvConf });
  const etcdWriteMs = checked.role === 'master' && checked.stage === 'new' ? await timeEtcdWrite(host) : undefined;
  return { ...checked, state: { ...checked.state, inspection: { ...inspection, etcdWriteMs } } };
}

/** With those `found` in other ways, and without those that any of their hosts skips. */
export function preflightFindings(cluster: ClusterState, found: readonly Finding[] = []): Finding[] {
  const skipped = new Map(cluster.checked.map(({ name, settings }) => [name, settings.skippedChecks]));
  return [...runChecks(cluster), ...found].filter(
    ({ id, hosts }) => !hosts.some((name) => skipped.get(name)?.includes(id)),
  );
}

/** A run in which no node joins or is upgraded asks the hosts nothing. */
async function checkHosts(anyHost: HostReader, planned: ClusterState): Promise<Finding[]> {
  const grows = planned.checked.some(isJoining);
  const needsInspection = ({ stage, role }: CheckedHost): boolean =>
    stage !== 'serving' || (grows && role === 'master');
  const checked = await Promise.all(
    planned.checked.map(async (host) => (needsInspection(host) ? inspect(anyHost, host, planned.spec) : host)),
  );
  const cluster = { ...planned, checked };
  const newHosts = new Set(checked.filter(({ stage }) => stage === 'new').map(({ name }) => name));
  return preflightFindings(cluster, await tryPathsWithListeners(anyHost, pathsToTry(cluster), newHosts));
}

/** The engine probes again after a failure, which here would only wait for the same timeouts twice. */
const checkOnce: Variable<(host: HostReader) => Promise<Finding[]>> = (controller) => {
  const [plan, hosts] = [clusterPlan(controller), inventoryHosts(controller)];
  const planned = plannedCluster(plan, hosts, clusterSettings(controller), variables(NETWORK_SETTINGS)(controller));
  let findings: Promise<Finding[]> | undefined;
  return (host) => (findings ??= checkHosts(host, planned));
};

export const preflight = roleModule(
  {
    name: 'kubernetes_preflight',
    summary: 'Checks all hosts, and the ways between them, and refuses with every fault at once.',
    keepsSecrets: true,
  },
  step({
    variables: { checkOnce },
    probe: ({ checkOnce }, host) => checkOnce(host),
    diff(_, findings) {
      const failure = refusalFor(findings);
      if (failure) throw failure;
      return { message: listFindings(findings) || undefined };
    },
  }),
);
