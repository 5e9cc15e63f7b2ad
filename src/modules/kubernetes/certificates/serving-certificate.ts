import { automaticNames, canonicalNames, namesIn, SERVING_CERTIFICATE } from '../../../kubernetes/certificates.ts';
import { initConfig, type ClusterNode } from '../../../kubernetes/kubeadm-config.ts';
import { fingerprint, PKI } from '../../../kubernetes/record.ts';
import { sh } from '../../../remote/script.ts';
import { fields } from '../../../schema/types.ts';
import { fileContent } from '../../files/readers.ts';
import { defineModule, TaskFailure, type HostWriter } from '../../module.ts';
import { clusterNodeOf, VERSION_PARAM } from '../cluster-node.ts';

const WORK = `${PKI}/.kprov-reissue`;
/** The API server watches the files, and also reads them once a minute. */
const RELOAD_SECONDS = 90;

function wantedNames({ name, plan, cluster, shared }: ClusterNode): string[] {
  const automatic = automaticNames({ name, ip: plan.ip, endpoint: cluster.endpoint }, shared);
  return canonicalNames([...automatic, ...shared.kubernetes_cert_sans]);
}

/** The new pair is made beside the old one, which serves until both are complete. Nothing restarts. */
async function reissue(master: HostWriter, node: ClusterNode): Promise<undefined> {
  const issued = await master.run(sh`trap ${`rm -rf ${WORK}`} EXIT
    rm -rf ${WORK}; mkdir -m 700 ${WORK}; cd ${WORK}; ln -s ../ca.crt ../ca.key .
    printf %s ${initConfig(node, { cluster: { certificatesDir: WORK } })} >kubeadm.yaml
    kubeadm init phase certs apiserver --config kubeadm.yaml >&2
    sync -d apiserver.*; cat apiserver.crt; mv apiserver.key apiserver.crt ..; sync -d ..`);
  if (!node.plan.rolls) return undefined;
  const pin = Buffer.from(fingerprint(Buffer.from(issued))?.replace('sha256:', '') ?? '', 'hex').toString('base64');
  master.progress('waiting for the API server to serve the new certificate');
  await master.run(
    sh`until curl -q -sk --noproxy '*' --max-time 2 -o /dev/null --pinnedpubkey ${`sha256//${pin}`} ${`https://${node.plan.ip}:6443/livez`}; do sleep 0.5; done`,
    { timeout: RELOAD_SECONDS },
  );
  return undefined;
}

export const servingCertificate = defineModule({
  name: 'kubernetes_serving_certificate',
  summary: "Issues the API server's certificate anew when its names are not the wanted ones.",
  params: fields({ version: VERSION_PARAM }),
  keepsSecrets: true,
  prepare: clusterNodeOf,
  probe: (_, master) => master.read(fileContent, SERVING_CERTIFICATE),
  diff(node, certificate) {
    if (!certificate) throw new TaskFailure(`there is no ${SERVING_CERTIFICATE}`);
    const [has, wants] = [namesIn(certificate), wantedNames(node)];
    const steps = [
      ...wants.filter((name) => !has.includes(name)).map((name) => `with ${name}`),
      ...has.filter((name) => !wants.includes(name)).map((name) => `without ${name}`),
    ];
    if (steps.length === 0) return {};
    return {
      changes: [
        {
          summary: `issue the API server's certificate ${steps.join(', ')}`,
          predicts: [],
          apply: (master) => reissue(master, node),
        },
      ],
    };
  },
});
