import { isIP } from 'node:net';
import { groupsOf } from '../../groups-of.ts';
import { canonicalNames, isDue, type Certificate } from '../model/certificates.ts';
import { each, faultIf, type Check, type Observation } from '../model/check.ts';
import {
  controlPlanes,
  examinedHosts,
  knowsAllMasters,
  type ClusterState,
  type ExaminedHost,
} from '../model/cluster-state.ts';
import {
  AUTHORITIES,
  CA_CERTIFICATE,
  KUBELET_CERTIFICATE,
  KUBELET_CONF,
  LEAVES,
  ROOT_KUBECONFIG,
} from '../model/paths.ts';
import { hostOf } from '../model/ranges.ts';
import { flagOf } from '../model/static-pod.ts';

const NOTICE_DAYS = { leaf: 30, authority: 180 };
const NEW_CA =
  'kubeadm cannot renew a CA: issue it anew with the same key, and give every node and kubeconfig the new one.';

function timeOf(milliseconds: number): string {
  return `${new Date(milliseconds).toISOString().slice(0, 16).replace('T', ' ')} UTC`;
}

/** One line for each date. */
function datesOf(certificates: readonly Certificate[]): string {
  const validity = ({ ends, left, lifetime }: Certificate): string =>
    left > lifetime ? `valid from ${timeOf(ends - lifetime)}` : `${left < 0 ? 'ended' : 'ends'} ${timeOf(ends)}`;
  return [...groupsOf(certificates, validity)]
    .map(([when, same]) => `${when}: ${same.map(({ path }) => path.replace('/etc/kubernetes/', '')).join(', ')}`)
    .join('\n');
}

const RENEW =
  "Run kubeadm certs renew all on each master and restart its static pods; on kprov's clusters, kprov apply does both.";

function startedHosts(cluster: ClusterState): ExaminedHost[] {
  return examinedHosts(cluster).filter(({ stage }) => stage !== 'bare');
}

type Kinds = Record<'authorities' | 'leaves' | 'kubelet', Certificate[]>;

/** For a check of each host's certificates. `look` gives groups of them, each with what to say unless it is empty. */
function ofCertificates(look: (kinds: Kinds) => [Certificate[], Observation][]): Check['find'] {
  return (cluster) =>
    each(startedHosts(cluster), ({ state: { certificates = [] }, controlPlane }) => {
      const among = (paths: readonly string[]): Certificate[] =>
        certificates.filter(({ path }) => paths.includes(path));
      const [authorities, leaves] = controlPlane ? [among(AUTHORITIES), among(LEAVES)] : [among([CA_CERTIFICATE]), []];
      // A kubelet.conf that holds a certificate of its own does not use the rotated one.
      const kubelet = [...among([KUBELET_CONF]), ...among([KUBELET_CERTIFICATE])].slice(0, 1);
      return look({ authorities, leaves, kubelet }).flatMap(([group, observation]) =>
        group.length > 0 ? { evidence: datesOf(group), ...observation } : [],
      );
    });
}

const hasExpired = ({ left }: Certificate): boolean => left < 0;

const expired: Check = {
  id: 'certificate-expired',
  subject: 'certificates',
  symptom: 'About a year after the last upgrade, kubectl is refused and the control plane stops.',
  fix: RENEW,
  find: ofCertificates(({ authorities, leaves }) => [
    [authorities.filter(hasExpired), { summary: 'a CA has expired', fix: NEW_CA }],
    [leaves.filter(hasExpired), { summary: 'certificates of the control plane have expired' }],
  ]),
};

const kubeletExpired: Check = {
  id: 'kubelet-certificate-expired',
  subject: 'kubelet',
  symptom: 'A node that was off for long stays NotReady, and its kubelet asks for a bootstrap file.',
  fix: "Give it a new kubelet.conf from kubeadm kubeconfig user, or join a worker again; on kprov's clusters, run kprov apply.",
  find: ofCertificates(({ kubelet }) => [
    [kubelet.filter(hasExpired), { summary: "the kubelet's certificate has expired" }],
  ]),
};

const notYetValid: Check = {
  id: 'certificate-not-yet-valid',
  subject: 'certificates',
  symptom: 'TLS fails after a boot on a host whose clock has fallen back.',
  fix: "Set the host's clock, and keep it in step with NTP.",
  find: ofCertificates((kinds) => {
    const early = Object.values(kinds).flatMap((group) => group.filter(({ left, lifetime }) => left > lifetime));
    return [[early, { summary: "by the host's clock, its certificates are not valid yet" }]];
  }),
};

