import { parse } from 'yaml';
import { fileContent, fileStatus } from '../../modules/files/readers.ts';
import type { HostReader } from '../../modules/module.ts';
import { checked } from '../../modules/outside-data.ts';
import { alike } from '../../modules/schemas.ts';
import { isMap, Type } from '../../schema/types.ts';
import { get } from '../clients/api.ts';
import { staticPodOf } from '../clients/kubeadm.ts';
import { automaticNames, namesIn } from '../model/certificates.ts';
import type { ClusterSettings } from '../model/cluster-settings.ts';
import { flagMap, type Component } from '../model/flags.ts';
import type { ExistingControlPlane } from '../model/node-state.ts';
import { CORE_DNS, SYSTEM, type ConfigMap } from '../model/objects.ts';
import { API_SERVER_MANIFEST, CRI_SOCKET, manifestPath, PKI, SERVING_CERTIFICATE } from '../model/paths.ts';
import { parseStaticPod } from '../model/static-pod.ts';
import { Extras, inexpressibleEdits, withHandEdits } from './hand-edits.ts';

const Text = Type.String();
const Stored = Type.Object({
  ...alike(['apiVersion', 'kind', 'kubernetesVersion', 'imageRepository', 'certificatesDir'], Text),
  ...alike(['apiServer', 'controllerManager', 'scheduler'], Type.Optional(Extras)),
  controlPlaneEndpoint: Type.Optional(Text),
  networking: Type.Object({ podSubnet: Type.Optional(Text), serviceSubnet: Text, dnsDomain: Text }),
  etcd: Type.Object({ local: Type.Optional(Type.Object({ ...Extras.properties, dataDir: Text })) }),
});

async function storedIn(master: HostReader, name: string, key: string): Promise<Record<string, unknown> | undefined> {
  const map = await get<ConfigMap>(master, `${SYSTEM}/configmaps/${name}`);
  const config: unknown = parse(map?.data?.[key] ?? '', { version: '1.1' });
  return isMap(config) ? config : undefined;
}

/** Reads what kubeadm stored in the cluster, and what was edited on this master since. Null if an obstacle prevents it. */
export async function readExistingControlPlane(
  master: HostReader,
  name: string,
  obstacles: string[],
): Promise<ExistingControlPlane | null> {
  const [cluster, kubelet, proxy, dns, manifest, certificate, caKey] = await Promise.all([
    storedIn(master, 'kubeadm-config', 'ClusterConfiguration'),
    storedIn(master, 'kubelet-config', 'kubelet'),
    storedIn(master, 'kube-proxy', 'config.conf'),
    get(master, CORE_DNS),
    master.read(fileContent, API_SERVER_MANIFEST),
    master.read(fileContent, SERVING_CERTIFICATE),
    master.read(fileStatus, `${PKI}/ca.key`),
  ]);
  const ip = /advertise-address\.endpoint: ([\d.]+):6443$/m.exec(manifest?.toString() ?? '')?.[1];
  const refuse = (obstacle: string): null => (obstacles.push(obstacle), null);
  if (!cluster || !kubelet || !certificate) return refuse("serves a cluster that lacks kubeadm's ConfigMaps");
  if (!String(cluster['apiVersion']).endsWith('/v1beta4'))
    return refuse(`runs ${String(cluster['kubernetesVersion'])}, which is too old`);
  const stored = checked(cluster, Stored, 'the ClusterConfiguration in the ConfigMap kubeadm-config');
  if (ip === undefined) return refuse('does not serve the API on port 6443 of an IPv4 address');
  if (!stored.etcd.local) return refuse('uses an external etcd');
  if (!caKey) return refuse('uses an external CA');
  if (stored.networking.serviceSubnet.includes(':')) return refuse('serves a cluster with IPv6');
  if (stored.certificatesDir !== PKI || stored.etcd.local.dataDir !== '/var/lib/etcd')
    return refuse("keeps its certificates or etcd's data in another place than kubeadm's default");

  const init = {
    apiVersion: stored.apiVersion,
    kind: 'InitConfiguration',
    localAPIEndpoint: { advertiseAddress: ip },
    nodeRegistration: { name, criSocket: `unix://${CRI_SOCKET}` },
  };
  const patched: string[] = [];
  const extrasOf = async (component: Component, extras: Extras = {}): Promise<Required<Extras>> => {
    const texts = await Promise.all([
      master.read(fileContent, manifestPath(component)),
      staticPodOf([init, stored], master, component),
    ]);
    const [live, generated] = texts.map((text) => parseStaticPod(text?.toString()));
    if (!live || !generated) return { extraArgs: [], extraVolumes: [], extraEnvs: [], ...extras };
    patched.push(...inexpressibleEdits(live, generated).map((field) => `${field} of ${component}`));
    return withHandEdits(extras, live, generated);
  };
  const [api, manager, scheduler, etcd] = await Promise.all([
    extrasOf('kube-apiserver', stored.apiServer),
    extrasOf('kube-controller-manager', stored.controllerManager),
    extrasOf('kube-scheduler', stored.scheduler),
    extrasOf('etcd', stored.etcd.local),
  ]);
  if (etcd.extraVolumes.length > 0) patched.push('volumes of etcd');

  const { apiVersion, kind, kubernetesVersion, controlPlaneEndpoint, imageRepository, networking, ...rest } = stored;
  const { extraArgs, ...localEtcd } = stored.etcd.local;
  const { containerRuntimeEndpoint, resolvConf, ...kubeletForAll } = kubelet;
  const ranges = { kubernetes_service_cidr: networking.serviceSubnet, kubernetes_dns_domain: networking.dnsDomain };
  const endpoint = controlPlaneEndpoint ?? `${ip}:6443`;
  const automatic = automaticNames({ name, ip, endpoint }, ranges);
  const skipPhases = [...(proxy ? [] : ['addon/kube-proxy']), ...(dns ? [] : ['addon/coredns'])];
  const settings: ClusterSettings = {
    ...ranges,
    kubernetes_pod_network: { cni: { manifest: '' }, cidr: networking.podSubnet ?? '' },
    kubernetes_api_endpoint: endpoint,
    kubernetes_image_repository: imageRepository,
    kubernetes_cert_sans: namesIn(certificate).filter((san) => !automatic.includes(san)),
    kubernetes_apiserver_extra_volumes: api.extraVolumes,
    kubernetes_apiserver_extra_args: flagMap(api.extraArgs),
    kubernetes_controller_manager_extra_args: flagMap(manager.extraArgs),
    kubernetes_scheduler_extra_args: flagMap(scheduler.extraArgs),
    kubernetes_etcd_extra_args: flagMap(etcd.extraArgs),
    kubernetes_config_init_configuration: skipPhases.length > 0 ? { skipPhases } : {},
    kubernetes_config_cluster_configuration: {
      ...rest,
      ...(!networking.podSubnet && { networking: { podSubnet: '' } }),
      apiServer: { extraEnvs: api.extraEnvs },
      controllerManager: { extraEnvs: manager.extraEnvs, extraVolumes: manager.extraVolumes },
      scheduler: { extraEnvs: scheduler.extraEnvs, extraVolumes: scheduler.extraVolumes },
      etcd: { local: { ...localEtcd, extraEnvs: etcd.extraEnvs } },
    },
    kubernetes_config_kubelet_configuration: kubeletForAll,
    kubernetes_config_kube_proxy_configuration: proxy ?? {},
  };
  return { ip, settings, patched };
}
