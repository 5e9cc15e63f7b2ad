import type { LogLine } from './log-lines.ts';

export interface Evidence extends Services {
  host: string;
  kubeletLog: LogLine[];
  runtimeLog: LogLine[];
  runtimeProblem: string | undefined;
  /** Of the pods asked about, oldest first. */
  runs: Run[];
  /** Of all pods that the kubelet has. */
  podUids: string[];
  /** When each static pod's manifest was put in place, by its component. */
  manifests: Record<string, number>;
  /** The lines of the kubelet's unit and environment files that set flags, each after its file's name. */
  flagLines: string[];
  networkProblem: string | undefined;
  /** The one that the runtime would use. */
  cniFile: { path: string; text: string } | undefined;
  /** The cluster's API endpoint, the first master behind the node's API proxy, and the host's own API server. */
  endpoint: Contact | undefined;
  behindProxy: Contact | undefined;
  ownApi: Contact | undefined;
  /** Changes while an image is downloaded. */
  pulled: string;
}

export interface Run extends Container {
  ending?: Ending | undefined;
  /** The last lines. */
  log: LogLine[];
}

/** One run of a pod's container. */
export interface Container {
  id: string;
  sandbox: string;
  namespace: string;
  pod: string;
  podUid: string;
  name: string;
  /** How many runs came before this one. */
  attempt: number;
  state: 'created' | 'running' | 'exited' | 'unknown';
  createdAt: number;
}

export interface Ending {
  at: number;
  status: number;
  reason: string;
  /** The runtime's, as when the program could not be started. */
  message: string;
}

export interface Services {
  now: number;
  kubelet: Service;
  containerd: Service;
  /** When kubeadm wrote the kubelet's flags, which it does just before it starts it. */
  configuredAt: number;
}

/** A time is NaN for what has not happened. */
export interface Service {
  runs: boolean;
  /** systemd has a job for it, as during a slow boot. */
  isQueued: boolean;
  /** How it last ended, in systemd's terms, such as `success`, `exit-code` or `oom-kill`. */
  result: string;
  startedAt: number;
  exitedAt: number;
}

export interface Contact {
  url: string;
  /** 0 without an answer. */
  status: number;
  /** Whether anything took the connection, which even an overloaded host does at once. */
  connected: boolean;
  /** curl's exit status and message. */
  code: number;
  error: string;
}
