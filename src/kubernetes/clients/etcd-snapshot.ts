import { randomUUID } from 'node:crypto';
import { TaskFailure } from '../../modules/module.ts';
import { sh, type Part, type Script } from '../../remote/script.ts';
import { manifestPath, PKI } from '../model/paths.ts';
import { endpointAt } from '../model/ranges.ts';
import { ETCD_TLS } from './etcd.ts';

/** Where clocks are no guide, a restore starts this far above the last revision that is known. */
export const REVISION_MARGIN = 1_000_000_000;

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
  const command = ['etcdctl', ETCD_TLS, '--endpoints', 'https://127.0.0.1:2379', 'snapshot', 'save', '/work/etcd.db'];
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
  const peer = `https://${endpointAt(ip, 2380)}`;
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
