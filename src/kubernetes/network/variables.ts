import { Type } from '../../schema/types.ts';
import { clusterWide, FreeForm, orNull, perHost, text, Url } from '../model/schemas.ts';
import { FLOATING_IP_VARIABLE } from '../role/cluster-settings.ts';

const Sha256 = text('^[0-9a-f]{64}$', 'a SHA-256 digest');

type OptionalText = Type.TUnion<[Type.TString, Type.TNull]>;

function cniVersion(plugin: string, example: string): OptionalText {
  const version = text('^v?\\d+\\.\\d+\\.\\d+$', `a version such as ${example}`);
  return clusterWide(orNull(version), `${plugin}'s version. Unset, a live cluster keeps its own.`);
}

function digestOf(download: string): OptionalText {
  return clusterWide(orNull(Sha256), `The digest of ${download}. Needed for one that kprov does not know.`);
}

export const CNI_VARIABLES = {
  kubernetes_flannel_version: cniVersion('Flannel', '0.28.9'),
  kubernetes_flannel_url: clusterWide(
    orNull(Url),
    "Flannel's manifest. Unset, `Documentation/kube-flannel.yml` at the version's tag.",
  ),
  kubernetes_flannel_sha256: digestOf("Flannel's manifest"),
  kubernetes_calico_version: cniVersion('Calico', '3.32.1'),
  kubernetes_calico_url: clusterWide(
    orNull(Url),
    "Calico's manifest. Unset, `manifests/calico.yaml` at the version's tag.",
  ),
  kubernetes_calico_sha256: digestOf("Calico's manifest"),
  kubernetes_cilium_version: cniVersion('Cilium', '1.20.2'),
  kubernetes_cilium_url: clusterWide(orNull(Url), "Cilium's chart. Unset, the version's archive on helm.cilium.io."),
  kubernetes_cilium_sha256: digestOf("Cilium's chart"),
};

export const NETWORK_VARIABLES = {
  ...FLOATING_IP_VARIABLE,
  kubernetes_floating_ip_router_id: clusterWide(
    orNull(Type.Integer({ minimum: 1, maximum: 255, expected: 'a number from 1 to 255' })),
    "The floating address's VRRP router id, which must be unique on the link. Unset, the address's last number.",
  ),
  ...CNI_VARIABLES,
  kubernetes_cilium_values: clusterWide(FreeForm, "Merged over the values that kprov gives Cilium's chart.", {}),
  kubernetes_helm_url: perHost(
    orNull(Url),
    "The archive of the Helm that installs Cilium. Unset, a pinned release for the master's architecture.",
  ),
  kubernetes_helm_sha256: perHost(
    orNull(Sha256),
    "The digest of Helm's archive. Needed for one that kprov does not know.",
  ),
};
