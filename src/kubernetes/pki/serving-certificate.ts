import { fileContent } from '../../modules/files/readers.ts';
import { TaskFailure, type HostWriter } from '../../modules/module.ts';
import { sh } from '../../remote/script.ts';
import { initConfig } from '../clients/kubeadm-config.ts';
import { automaticNames, canonicalNames, fingerprint, namesIn } from '../model/certificates.ts';
import type { ClusterNode } from '../model/cluster-plan.ts';
import { PKI, SERVING_CERTIFICATE } from '../model/paths.ts';
import { endpointAt } from '../model/ranges.ts';
import { clusterNode } from '../role/cluster-settings.ts';
import { step } from '../role/module.ts';

const WORK = `${PKI}/.kprov-reissue`;
/** The API server watches the files, and also reads them once a minute. */
const RELOAD_SECONDS = 90;

function wantedNames({ name, plan, cluster, settings }: ClusterNode): string[] {
  const automatic = automaticNames({ name, ip: plan.ips[0], endpoint: cluster.endpoint }, settings);
  return canonicalNames([...automatic, ...settings.kubernetes_cert_sans]);
}

/** The new pair is made beside the old one, which serves until both are complete. Nothing restarts. */
async function reissue(master: HostWriter, node: ClusterNode): Promise<undefined> {
  const issued = await master.run(sh`trap ${`rm -rf ${WORK}`} EXIT
    rm -rf ${WORK}; mkdir -m 700 ${WORK}; cd ${WORK}; ln -s ../ca.crt ../ca.key .
    printf %s ${initConfig(node, { cluster: { certificatesDir: WORK } })} >kubeadm.yaml
    kubeadm init phase certs apiserver --config kubeadm.yaml >&2
    sync -d apiserver.*; cat apiserver.crt; mv apiserver.key apiserver.crt ..; sync -d ..`);
  if (!node.plan.in_service) return undefined;
  const pin = Buffer.from(fingerprint(Buffer.from(issued))?.replace('sha256:', '') ?? '', 'hex').toString('base64');
  master.progress('waiting for the API server to serve the new certificate');
  await master.run(
    sh`until curl -q -sk --noproxy '*' --max-time 2 -o /dev/null --pinnedpubkey ${`sha256//${pin}`} ${`https://${endpointAt(node.plan.ips[0], 6443)}/livez`}; do sleep 0.5; done`,
    { timeout: RELOAD_SECONDS },
  );
}

/** Issues the API server's certificate anew when its names are not the wanted ones. */
export const updateNames = step({
  variables: { node: clusterNode },
  probe: (_, master) => master.read(fileContent, SERVING_CERTIFICATE),
  diff({ node }, certificate) {
    if (!certificate) throw new TaskFailure(`there is no ${SERVING_CERTIFICATE}`);
    const [has, wants] = [namesIn(certificate), wantedNames(node)];
    const edits = [
      ...wants.filter((name) => !has.includes(name)).map((name) => `with ${name}`),
      ...has.filter((name) => !wants.includes(name)).map((name) => `without ${name}`),
    ];
    const summary = `issue the API server's certificate ${edits.join(', ')}`;
    return { changes: edits.length > 0 ? [{ summary, predicts: [], apply: (master) => reissue(master, node) }] : [] };
  },
});
