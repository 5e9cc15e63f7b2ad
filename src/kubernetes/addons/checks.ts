import { WAIT_CAUSES } from '../diagnosis/causes.ts';
import { eachInspected, faultIf, type Check } from '../model/check.ts';
import { skipsAddon } from '../model/cluster-settings.ts';
import { ALL_BUT_UPGRADING, nodesOf, type ClusterSpec } from '../model/cluster-state.ts';
import { keyOf } from '../model/objects.ts';
import { workloadOf } from '../model/pod-names.ts';
import { isLoopback } from '../model/ranges.ts';
import { awaitedOfPod, unhealthyPods } from '../model/readiness.ts';

function runsCoreDns({ settings }: ClusterSpec): boolean {
  return !settings || !skipsAddon(settings, 'coredns');
}

const resolverLoop: Check = {
  id: 'resolver-loop',
  subject: 'dns',
  symptom: 'CoreDNS keeps crashing, and reports a loop.',
  fix: 'Name real servers in that file, or name another file as resolvConf in kubernetes_config_kubelet_configuration.',
  find: eachInspected(ALL_BUT_UPGRADING, ({ resolvers }, host, spec) => {
    const loops = resolvers?.servers?.filter(isLoopback) ?? [];
    if (!resolvers || loops.length === 0 || !runsCoreDns(spec) || host.settings.kubeletFlags.includes('resolv-conf'))
      return undefined;
    return {
      // A live cluster's CoreDNS may have been told to forward elsewhere.
      severity: faultIf(spec.isNew && loops.length === resolvers.servers?.length),
      summary: `${resolvers.path} names a loopback server, so CoreDNS would forward to itself`,
      evidence: `nameserver ${loops.join(', ')}`,
    };
  }),
};

const resolverMissing: Check = {
  id: 'resolver-missing',
  subject: 'sandbox',
  symptom: 'No pod starts on the node, or CoreDNS finds no name servers.',
  fix: "Give that file a nameserver line, or correct resolvConf in the kubelet's configuration.",
  find: eachInspected(ALL_BUT_UPGRADING, ({ resolvers }, host, spec) => {
    if (!resolvers || host.settings.kubeletFlags.includes('resolv-conf')) return undefined;
    const file = `${resolvers.path}, which the kubelet gives to pods,`;
    if (!resolvers.servers) return { summary: `${file} does not exist` };
    const isEmpty = resolvers.servers.length === 0 && runsCoreDns(spec);
    return isEmpty && { severity: faultIf(spec.isNew), summary: `${file} names no server` };
  }),
};

export const DNS_CHECKS = [resolverLoop, resolverMissing];

export const podNotReady: Check = {
  ...WAIT_CAUSES['pod-not-ready'],
  find(cluster) {
    const { objects } = cluster;
    if (!objects) return undefined;
    const hosts = new Map(nodesOf(cluster).map(({ node, name }) => [node.metadata.name, name]));
    return unhealthyPods(objects).map((pod) => {
      const { metadata, spec } = pod;
      return {
        hosts: spec.nodeName === undefined ? [] : [hosts.get(spec.nodeName) ?? spec.nodeName],
        subject: keyOf(pod),
        summary: `a pod of ${workloadOf(metadata.name)} ${spec.nodeName === undefined ? 'has no node' : 'is not ready'}`,
        evidence: `waiting for ${awaitedOfPod(pod, objects.now) ?? ''}`,
        fix: `Run kubectl -n ${metadata.namespace ?? ''} describe pod ${metadata.name}, and read its log.`,
      };
    });
  },
};
