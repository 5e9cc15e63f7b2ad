import { basename } from 'node:path/posix';
import { readTextFile, writeTextFile } from '../../modules/files/write.ts';
import { TaskFailure, type Change } from '../../modules/module.ts';
import { sh, type Script } from '../../remote/script.ts';
import { Type } from '../../schema/types.ts';
import { initConfig } from '../clients/kubeadm-config.ts';
import { IN_SCRATCH } from '../clients/shell.ts';
import { isDue, type Certificate } from '../model/certificates.ts';
import type { ClusterNode } from '../model/cluster-plan.ts';
import { AUTHORITIES, KUBELET_CERTIFICATE, LEAVES, RENEWED } from '../model/paths.ts';
import { clusterWide } from '../model/schemas.ts';
import { readCertificates } from '../observe/files.ts';
import { clusterNode } from '../role/cluster-settings.ts';
import { step } from '../role/module.ts';
import { withoutDiffs } from '../role/record.ts';

function ending({ path, ends, left }: Certificate): string {
  return `${path} ${left < 0 ? 'expired' : 'expires'} on ${new Date(ends).toISOString().slice(0, 10)}`;
}

/** With a config of its own kubeadm does not ask the API server, which may be down for want of these very certificates. */
function withConfig(node: ClusterNode, script: Script): Script {
  return sh`umask 077; ${IN_SCRATCH}
    printf %s ${initConfig(node)} >kubeadm.yaml
    ${script}`;
}

function renewLeaves(node: ClusterNode, first: Certificate): Change {
  const apply = withConfig(node, sh`umask 022; kubeadm certs renew all --config kubeadm.yaml; sync -f /etc/kubernetes`);
  return { summary: `renew the control plane's certificates, as ${ending(first)}`, predicts: [], apply };
}

/** A kubelet renews its own, unless it is off until too late. A worker then joins again; a master has the CA at hand. */
function renewKubelet(node: ClusterNode, expired: Certificate): Change {
  const file = KUBELET_CERTIFICATE.replace('current', 'renewed');
  const script = sh`kubeadm kubeconfig user --config kubeadm.yaml --org system:nodes --client-name ${`system:node:${node.name}`} >kubeconfig
    sed -nE 's/^ *client-(certificate|key)-data: //p' kubeconfig | base64 -d >${file}.part
    sync -d ${file}.part; mv ${file}.part ${file}; ln -sfn ${basename(file)} ${KUBELET_CERTIFICATE}
    systemctl restart kubelet`;
  const apply = withConfig(node, script);
  return { summary: `renew the kubelet's certificate, as ${ending(expired)}`, predicts: [], apply };
}

export const RENEW_DAYS = clusterWide(
  Type.Integer({ minimum: 1 }),
  "The control plane's certificates are renewed once they have fewer days left, and are in their last third.",
  90,
);

/** Renews a master's certificates that are due, and notes that its control plane is to restart. */
export const renew = step({
  params: { days: RENEW_DAYS },
  variables: { node: clusterNode },
  probe: (_, master) =>
    Promise.all([
      readCertificates(master, [...AUTHORITIES, ...LEAVES, KUBELET_CERTIFICATE]),
      readTextFile(master, RENEWED),
    ]),
  diff({ node, days }, [certificates, note]) {
    const due = certificates.filter((certificate) => isDue(certificate, days)).sort((a, b) => a.ends - b.ends);
    const authority = due.find(({ path }) => AUTHORITIES.includes(path));
    const message = authority && `${ending(authority)}, and kprov cannot replace a CA`;
    if (authority && authority.left < 0) throw new TaskFailure(message ?? '');
    const leaf = due.find(({ path }) => LEAVES.includes(path));
    const kubelet = due.find(({ path, left }) => path === KUBELET_CERTIFICATE && left < 0);
    const changes = [
      ...(leaf ? [...writeTextFile(note, new Date().toISOString()), renewLeaves(node, leaf)] : []),
      ...(kubelet ? [renewKubelet(node, kubelet)] : []),
    ];
    return { changes: withoutDiffs(changes), message };
  },
});
