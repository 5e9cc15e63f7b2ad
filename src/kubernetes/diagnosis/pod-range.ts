import { fileContent } from '../../modules/files/readers.ts';
import { get } from '../clients/api.ts';
import { quoted } from '../model/log-lines.ts';
import { internalIp, NODES, type Node } from '../model/objects.ts';
import { manifestPath } from '../model/paths.ts';
import { flagsOf, parseStaticPod } from '../model/static-pod.ts';
import { POD_RANGE } from './causes.ts';
import { explainController, explainNode } from './chains.ts';
import { lastEvent, type DiagnosisContext } from './context.ts';
import { diagnosis, explanation, leadingTo, type Explanation } from './diagnosis.ts';

const CONTROLLER = 'kube-controller-manager';

/** Why a node has not been given its part of the pod range. */
export async function explainPodRange(view: DiagnosisContext, name: string): Promise<Explanation> {
  const { master } = view;
  const node = await get<Node>(master, `${NODES}/${name}`);
  if (!node || !internalIp(node)) return explainNode(view, name);
  const [ofController, manifest, exhausted] = await Promise.all([
    explainController(view, CONTROLLER),
    master.read(fileContent, manifestPath(CONTROLLER)),
    lastEvent(master, node, 'reason=CIDRNotAvailable'),
  ]);
  const pod = parseStaticPod(manifest?.toString());
  const allocates = pod && flagsOf(pod).findLast((flag) => flag.name === 'allocate-node-cidrs')?.value !== 'false';
  if (ofController.diagnoses.length > 0 || !pod || (allocates && exhausted === undefined))
    return leadingTo(`${name} has no pod range`, ofController);
  const fault = diagnosis(POD_RANGE, name, {
    summary: (named) => `${CONTROLLER} gives ${named.node} no pod range`,
    evidence: allocates ? quoted(exhausted ?? '') : `It has --allocate-node-cidrs=false on ${master.name}.`,
    // A Node that is leaving may be about to free its range.
    certainAfter: allocates ? undefined : { seconds: 10 },
  });
  return explanation(fault);
}
