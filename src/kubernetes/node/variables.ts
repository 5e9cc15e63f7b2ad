import { fields, mapOf, Type } from '../../schema/types.ts';
import { KUBELET_FLAGS_VARIABLE } from '../model/flags.ts';
import { clusterWide, described, IPV4, Names, orNull, perHost, text } from '../model/schemas.ts';

const TaskFile = orNull(text('\\S', 'the path of a task file'));

const LABEL_KEY = '([a-z0-9.-]+/)?[A-Za-z0-9]([\\w.-]{0,61}[A-Za-z0-9])?';
const LABEL_VALUE = '([A-Za-z0-9]([\\w.-]{0,61}[A-Za-z0-9])?)?';

const TaintMap = fields({
  key: described(text(`^${LABEL_KEY}$`, "a label's key"), 'What a toleration names.'),
  value: Type.Optional(
    described(text(`^${LABEL_VALUE}$`, "a label's value"), 'What a toleration may have to match too.'),
  ),
  effect: Type.Enum(['NoSchedule', 'PreferNoSchedule', 'NoExecute'], {
    description: 'What becomes of pods that do not tolerate it.',
  }),
});

const TaintText = text(
  `^${LABEL_KEY}(=${LABEL_VALUE})?:(NoSchedule|PreferNoSchedule|NoExecute)$`,
  'KEY=VALUE:EFFECT, as in gpu=true:NoSchedule',
);

export const NODE_VARIABLES = {
  ...KUBELET_FLAGS_VARIABLE,
  kubernetes_node_ip: perHost(
    orNull(text(`^${IPV4}$`, 'an IPv4 address')),
    'The address for the kubelet, the API server, etcd and the CNI. Unset, the one that the other nodes reach.',
  ),
  kubernetes_node_labels: perHost(
    mapOf(text(`^${LABEL_VALUE}$`, "a label's value"), {
      propertyNames: text(`^${LABEL_KEY}$`, "a map with labels' keys"),
    }),
    "The Node's labels. One that is taken out of the inventory is removed.",
    {},
  ),
  kubernetes_node_taints: perHost(
    Type.Array(Type.Union([TaintText, TaintMap])),
    "The Node's taints, each `KEY=VALUE:EFFECT` or a map.",
    [],
  ),
  kubernetes_allow_pods_on_control_plane: clusterWide(
    orNull(Type.Boolean()),
    'Whether masters run pods. Unset, true when there are no workers, and for a master that is in `workers` too.',
  ),
  kubernetes_ignore_preflight_errors: perHost(Names, "Checks of kubeadm's to ignore, such as `NumCPU`.", []),
  kubernetes_max_unavailable: clusterWide(
    text('^[1-9]\\d*%?$', 'a number or a percentage'),
    'How many workers may be down or restarting at once.',
    1,
  ),
  kubernetes_drain: clusterWide(
    fields({
      timeout: Type.Integer({
        minimum: 1,
        description: 'Seconds after which the node is uncordoned and the run stops.',
      }),
      delete_unmanaged_pods: Type.Boolean({ description: 'Deletes pods that no controller would bring back.' }),
      delete_emptydir_data: Type.Boolean({ description: 'Evicts pods with emptyDir volumes, whose data is lost.' }),
      ignore_disruption_budgets: Type.Boolean({ description: 'Deletes pods that a PodDisruptionBudget protects.' }),
    }),
    'How many seconds a drain may take, and what it may override.',
    { timeout: 300, delete_unmanaged_pods: false, delete_emptydir_data: false, ignore_disruption_budgets: false },
  ),
  kubernetes_before_node: perHost(
    TaskFile,
    'A task file, relative to the inventory, that runs before a node is upgraded or drained.',
  ),
  kubernetes_after_node: perHost(
    TaskFile,
    'A task file that runs once the node is uncordoned, before the next node is drained.',
  ),
};
