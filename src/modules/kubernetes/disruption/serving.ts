import { ask } from '../../../kubernetes/api.ts';
import { explainNode } from '../../../kubernetes/checks/diagnosis/chains.ts';
import { neverCertain, ofEtcdOn, ofLeadersApi, throughLeader } from '../../../kubernetes/checks/diagnosis/inquiries.ts';
import { clusterOf, type Cluster } from '../../../kubernetes/cluster.ts';
import { unhealthyVoters } from '../../../kubernetes/etcd.ts';
import { kubeletVersionOf, NODES, readinessOf, type Node, type Pod } from '../../../kubernetes/objects.ts';
import { fields, Type } from '../../../schema/types.ts';
import { fileContent } from '../../files/readers.ts';
import { defineModule, type Controller, type HostReader, type Verdict } from '../../module.ts';
import { waitFor } from '../waits.ts';

interface Member {
  cluster: Cluster;
  name: string;
}

interface Sight {
  /** By the host itself. */
  bootId: string;
  node: Node | undefined;
  /** The ids of the containers that the API believes to be running there. */
  containers: string[];
  /** Set while the API server does not answer. */
  silence: Verdict | undefined;
}

const API_SECONDS = 300;

function memberOf(controller: Controller): Member {
  return { cluster: clusterOf(controller), name: controller.hostName };
}

async function look({ cluster, name }: Member, host: HostReader): Promise<Sight> {
  const master = await host.on(cluster.leader);
  const [bootId, node, pods] = await Promise.all([
    host.read(fileContent, '/proc/sys/kernel/random/boot_id'),
    ask(master, `${NODES}/${name}`),
    ask(master, `/api/v1/pods?fieldSelector=spec.nodeName%3D${name}`),
  ]);
  const problem = pods.problem ?? (node.status === 404 ? undefined : node.problem);
  const statuses =
    (pods.body as { items: Pod[] } | undefined)?.items.flatMap(({ status }) => status.containerStatuses ?? []) ?? [];
  return {
    bootId: bootId?.toString().trim() ?? '',
    node: node.body as Node | undefined,
    containers: statuses.flatMap(({ state, containerID }) => (state.running && containerID ? [containerID] : [])),
    silence: problem ? waitFor(`${master.name}, where ${problem}`, API_SECONDS, ofLeadersApi(cluster)) : undefined,
  };
}

export const serving = defineModule({
  name: 'kubernetes_serving',
  summary: 'Notes how the node runs before it is disrupted, and whether its kubelet reports at all.',
  params: fields({}),
  keepsSecrets: true,
  prepare: (_, controller) => memberOf(controller),
  probe: look,
  diff({ name }, { bootId, node, containers, silence }) {
    if (silence) return silence;
    const reports = node !== undefined && readinessOf(node) !== 'Unknown';
    const version = node ? kubeletVersionOf(node) : null;
    return {
      result: { reports, version, boot_id: bootId, containers },
      // The tasks before it leave a node that reports as one that does.
      certain: reports,
      message: reports ? undefined : `${name} is not drained, because its kubelet does not report`,
    };
  },
});

export const awaitBoot = defineModule({
  name: 'kubernetes_await_boot',
  summary: 'After a reboot, waits until the API no longer shows the pods as they were before it, healthy as they look.',
  params: fields({
    boot_id: Type.String({ description: "The host's, before." }),
    containers: Type.Array(Type.String(), { description: 'Those that ran then.' }),
  }),
  keepsSecrets: true,
  prepare: (before, controller) => ({ ...memberOf(controller), before }),
  probe: (wanted, host) => look(wanted, host),
  diff({ cluster, name, before }, { bootId, containers, silence }) {
    if (silence) return silence;
    const outdated = bootId !== before.boot_id && containers.some((id) => before.containers.includes(id));
    const inquiry = throughLeader(cluster, (view) => explainNode(view, name));
    return outdated ? waitFor(`the kubelet of ${name} to report its reboot`, API_SECONDS, inquiry) : {};
  },
});

export const awaitQuorum = defineModule({
  name: 'kubernetes_await_quorum',
  summary: "Waits until every other master's etcd is healthy.",
  params: fields({}),
  keepsSecrets: true,
  prepare: (_, controller) => memberOf(controller),
  async probe({ cluster, name }, host) {
    return (await unhealthyVoters(await host.on(cluster.leader))).filter((member) => member !== name);
  },
  diff({ cluster }, down) {
    const listed = down.find((member) => Object.hasOwn(cluster.nodes, member));
    const inquiry = listed === undefined ? undefined : neverCertain(ofEtcdOn(listed));
    return down.length > 0
      ? { waiting: { for: `etcd on ${down.join(', ')} to be healthy`, timeout: 120, inquiry } }
      : {};
  },
});
