import { randomUUID } from 'node:crypto';
import { TaskFailure, type Change } from '../../modules/module.ts';
import { sh, type Script } from '../../remote/script.ts';
import { manifestPath, PKI, RECORD_FOLDER } from '../model/paths.ts';
import { endpointAt } from '../model/ranges.ts';
import etcdSnapshot from './etcd-snapshot.sh';
import { ETCD_TLS } from './etcd.ts';

/** Where clocks are no guide, a restore starts this far above the last revision that is known. */
export const REVISION_MARGIN = 1_000_000_000;

const uniqueName = (): string => `kprov-etcd-${randomUUID()}`;

/** Writes `etcd.db` in the folder, from the master's own member. */
export function saveSnapshot(folder: string): Script {
  return etcdSnapshot(folder, uniqueName(), 'save_snapshot', manifestPath('etcd'), `${PKI}/etcd`, ETCD_TLS);
}

const WORK = `${RECORD_FOLDER}/snapshot`;

/** The path must be on the file system of kprov's records. A file that is there stays until the new one is whole. */
export function saveEtcd(path: string): Change {
  const apply = sh`trap ${`rm -rf ${WORK}`} EXIT; rm -rf ${WORK}; mkdir -m 700 ${WORK}
    ${saveSnapshot(WORK)}
    chmod 600 ${WORK}/etcd.db; sync -d ${WORK}/etcd.db; mv ${WORK}/etcd.db ${path}; sync -d ${RECORD_FOLDER}`;
  return { summary: `save etcd to ${path}`, apply };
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
  const member = ['--name', name, '--initial-cluster', `${name}=${peer}`, '--initial-advertise-peer-urls', peer];
  const flags = [...member, '--initial-cluster-token', `kprov-${randomUUID()}`, '--mark-compacted'];
  return etcdSnapshot(folder, uniqueName(), 'restore_snapshot', image, tool, revision, REVISION_MARGIN, flags);
}