const expiring: Check = {
  id: 'certificate-expiring',
  symptom: 'None yet: a certificate has less than 30 days left, or a CA less than 180.',
  fix: RENEW,
  find: ofCertificates(({ authorities, leaves, kubelet }) => {
    const [severity, { authority, leaf }] = ['warning' as const, NOTICE_DAYS];
    const due = (group: Certificate[], days: number): Certificate[] =>
      group.filter((one) => !hasExpired(one) && isDue(one, days));
    // A kubelet renews its certificate before the last tenth of its life.
    const overdue = due(kubelet, leaf).filter(({ left, lifetime }) => left < lifetime / 10);
    const fix = `See that rotateCertificates is on, that kubelet.conf names ${KUBELET_CERTIFICATE}, and that no request waits in kubectl get csr.`;
    return [
      [due(authorities, authority), { severity, summary: `a CA expires within ${authority} days`, fix: NEW_CA }],
      [due(leaves, leaf), { severity, summary: `certificates of the control plane expire within ${leaf} days` }],
      [overdue, { severity, summary: "the kubelet's certificate expires soon, and has not been renewed", fix }],
    ];
  }),
};

const foreignCa: Check = {
  id: 'foreign-ca',
  subject: 'kubelet',
  symptom: 'A node is denied by the API, or distrusts it, after the cluster was rebuilt.',
  fix: 'If its old cluster is gone, reset the node and join it again; otherwise correct the inventory.',
  find(cluster) {
    // The cluster's CA is that of the master whose API was read, or else of most masters.
    const masters = controlPlanes(cluster).filter(({ state }) => state.ca);
    const [most] = [...groupsOf(masters, ({ state }) => state.ca ?? undefined).values()].sort(
      (a, b) => b.length - a.length,
    );
    const master = masters.find(({ name }) => name === cluster.objects?.source) ?? most?.[0];
    return each(startedHosts(cluster), ({ state: { ca } }) => {
      if (!master?.state.ca || !ca || ca === master.state.ca) return undefined;
      return {
        summary: `the host belongs to another cluster than ${master.name}: their CAs differ`,
        evidence: `its CA: ${ca}\n${master.name}'s: ${master.state.ca}`,
      };
    });
  },
};

const staleKubeconfig: Check = {
  id: 'stale-kubeconfig',
  symptom: "root's kubectl distrusts the server, or is refused by it.",
  fix: 'Copy /etc/kubernetes/admin.conf from a master over /root/.kube/config.',
  find: (cluster) =>
    each(startedHosts(cluster), ({ state, rootKubeconfig, endpoints }) => {
      // Entries for other servers are root's own business.
      const own = rootKubeconfig.filter(({ server }) => endpoints.includes(server));
      const stale = own.find(({ ca }) => ca && state.ca && ca !== state.ca);
      const ended = state.certificates?.filter((one) => one.path === ROOT_KUBECONFIG && hasExpired(one)) ?? [];
      const [summary, evidence] = stale
        ? [`${ROOT_KUBECONFIG} is from an earlier cluster`, `it trusts another CA for ${stale.server}`]
        : [`the certificate in ${ROOT_KUBECONFIG} has expired`, datesOf(ended)];
      const hasEnded = own.length > 0 && rootKubeconfig.length === 1 && ended.length > 0;
      return (stale !== undefined || hasEnded) && { severity: 'warning', summary, evidence };
    }),
};

const endpointNotInCertificate: Check = {
  id: 'endpoint-not-in-certificate',
  subject: 'endpoint',
  symptom: 'TLS fails, and the error lists other names than the one used.',
  fix: "Add it to apiServer.certSANs and issue apiserver.crt anew; on kprov's clusters, set kubernetes_cert_sans.",
  // A name that only some masters lack may lead to none of those. A master's own address leads only to that master.
  find(cluster) {
    const masters = controlPlanes(cluster).filter(({ plane }) => plane.servingNames);
    const members = examinedHosts(cluster).filter(({ state }) =>
      masters.some((master) => master.state.ca === state.ca),
    );
    const uses = members.flatMap(({ name, endpoints }) => endpoints.map((url) => ({ name, url })));
    return [...groupsOf(uses, ({ url }) => canonicalNames([hostOf(url)]).join())].flatMap(([target, users]) => {
      const owners = masters.filter(({ addresses, plane }) =>
        [...addresses, flagOf(plane.pods['kube-apiserver'], 'advertise-address')].includes(target),
      );
      const servers = owners.length > 0 ? owners : masters;
      const forms = [target, target.replace(/^[^.]+/, '*')];
      const lacking = servers.filter(({ plane }) => !plane.servingNames?.some((name) => forms.includes(name)));
      if (lacking.length === 0 || (owners.length === 0 && !knowsAllMasters(cluster) && isIP(target))) return [];
      return {
        severity: faultIf(lacking.length === servers.length),
        hosts: [...new Set(users.map(({ name }) => name))],
        summary: `the API is reached as ${target}, which the API server's certificate does not name`,
        evidence: lacking.map(({ name, plane }) => `${name} has ${plane.servingNames?.join(', ') ?? ''}`).join('\n'),
      };
    });
  },
};

export const PKI_CHECKS = [
  expired,
  kubeletExpired,
  notYetValid,
  expiring,
  foreignCa,
  staleKubeconfig,
  endpointNotInCertificate,
];
