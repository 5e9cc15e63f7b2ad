import { randomUUID } from 'node:crypto';
import { TaskFailure, type HostReader, type HostWriter } from '../modules/module.ts';
import { sh, type Part, type Script } from '../remote/script.ts';
import { REVISION_MARGIN } from './old-masters.ts';
import { PKI } from './record.ts';
import { manifestPath } from './static-pod.ts';

// etcd is asked itself, never through the API server, since it matters most when that is down.

export interface EtcdMember {
  id: string;
  /** Empty until it has started. */
  name: string;
  ip: string;
  votes: boolean;
}

export interface CheckedMember extends EtcdMember {
  healthy: boolean;
}

const TLS = [
  ...['--cacert', `${PKI}/etcd/ca.crt`],
  ...['--cert', `${PKI}/etcd/healthcheck-client.crt`],
  ...['--key', `${PKI}/etcd/healthcheck-client.key`],
];

/** Prints etcd's answer, which may be an error. */
function request(ip: string, path: string, seconds: number): Script {
  return sh`curl -q -sS --noproxy '*' --max-time ${seconds} ${TLS} ${`https://${ip}:2379${path}`}`;
}

export function etcdCurl(ip: string, path: string, seconds: number): Script {
  return sh`${request(ip, path, seconds)} --fail`;
}

/** As the master's own member knows them, which needs no quorum. Undefined if that does not answer. */
export async function etcdMembers(master: HostReader): Promise<EtcdMember[] | undefined> {
  const { status, stdout } = await master.query(sh`${etcdCurl('127.0.0.1', '/v3/cluster/member/list', 3)} -d {}`, {
    slow: true,
  });
  if (status !== 0) return undefined;
  const { members } = JSON.parse(stdout.toString()) as {
    members: { ID: string; name?: string; peerURLs: [string]; isLearner?: boolean }[];
  };
  return members.map(({ ID: id, name = '', peerURLs, isLearner }) => ({
    id,
    name,
    ip: new URL(peerURLs[0]).hostname,
    votes: !isLearner,
  }));
}

/** Undefined unless a member answers there that has a certificate from this cluster's CA. */
export async function etcdClusterId(master: HostReader, ip: string): Promise<string | undefined> {
  const { stdout } = await master.query(sh`${etcdCurl(ip, '/v3/cluster/member/list', 3)} -d {}`, { slow: true });
  return /"cluster_id":\s*"(\d+)"/.exec(stdout.toString())?.[1];
}

export async function checkedMembers(master: HostReader): Promise<CheckedMember[] | undefined> {
  const members = await etcdMembers(master);
  const check = async (member: EtcdMember): Promise<CheckedMember> => {
    const { status } = await master.query(etcdCurl(member.ip, '/health', 3), { slow: true });
    return { ...member, healthy: status === 0 };
  };
  return members && Promise.all(members.map(check));
}

/** The names of the members that count for the quorum and are down, which includes the master's own if that is silent. */
export async function unhealthyVoters(master: HostReader): Promise<string[]> {
  const members = await checkedMembers(master);
  return members?.filter(({ votes, healthy }) => votes && !healthy).map(({ name }) => name) ?? [master.name];
}

/** etcd turns a change of members down until it has been in touch with the others for five seconds. */
export async function removeMember(master: HostWriter, { id }: EtcdMember): Promise<undefined> {
  const removal = sh`${request('127.0.0.1', '/v3/cluster/member/remove', 10)} -d ${JSON.stringify({ ID: id })}`;
  await master.run(sh`for try in $(seq 20); do
    answer=$(${removal}) || :
    case $answer in *'"header"'* | *'member not found'*) exit 0 ;; esac
    sleep 1
  done
  echo "$answer" >&2; exit 1`);
  return undefined;
}

/** The tools exist only in etcd's image. They see `folder` as /work, and can read the folders in `readable`. */
function inImage(image: Part, folder: string, command: Part, readable: string[] = []): Script {
  const mounts = [
    `src=${folder},dst=/work,options=rbind:rw`,
    ...readable.map((path) => `src=${path},dst=${path},options=rbind:ro`),
  ];
  return sh`ctr -n k8s.io run --rm --net-host ${mounts.map((mount) => ['--mount', `type=bind,${mount}`])} \
    ${image} ${`kprov-etcd-${randomUUID()}`} ${command} </dev/null`;
}

/** Writes `etcd.db` in the folder, from the master's own member. Every image of etcd has etcdctl. */
export function saveSnapshot(folder: string): Script {
  const image = sh`"$(sed -n 's/^ *image: //p' ${manifestPath('etcd')})"`;
  const command = ['etcdctl', TLS, '--endpoints', 'https://127.0.0.1:2379', 'snapshot', 'save', '/work/etcd.db'];
  return sh`${inImage(image, folder, command, [`${PKI}/etcd`])} >&2`;
}

/**
 * Of kubeadm's images, the one of etcd, or its replacement if it cannot restore a snapshot. From 3.6 only etcdutl can,
 * and Kubernetes built its images without that until it took etcd's own, with 3.6.5. A minor has one storage format.
 */
export function restoreImageOf(images: readonly string[]): string {
  const image = images.find((one) => one.includes('/etcd:'));
  if (image === undefined) throw new TaskFailure('kubeadm names no etcd image');
  return image.replace(/:3\.6\.[0-4]-\d+$/, ':3.6.5-0');
}

/**
 * Makes `data/member` in the folder, a cluster of one, from `etcd.db` there. It starts at `revision`, so that every watcher
 * lists anew. etcd derives the member's id from the token and the cluster's from that, and ignores peers of another cluster.
 */
export function restoreSnapshot(
  image: string,
  folder: string,
  { name, ip, revision }: { name: string; ip: string; revision: number },
): Script {
  const peer = `https://${ip}:2380`;
  // Not every image of 3.5 has etcdutl.
  const tool = image.includes(':3.5.') ? 'etcdctl' : 'etcdutl';
  const flags = [
    ...['--data-dir', '/work/data', '--name', name],
    ...['--initial-cluster', `${name}=${peer}`, '--initial-advertise-peer-urls', peer],
    ...['--initial-cluster-token', `kprov-${randomUUID()}`, '--mark-compacted'],
  ];
  return sh`rm -rf ${folder}/data
    status=$(${inImage(image, folder, [tool, 'snapshot', 'status', '/work/etcd.db', '--write-out', 'json'])}) || exit
    saved=$(printf %s "$status" | sed -n 's/.*"revision":\([0-9]*\).*/\1/p'); wanted=${revision}
    if [ "\${saved:?etcd names no revision}" -lt "$wanted" ]; then bump=$((wanted - saved)); else bump=${REVISION_MARGIN}; fi
    ${inImage(image, folder, [tool, 'snapshot', 'restore', '/work/etcd.db', flags, sh`--bump-revision "$bump"`])} >&2`;
}
