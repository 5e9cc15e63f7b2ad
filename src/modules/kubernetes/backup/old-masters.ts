import { get, KUBECTL, send } from '../../../kubernetes/api.ts';
import { clusterOf } from '../../../kubernetes/cluster.ts';
import { sh } from '../../../remote/script.ts';
import { fields } from '../../../schema/types.ts';
import { defineModule, type Change } from '../../module.ts';

// An old master's kubelet has valid credentials. Up to Kubernetes 1.32 it uses the cluster's endpoint, which may lead
// to the restored masters, where it would register its Node again and be given pods.

const NAME = 'kprov-old-masters-v1';
const GROUP = 'admissionregistration.k8s.io/v1';
const POLICY = `/apis/${GROUP}/validatingadmissionpolicies/${NAME}`;
const BINDING = `/apis/${GROUP}/validatingadmissionpolicybindings/${NAME}`;

interface Policy {
  spec: { validations?: { expression: string }[] };
}

/** A new host may take over the Node of an old master, so that can be changed for as long as it is not Ready. */
function rule(ips: readonly string[]): string {
  const isOld = `object.status.?addresses.orValue([]).exists(a, a.type == 'InternalIP' && a.address in ${JSON.stringify(ips)})`;
  const isReady = `object.status.?conditions.orValue([]).exists(c, c.type == 'Ready' && c.status == 'True')`;
  return `!(${isOld} && (request.operation == 'CREATE' || ${isReady}))`;
}

function applying(path: string, kind: string, spec: object): Change['apply'] {
  const body = { apiVersion: GROUP, kind, metadata: { name: NAME }, spec };
  const contentType = 'application/apply-patch+yaml';
  return (master) =>
    send(master, { method: 'PATCH', path: `${path}?fieldManager=kprov&force=true`, body, contentType });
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
  return [
    {
      summary: `refuse the kubelets at ${ips.join(', ')}`,
      apply: applying(POLICY, 'ValidatingAdmissionPolicy', policy),
    },
    {
      summary: `bind the policy ${NAME}`,
      apply: applying(BINDING, 'ValidatingAdmissionPolicyBinding', { policyName: NAME, validationActions: ['Deny'] }),
    },
  ];
}

export const refuseOldMasters = defineModule({
  name: 'kubernetes_refuse_old_masters',
  summary: 'Keeps the kubelets of masters from before a restore out of the cluster. It runs on a master.',
  params: fields({}),
  prepare: (_, controller) => clusterOf(controller).restore?.old_masters.map(({ ip }) => ip) ?? [],
  probe: (_, master) => Promise.all([get<Policy>(master, POLICY), get(master, BINDING)]),
  diff(ips, [policy, binding]) {
    if (ips.length > 0)
      return { changes: binding && policy?.spec.validations?.[0]?.expression === rule(ips) ? [] : refuse(ips) };
    const deletions = [binding && BINDING, policy && POLICY].filter((path) => typeof path === 'string');
    return {
      changes: deletions.map((path): Change => ({
        summary: `delete ${path.split('/').slice(-2).join('/')}`,
        apply: (master) => send(master, { method: 'DELETE', path }, [404]),
      })),
    };
  },
});

/** Runs beside the `kubeadm init` of a restore. The backup may hold a policy that refuses this very host. */
export const UNBIND_POLICY = sh`while sleep 1; kill -0 $$; do
    if ${KUBECTL} delete validatingadmissionpolicybinding ${NAME} --ignore-not-found --request-timeout 5s; then break; fi
  done </dev/null >/dev/null 2>&1 &`;
