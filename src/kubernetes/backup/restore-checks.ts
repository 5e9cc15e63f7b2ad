import { TaskFailure, type HostWriter } from '../../modules/module.ts';
import { lines, sh, type Script } from '../../remote/script.ts';
import { restoreImageOf, restoreSnapshot } from '../clients/etcd-snapshot.ts';
import { imagesOf } from '../clients/kubeadm.ts';
import { nearestFolder, taggedLines } from '../clients/shell.ts';
import type { ClusterNode } from '../model/cluster-plan.ts';
import { ETCD_DATA, ETCD_FOLDER, RECORD_FOLDER, RESTORE_STAGE } from '../model/paths.ts';
import { clusterNode } from '../role/cluster-settings.ts';
import { step } from '../role/module.ts';
import { restorePlan, restoreRequest } from './restore-plan.ts';

// What a restore tries before it cleans any node.

/** etcd allocates two log files of 64 MB in advance. */
const WAL_KIB = 128 * 1024;

const SPACE = sh`for folder in ${RECORD_FOLDER} ${ETCD_FOLDER}; do
    ${nearestFolder(sh`$folder`)}
    df -k --output=avail,target "$near" | sed -n '2s/^/free /p'
  done
  du -sk ${ETCD_DATA} | sed 's/^/data /'
  du -sk ${ETCD_DATA}/snap/db | sed 's/^/database /'
  du -sk ${RESTORE_STAGE} | sed 's/^/staged /'`;

/** Refuses a restore for which the master's disks have no room. */
export const checkSpace = step({
  variables: { request: restoreRequest, plan: restorePlan },
  probe: (_, master) => master.query(SPACE, { slow: true }),
  diff({ request, plan, name }, output) {
    const kib = (tag: string): number => Number(taggedLines(output, tag)[0]?.[0] ?? 0);
    const [own, etcd] = taggedLines(output, 'free').map(([free, ...mount]) => ({
      free: Number(free),
      mount: mount.join(' '),
    }));
    if (!own || !etcd) throw new TaskFailure(`cannot read the free space: ${output.stderr.toString().trim()}`);
    const [snapshot, isFirst] = [request.backup.snapshotBytes / 1024, name === plan.first_master];
    const restored = snapshot + WAL_KIB;
    const copies = (isFirst ? snapshot - kib('staged') : 0) + (name === plan.live ? kib('database') : 0);
    // The old data is kept beside kprov's records, and the first master makes the new data there too.
    const needs =
      own.mount === etcd.mount
        ? [{ ...own, needed: copies + restored }]
        : [
            { ...own, needed: copies + kib('data') + (isFirst ? restored : 0) },
            { ...etcd, needed: restored - kib('data') },
          ];
    const short = needs.find(({ free, needed }) => free < needed);
    if (!short) return {};
    throw new TaskFailure(
      `the restore needs ${Math.ceil(short.needed / 1024)} MiB on ${short.mount}, which has ${Math.floor(short.free / 1024)} MiB free`,
      { hint: `free some space there. Earlier restores keep data in ${RECORD_FOLDER}/before-restore-*` },
    );
  },
});

/** Makes `data/member` in the stage. A restore that an earlier release began has recorded no revision. */
export function restoreStaged({ name, plan, cluster }: ClusterNode, image: string): Script {
  return restoreSnapshot(image, RESTORE_STAGE, { name, ip: plan.ips[0], revision: cluster.restore?.revision ?? 0 });
}

/** Restores the snapshot into a temporary folder, and deletes the result. */
export const tryRestore = step({
  variables: { node: clusterNode },
  probe: ({ node }, master) => imagesOf(node, master),
  diff({ node }, images) {
    const image = restoreImageOf(images);
    const apply = async (master: HostWriter): Promise<undefined> => {
      const script = lines([sh`trap ${`rm -rf ${RESTORE_STAGE}/data`} EXIT`, restoreStaged(node, image)]);
      const { status, stderr } = await master.attempt(script, { timeout: 3600 });
      if (status === 0) return undefined;
      throw new TaskFailure(`${image} cannot restore the snapshot, so no node was cleaned`, {
        detail: stderr.toString().trim().split('\n').slice(-8).join('\n'),
      });
    };
    return { changes: [{ summary: `try the snapshot's restore with ${image}`, apply }] };
  },
});
