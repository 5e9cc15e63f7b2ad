import { TaskFailure, type Controller } from '../modules/module.ts';
import type { ClusterSettings } from './cluster-settings.ts';
import type { Cni, CniRelease } from './cni-release.ts';
import type { MasterAddress, NodeInheritance, NodeRole, Restoration } from './record.ts';

/** Where each node's own proxy listens when the inventory names no endpoint. */
export const PROXY_ENDPOINT = '127.0.0.1:6444';

/**
 * `replace` updates a node that serves no pods, and `roll` one that does. `finish` and `roll back` deal with an update
 * that was interrupted. `wait` leaves any of these to a later round.
 */
export type ContainerdStep = 'none' | 'wait' | 'replace' | 'roll' | 'finish' | 'roll back';

export interface ContainerdPlan {
  package: string;
  /** As the package module takes it. */
  pin: string;
  adds_repository: boolean;
  update: {
    step: ContainerdStep;
    /** The new version, as far as it is known before the download, and the oldest that will do. */
    version?: string | undefined;
    minimum?: string | null;
  };
}

/** What a run is to do with one node. */
export interface NodePlan {
  role: NodeRole;
  ip: string;
  /** Preflight refuses such an address, unless that is waived. */
  ip_is_guess: boolean;
  /** `keep` is a node that has joined already. */
  action: 'init' | 'join' | 'keep';
  /** An earlier init or join left something behind. */
  resumes: boolean;
  /** False if the cluster is known to have no Node of its name. */
  registered: boolean;
  /** It is serving, so restarts must wait their turn. A node that is down already is mended at once. */
  rolls: boolean;
  /** This round is to upgrade it. */
  behind: boolean;
  schedulable: boolean;
  containerd: ContainerdPlan;
  /** These two are as kubeadm gave them when the node joined; null before that, or if it was upgraded by hand since. */
  kubeadm_flags: string | null;
  pause_image: string | null;
  /** Null on a node that kprov built. */
  inherited: NodeInheritance | null;
}

/** An absent host that is still to be removed, or a master from before a restore. */
export interface Departure {
  name: string;
  role: NodeRole;
  /** The host could be read and its kubelet reports. A Node stays Ready for most of a minute after its host has died. */
  alive: boolean;
  /** The host could be read, and has something to clean. */
  cleans: boolean;
  /** It holds the cluster as it was before a restore. Unless it is absent, it joins in the next round. */
  outdated: boolean;
}

/** The outcome of the survey, which the role keeps in the variable `kubernetes_cluster`. */
export interface Cluster {
  name: string;
  /** Null until the cluster is initialised. */
  ca: string | null;
  minor: string;
  /** Null where the repository is to say which patch is the newest. */
  version: string | null;
  /** Set when this round does nothing but take the cluster to `version`, on the way to the `goal`. */
  upgrade: { from: string; goal: string } | null;
  /** If there are any, this round does nothing but update containerd on these nodes, also before an upgrade. */
  containerd_updates: string[];
  /** The master through which this run acts. */
  leader: string;
  /** Whether its API server answered the survey. */
  serving: boolean;
  endpoint: string;
  proxied: boolean;
  masters: MasterAddress[];
  /** The masters that have joined and could be read. */
  live_masters: string[];
  /** How many workers may restart at once, and how many may be down in all. */
  width: number;
  max_unavailable: number;
  cni: Cni;
  cni_release: CniRelease | null;
  /** The nodes that could be read. */
  nodes: Record<string, NodePlan>;
  /** Nodes outside the limit that must learn of those which join in this run. */
  bystanders: string[];
  departures: Departure[];
  /** The nodes that must have joined before a live one is removed. */
  replacements: string[];
  /** The masters that are to join from scratch, perhaps in place of an earlier self. */
  newcomers: string[];
  /** The nodes that kprov takes over in this round. */
  adopting: string[];
  /** What an adopted cluster has of its own. */
  inherited: ClusterSettings | null;
  /** This round only starts the first master from a backup. */
  restoring: boolean;
  /** Null unless the cluster has ever been restored. */
  restore: Restoration | null;
  /** There is more to do than this round can see. */
  continues: boolean;
}

export function clusterOf(controller: Controller): Cluster {
  return controller.variable('kubernetes_cluster') as Cluster;
}

export function planOf({ nodes }: Cluster, name: string): NodePlan {
  const plan = Object.hasOwn(nodes, name) ? nodes[name] : undefined;
  if (!plan) throw new TaskFailure(`${name} is not a node of the cluster`);
  return plan;
}
