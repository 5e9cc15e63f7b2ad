import { isIPv4 } from 'node:net';
import type { Address, Facts } from '../../modules/facts.ts';
import { fields, Type, type Static } from '../../schema/types.ts';
import type { Certificate } from './certificates.ts';
import type { ClusterSettings } from './cluster-settings.ts';
import type { Components } from './components.ts';
import type { Flag } from './flags.ts';
import type { Inspection } from './inspection.ts';
import { MasterAddress, Operation, type NodeRecord } from './record.ts';
import { Names, opaque, orNull } from './schemas.ts';

export const ContainerdSource = Type.Enum(['distribution', 'docker']);
export type ContainerdSource = Static<typeof ContainerdSource>;

export const CONTAINERD_PACKAGES: Record<ContainerdSource, string> = {
  distribution: 'containerd',
  docker: 'containerd.io',
};

export const InstalledContainerd = fields({
  source: ContainerdSource,
  /** Such as 1.7.24, and 1.7.24~ds1-6. */
  version: Type.String(),
  packageVersion: Type.String(),
});
export type InstalledContainerd = Static<typeof InstalledContainerd>;

/** A Node, as far as planning and `status` need it. */
export interface NodeSummary {
  ip: string | undefined;
  /** The status of its Ready condition. `Unknown` means that its kubelet is silent. */
  ready: string;
  /** Its kubelet's. */
  version: string;
  runtime: string;
  taints: string[];
  /** Its other conditions that hold, such as `DiskPressure`. */
  pressures: string[];
  cordoned: boolean;
}

/** What is on one host, whoever put it there. `observeNode` reads it for every command. */
export const NodeState = fields({
  facts: opaque<Facts>(),
  /** Of its programs: 32-bit Raspberry Pi OS boots a 64-bit kernel where it can. */
  is32Bit: Type.Boolean(),
  cgroupV2: Type.Boolean(),
  memoryCgroup: Type.Boolean(),
  /** On a Raspberry Pi, the file that holds the kernel's command line. */
  bootOptionsFile: orNull(Type.String()),
  /** These two count what is so now, and what will be after the next boot. */
  selinuxEnforces: Type.Boolean(),
  firewalls: Type.Array(Type.Enum(['firewalld', 'ufw'])),

  containerd: orNull(InstalledContainerd),
  containerdRuns: Type.Boolean(),
  /** Only a job that the host itself could not finish, as in a power cut, leaves `installing` behind. */
  containerdUpdate: orNull(Type.Enum(['downloaded', 'installing', 'installed'])),
  /** Whether kprov has written such files, which must go once the inventory drops the setting. */
  hasContainerdRepository: Type.Boolean(),
  hasProxy: Type.Boolean(),
  hasRegistries: Type.Boolean(),

  record: opaque<NodeRecord | null>(),
  unfinished: orNull(Operation),
  /** The fingerprint of the CA that it trusts, and of the one that kprov's `kubeadm init` made here. */
  ca: orNull(Type.String()),
  foundingCa: orNull(Type.String()),
  has: fields({ ca: Type.Boolean(), kubeletConf: Type.Boolean(), apiServer: Type.Boolean(), etcdData: Type.Boolean() }),
  /** By its manifest, which tells even while it is down. */
  apiServerVersion: orNull(Type.String()),
  kubeletRuns: Type.Boolean(),
  /** The node's name by its kubelet's certificate, and whether that has expired. */
  credentials: orNull(fields({ node: Type.String(), expired: Type.Boolean() })),
  /** On a master whose etcd answers: all members. */
  etcd: orNull(Type.Array(MasterAddress)),
  /** On a master: the Nodes as its own API server lists them, or why that does not answer. */
  api: opaque<{ nodes: Record<string, NodeSummary> } | { problem: string } | null>(),

  // The rest takes longer to read, and is there only where a command needs it.
  certificates: Type.Optional(opaque<Certificate[]>()),
  /** On a restored master: the masters from before, listed or not, whose etcd answers as another cluster. */
  splitOff: Type.Optional(Names),
  inspection: Type.Optional(opaque<Inspection>()),
  components: Type.Optional(opaque<Components>()),
  /** On a node that kprov did not build. */
  existing: Type.Optional(opaque<ExistingNode>()),
});
export type NodeState = Static<typeof NodeState>;

/** Undefined unless the host's own API server answered. */
export function nodesSeenBy(state: Pick<NodeState, 'api'> | undefined): Record<string, NodeSummary> | undefined {
  return state?.api && 'nodes' in state.api ? state.api.nodes : undefined;
}

export function ownAddresses({ facts }: NodeState): Address[] {
  return facts.addresses.filter(({ address }) => isIPv4(address));
}

/** How a node is set up that kprov did not build. */
export interface ExistingNode {
  files: Record<string, string>;
  kubeletArgs: Flag[];
  kubelet: Record<string, unknown>;
  containerd: Record<string, unknown>;
  /** On a master whose API server answers. */
  controlPlane: ExistingControlPlane | null;
  /** What stands in the way of adopting it, each in words that follow the host's name. */
  obstacles: string[];
}

export interface ExistingControlPlane {
  ip: string;
  /** An inventory with these would leave the master as it is. The pod range may be empty. */
  settings: ClusterSettings;
  /** Edits to static pods that only kubeadm's patches could keep. */
  patched: string[];
}
