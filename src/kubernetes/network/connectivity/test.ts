import { readTextFile, removeFile, writeTextFile } from '../../../modules/files/write.ts';
import type { HostReader, HostWriter, Peer } from '../../../modules/module.ts';
import { fields, Type } from '../../../schema/types.ts';
import type { ClusterPlan } from '../../model/cluster-plan.ts';
import { failureOf } from '../../model/finding.ts';
import { isReady, NODES, STARTING, type Node } from '../../model/objects.ts';
import { NETWORK_TEST_PENDING } from '../../model/paths.ts';
import { clusterSettings } from '../../role/cluster-settings.ts';
import { oneOf, roleModule, step } from '../../role/module.ts';
import { clusterPlan, skippedChecks, type Variable } from '../../role/variables.ts';
import { WHOLE_TEST } from './causes.ts';
import { listWithRetries } from './cluster-view.ts';
import { awaitPods, createPods, deletePods } from './pods.ts';
import { testTraffic } from './traffic.ts';

/** The nodes that this run has seen working, and one from outside the limit, which stands for all the others. */
export function participants(
  nodes: readonly Node[],
  peers: readonly Peer[],
  { nodes: readable }: Pick<ClusterPlan, 'nodes'>,
): Node[] {
  const working = new Set(peers.filter(({ value }) => value !== undefined).map(({ name }) => name));
  const outside = new Set(
    peers.filter(({ selected, name }) => !selected && Object.hasOwn(readable, name)).map(({ name }) => name),
  );
  const sample = nodes.find(
    (node) =>
      outside.has(node.metadata.name) && isReady(node) && !node.spec.taints?.some(({ key }) => key === STARTING.key),
  );
  return nodes.filter((node) => node === sample || working.has(node.metadata.name));
}

/** The hosts that have come as far as the test have registered a value. It is lazy, since every host prepares the task. */
const nodesToTest: Variable<(master: HostReader) => Promise<Node[]>> = (controller) => async (master) =>
  participants(
    await listWithRetries<Node>(master, NODES),
    controller.peers('kubernetes_network_test'),
    clusterPlan(controller),
  );

/** Tells whether a test is pending on the node, or with `pending`, sets that. */
const mark = step({
  params: { pending: Type.Optional(Type.Boolean()) },
  result: fields({ pending: Type.Boolean() }),
  probe: (_, host) => readTextFile(host, NETWORK_TEST_PENDING),
  diff({ pending }, file) {
    // Only the test removes the mark.
    if (pending === undefined)
      return { result: { pending: file.text !== undefined }, certain: file.text !== undefined };
    return { changes: pending ? writeTextFile(file, '', { parents: true }) : removeFile(file) };
  },
});

/** Deletes the pods of an earlier test, and starts new ones without waiting for them. */
const startPods = step({
  variables: { nodesToTest, skipped: skippedChecks },
  diff({ nodesToTest, skipped }) {
    const apply = async (master: HostWriter): Promise<undefined> => {
      const [nodes] = await Promise.all([skipped.includes(WHOLE_TEST) ? [] : nodesToTest(master), deletePods(master)]);
      // The test asks again for any pod that is refused here, and reports it.
      await createPods(master, nodes);
    };
    return { changes: [{ summary: 'start the test pods', predicts: [], apply }] };
  },
});

const run = step({
  variables: { cluster: clusterPlan, settings: clusterSettings, nodesToTest, skipped: skippedChecks },
  /** What the test could not show. */
  result: fields({ gaps: Type.String() }),
  diff({ cluster, settings, nodesToTest, skipped }) {
    if (skipped.includes(WHOLE_TEST)) return { result: { gaps: '' } };
    const apply = async (master: HostWriter): Promise<{ changed: false; gaps: string }> => {
      const { running, exempt, fault } = await awaitPods(master, await nodesToTest(master));
      const found = fault ?? (await testTraffic({ master, cluster, settings, pods: running }));
      if (found?.severity === 'fault' && !skipped.includes(found.id)) throw failureOf(found);
      const [reason] = exempt.values();
      const gaps = [found?.summary, reason && `no pod may run on ${[...exempt.keys()].join(', ')}: ${reason}`];
      return { changed: false, gaps: gaps.filter(Boolean).join('; ') };
    };
    return { changes: [{ summary: 'test the pod network', command: { certain: false }, predicts: [], apply }] };
  },
});

const removePods = step({
  diff: () => ({ changes: [{ summary: 'delete the test pods', predicts: [], apply: deletePods }] }),
});

export const connectivityTest = roleModule(
  {
    name: 'kubernetes_connectivity_test',
    summary: 'Tests that pods reach each other across nodes, a Service, and DNS. All but `mark` run on a master.',
    keepsSecrets: true,
  },
  oneOf('phase', { mark, start_pods: startPods, run, delete_pods: removePods }),
);
