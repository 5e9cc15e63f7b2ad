import type { V1ValidatingAdmissionPolicy } from '@kubernetes/client-node';
import type { Change } from '../../modules/module.ts';
import { deletion, get, send } from '../clients/api.ts';
import { applyRequest } from '../clients/server-side-apply.ts';
import { OLD_MASTERS_POLICY, type Json } from '../model/objects.ts';
import { step } from '../role/module.ts';
import { clusterPlan } from '../role/variables.ts';

// An old master's kubelet has valid credentials. Up to Kubernetes 1.32 it uses the cluster's endpoint, which may lead
// to the restored masters, where it would register its Node again and be given pods.

const GROUP = 'admissionregistration.k8s.io/v1';
const POLICY = `/apis/${GROUP}/validatingadmissionpolicies/${OLD_MASTERS_POLICY}`;
const BINDING = `/apis/${GROUP}/validatingadmissionpolicybindings/${OLD_MASTERS_POLICY}`;

/** A new host may take over the Node of an old master, so that can be changed for as long as it is not Ready. */
function rule(ips: readonly string[]): string {
  const isOld = `object.status.?addresses.orValue([]).exists(a, a.type == 'InternalIP' && a.address in ${JSON.stringify(ips)})`;
  const isReady = `object.status.?conditions.orValue([]).exists(c, c.type == 'Ready' && c.status == 'True')`;
  return `!(${isOld} && (request.operation == 'CREATE' || ${isReady}))`;
}

function applying(summary: string, path: string, kind: string, spec: object): Change {
  const object = { apiVersion: GROUP, kind, metadata: { name: OLD_MASTERS_POLICY }, spec };
  return { summary, apply: (master) => send(master, applyRequest(path, object, false)) };
}

function refuse(ips: readonly string[]): Change[] {
  const nodes = { apiGroups: [''], apiVersions: ['v1'], operations: ['CREATE', 'UPDATE'] };
  const policy = {
    failurePolicy: 'Ignore',
    matchConstraints: { resourceRules: [{ ...nodes, resources: ['nodes', 'nodes/status'] }] },
    matchConditions: [{ name: 'kubelet', expression: "request.userInfo.username.startsWith('system:node:')" }],
    validations: [
      { expression: rule(ips), message: 'a master from before the restore had this address: kprov apply cleans it' },
    ],
  };
  const binding = { policyName: OLD_MASTERS_POLICY, validationActions: ['Deny'] };
  return [
    applying(`refuse the kubelets at ${ips.join(', ')}`, POLICY, 'ValidatingAdmissionPolicy', policy),
    applying(`bind the policy ${OLD_MASTERS_POLICY}`, BINDING, 'ValidatingAdmissionPolicyBinding', binding),
  ];
}

/** It runs on a master. */
export const refuseOldMasters = step({
  variables: { cluster: clusterPlan },
  probe: (_, master) => Promise.all([get<Json<V1ValidatingAdmissionPolicy>>(master, POLICY), get(master, BINDING)]),
  diff({ cluster }, [policy, binding]) {
    const ips = cluster.restore?.old_masters.map(({ ip }) => ip) ?? [];
    if (ips.length > 0)
      return { changes: binding && policy?.spec?.validations?.[0]?.expression === rule(ips) ? [] : refuse(ips) };
    const present = [binding && BINDING, policy && POLICY].filter((path) => typeof path === 'string');
    return { changes: present.map((path) => deletion(`delete ${path.split('/').slice(-2).join('/')}`, path)) };
  },
});
