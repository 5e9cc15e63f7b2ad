import type { HostReader } from '../../modules/module.ts';
import { fields, Type } from '../../schema/types.ts';
import { ask, get, problemIn } from '../clients/api.ts';
import { controllerManagerDiagnoser, nodeDiagnoser } from '../diagnosis/diagnosers.ts';
import type { ClusterNode } from '../model/cluster-plan.ts';
import {
  isSilent,
  itemsOf,
  kubeletVersionOf,
  LEASES,
  NODES,
  podsOnPath,
  type Lease,
  type List,
  type Node,
  type Pod,
} from '../model/objects.ts';
import { Names, orNull } from '../model/schemas.ts';
import { textOf } from '../observe/reads.ts';
import { roleModule, step } from '../role/module.ts';
import { clusterPlan } from '../role/variables.ts';
import { waitFor, waitForApi } from '../role/waiting.ts';

const API_SECONDS = 300;

interface Snapshot {
  /** By the host itself. */
  bootId: string;
  node: Node | undefined;
  /** The ids of the containers that the API believes to be running there. */
  containers: string[];
  problem: string | undefined;
}

async function snapshotOf(
  { cluster, name }: Pick<ClusterNode, 'cluster' | 'name'>,
  host: HostReader,
): Promise<Snapshot> {
  const master = await host.on(cluster.leader);
  const [bootId = '', node, pods] = await Promise.all([
    textOf(host, '/proc/sys/kernel/random/boot_id'),
    ask<Node>(master, `${NODES}/${name}`),
    ask<List<Pod>>(master, podsOnPath(name)),
  ]);
  const statuses = itemsOf(pods.body).flatMap(({ status }) => status.containerStatuses ?? []);
  return {
    bootId: bootId.trim(),
    node: node.body,
    containers: statuses.flatMap(({ state, containerID }) => (state?.running && containerID ? [containerID] : [])),
    problem: problemIn(pods, node),
  };
}

export const nodeStatus = roleModule(
  {
    name: 'kubernetes_node_status',
    summary: 'Notes how the node runs before it is disrupted, and whether its kubelet reports at all.',
    keepsSecrets: true,
  },
  step({
    variables: { cluster: clusterPlan },
    result: fields({
      reports: Type.Boolean(),
      version: orNull(Type.String()),
      boot_id: Type.String(),
      containers: Names,
    }),
    probe: snapshotOf,
    diff({ cluster, name }, { bootId, node, containers, problem }) {
      if (problem !== undefined) return waitForApi(cluster, problem, API_SECONDS);
      const reports = node !== undefined && !isSilent(node);
      return {
        result: { reports, version: node ? kubeletVersionOf(node) : null, boot_id: bootId, containers },
        // The tasks before it leave a node that reports as one that does.
        certain: reports,
        message: reports ? undefined : `${name} is not drained, because its kubelet does not report`,
      };
    },
  }),
);

/** Until the API no longer shows the pods as they were before a reboot. The parameters are from `nodeStatus`. */
export const rebootReported = step({
  params: { boot_id: Type.String(), containers: Names },
  variables: { cluster: clusterPlan },
  probe: snapshotOf,
  diff({ cluster, name, ...before }, { bootId, containers, problem }) {
    if (problem !== undefined) return waitForApi(cluster, problem, API_SECONDS);
    const outdated = bootId !== before.boot_id && containers.some((id) => before.containers.includes(id));
    return outdated
      ? waitFor(`the kubelet of ${name} to report its reboot`, API_SECONDS, nodeDiagnoser(cluster, name))
      : {};
  },
});

/** Until a node's kubelet renews its lease, or the cluster gives it up. It runs on a master. */
export const heartbeat = step({
  params: { node: Type.String() },
  // Clocks differ, so only a second renewal shows that the first was recent.
  variables: { cluster: clusterPlan, renewals: () => new Set<string | undefined>() },
  result: fields({ reports: Type.Boolean() }),
  async probe({ node, renewals }, master) {
    const [object, lease] = await Promise.all([
      get<Node>(master, `${NODES}/${node}`),
      get<Lease>(master, `${LEASES}/${node}`),
    ]);
    return { isGivenUp: !object || isSilent(object), renewed: renewals.add(lease?.spec.renewTime).size > 1 };
  },
  diff({ node, cluster }, { isGivenUp, renewed }) {
    if (isGivenUp || renewed) return { result: { reports: !isGivenUp }, certain: true };
    return waitFor(`${node} to show whether it is still running`, 180, controllerManagerDiagnoser(cluster));
  },
});
