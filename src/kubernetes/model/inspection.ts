/** What preflight and `doctor` read of a host's system. It holds no secret. */
export interface Inspection extends FileInspection {
  ids: Record<'machine' | 'product', string | undefined>;
  /** How many seconds its clock is ahead of the controller's: the time that the answer took leaves a span. */
  clock: { least: number; most: number };
  disks: Disk[];
  /** Those that are neither in the kernel nor to be found. */
  missingModules: string[];
  /** The size of a program's address space, by where the kernel puts its stack. */
  addressBits: number | undefined;
  /** kubeadm and the kubelet, as the PATH has them. */
  programs: { path: string; version: string }[];
  /** The sockets of runtimes other than containerd. */
  otherRuntimes: string[];
  etcdEntries: string[];
  /** By the tag in its manifest. */
  etcdVersion: string | undefined;
  /** The kernel's last warning about the power supply. */
  undervoltage: string | undefined;
  swaps: string[];
  /** Milliseconds for one synchronous write where etcd will keep its data. Only `apply` measures it. */
  etcdWriteMs?: number | undefined;

  /** Of the main table. Null on a host without `ip`. */
  routes: Route[] | null;
  /** In any table. */
  hasDefaultRoute: boolean;
  macs: Record<string, string>;
  /** On TCP. */
  listeners: { address: string; port: number; program: string }[];
  /** By name: `localhost` and the endpoint's. Null if no answer came in time. */
  resolved: Record<string, string[] | null>;
  /** Set if root's commands get a proxy. Its URL may hold a password, and stays on the host. */
  proxy: { exempt: string[]; reachesContainerd: boolean } | null;
  /** Undefined for one that the kernel lacks. */
  forwards: string | undefined;
  filtersBridges: string | undefined;
}

export interface Disk {
  folder: string;
  mount: string;
  /** In KiB. */
  size: number;
  free: number;
  inodes: number;
  freeInodes: number;
}

export interface Route {
  cidr: string;
  link: string;
  /** It leads through a gateway. */
  indirect: boolean;
}

export interface FileInspection {
  /** The unit and drop-ins under /etc, then the files of flags. */
  kubeletFiles: KubeletFile[];
  kubeletAllowsSwap: boolean;
  kubeletSetsEviction: boolean;
  /** The file that the kubelet gives to pods. `servers` is null if it is missing, and all is null if its path is unknown. */
  resolvers: { path: string; servers: string[] | null } | null;
  cniFiles: string[];
  legacyRepositories: string[];
  /** For each kernel setting that must be 1, the last file that sets it, if that sets another value. */
  contrarySysctls: { key: string; path: string; value: string }[];
}

export interface KubeletFile {
  path: string;
  /** Names only, since values may be private. */
  flags: string[];
  /** The program and the variables of its last ExecStart. */
  starts: string[] | undefined;
}
