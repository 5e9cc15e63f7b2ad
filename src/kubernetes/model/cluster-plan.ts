import { TaskFailure } from '../../modules/module.ts';
import { fields, mapOf, Type, type Static } from '../../schema/types.ts';
import { Cni, type ClusterSettings } from './cluster-settings.ts';
import type { Addresses } from './ranges.ts';
import { MasterAddress, NodeRole, type NodeInheritance, type Restoration } from './record.ts';
import { Names, opaque, orNull } from './schemas.ts';

/** Where each node's own proxy listens when the inventory names no endpoint. */
export const PROXY_ENDPOINT = '127.0.0.1:6444';

const Bool = Type.Boolean();
const OptionalText = orNull(Type.String());

/**
 * `replace` updates a node that serves no pods, and `drain and replace` one that does. `finish` and `roll back` deal
 * with an update that was interrupted. `wait` leaves any of these to a later round.
 */
export const ContainerdStep = Type.Enum(['none', 'wait', 'replace', 'drain and replace', 'finish', 'roll back']);
export type ContainerdStep = Static<typeof ContainerdStep>;

export const ContainerdPlan = fields({
  package: Type.String(),
  /** As the package module takes it. */
  pin: Type.String(),
  adds_repository: Bool,
  update: fields({
    step: ContainerdStep,
    /** The new version, as far as it is known before the download, and the oldest that will do. */
    version: Type.Optional(Type.String()),
    minimum: Type.Optional(OptionalText),
  }),
});
export type ContainerdPlan = Static<typeof ContainerdPlan>;

/** What a run is to do with one node. */
export const NodePlan = fields({
  role: NodeRole,
  ips: Type.Unsafe<Addresses>(Names),
  /** Preflight refuses such an address, unless that check is skipped. */
  ip_is_guess: Bool,
  /** `keep` is a node that has joined already. */
  action: Type.Enum(['init', 'join', 'keep']),
  /** An earlier init or join left something behind. */
  resumes: Bool,
  /** False if the cluster is known to have no Node of its name. */
  registered: Bool,
  /** It serves pods, so it restarts only in a rolling update. A node that is down already is repaired at once. */
  in_service: Bool,
  /** This round is to upgrade it. */
  upgrades: Bool,
  schedulable: Bool,
  /** The preflight checks that kubeadm is to ignore. */
  ignored_checks: Names,
  containerd: ContainerdPlan,
  /** These two are as kubeadm gave them when the node joined; null before that, or if it was upgraded by hand since. */
  kubeadm_flags: OptionalText,
  pause_image: OptionalText,
  /** Null on a node that kprov built. */
  inherited: opaque<NodeInheritance | null>(),
});
export type NodePlan = Static<typeof NodePlan>;

/** An absent host that is still to be removed, or a master from before a restore. */
export const Removal = fields({
  name: Type.String(),
  role: NodeRole,
  /** The host could be read and its kubelet reports. A Node stays Ready for most of a minute after its host has died. */
  alive: Bool,
  /** The host could be read, and has something to clean. */
  cleans: Bool,
  /** It holds the cluster as it was before a restore. Unless it is absent, it joins in the next round. */
  outdated: Bool,
});
export type Removal = Static<typeof Removal>;

export const CniRelease = fields({ version: Type.String(), url: Type.String(), sha256: Type.String() });
export type CniRelease = Static<typeof CniRelease>;

/** What one round of `apply` is to do. The role keeps it in the variable `kubernetes_cluster`. */
export const ClusterPlan = fields({
  name: Type.String(),
  /** Null until the cluster is initialised. */
  ca: OptionalText,
  minor: Type.String(),
  /** Null where the repository is to say which patch is the newest. */
  version: OptionalText,
  /** Set when this round does nothing but take the cluster to `version`, on the way to the `goal`. */
  upgrade: orNull(fields({ from: Type.String(), goal: Type.String() })),
  /** If there are any, this round does nothing but update containerd on these nodes, also before an upgrade. */
  containerd_updates: Names,
  /** The master through which this run acts. It need not be etcd's leader. */
  leader: Type.String(),
  /** Whether its API server answered when the hosts were read. */
  serving: Bool,
  endpoint: Type.String(),
  proxied: Bool,
  masters: Type.Array(MasterAddress),
  /** The masters that have joined and could be read. */
  live_masters: Names,
  /** How many workers may restart at once, and how many may be down in all. */
  batch_size: Type.Integer(),
  max_unavailable: Type.Integer(),
  cni: Cni,
  cni_release: orNull(CniRelease),
  /** The nodes that could be read. */
  nodes: mapOf(NodePlan),
  /** Nodes outside the limit that must learn of those which join in this run. */
  outside_limit: Names,
  removals: Type.Array(Removal),
  /** The nodes that must have joined before a live one is removed. */
  replacements: Names,
  /** The masters that are to join from scratch. etcd may still have a member of the same name or address. */
  new_masters: Names,
  /** The nodes that kprov takes over in this round. */
  adopting: Names,
  /** What an adopted cluster has of its own. */
  inherited: opaque<ClusterSettings | null>(),
  /** This round only starts the first master from a backup. */
  restoring: Bool,
  /** Null unless the cluster has ever been restored. */
  restore: opaque<Restoration | null>(),
  /** There is more to do than this round can see. */
  continues: Bool,
});
export type ClusterPlan = Static<typeof ClusterPlan>;

/** All that kubeadm's config for one node is made from. */
export interface ClusterNode {
  cluster: ClusterPlan;
  name: string;
  plan: NodePlan;
  version: string;
  settings: ClusterSettings;
}

export function planOf({ nodes }: ClusterPlan, name: string): NodePlan {
  const plan = Object.hasOwn(nodes, name) ? nodes[name] : undefined;
  if (!plan) throw new TaskFailure(`${name} is not a node of the cluster`);
  return plan;
}
