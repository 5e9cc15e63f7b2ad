import { groupsOf } from '../../../groups-of.ts';
import { eachInspected, faultIf, ignores, type Check } from '../../model/check.ts';
import { ALL_BUT_UPGRADING, JOINING } from '../../model/cluster-state.ts';
import { firstHost, hostOf, isExempt, isLoopback } from '../../model/ranges.ts';

const localhostName: Check = {
  id: 'localhost-name',
  symptom: 'kubeadm waits for a kubelet that is well, or a component cannot bind.',
  fix: 'Put "127.0.0.1 localhost" in /etc/hosts, and "files" first on the hosts line of /etc/nsswitch.conf.',
  find: eachInspected(ALL_BUT_UPGRADING, ({ resolved: { localhost } }) => {
    const elsewhere = localhost?.filter((address) => !isLoopback(address)) ?? [];
    if (elsewhere.length > 0) return { summary: `localhost resolves to ${elsewhere.join(', ')}` };
    return !localhost?.length && { severity: 'warning', summary: 'localhost does not resolve' };
  }),
};

const endpointName: Check = {
  id: 'endpoint-name',
  symptom: 'kubeadm times out although the API server is healthy.',
  fix: 'Add the name to DNS, or to /etc/hosts on every node.',
  find: eachInspected(ALL_BUT_UPGRADING, ({ resolved }, _, { plan }) => {
    if (!plan) return undefined;
    const name = hostOf(plan.endpoint);
    const addresses = Object.hasOwn(resolved, name) ? resolved[name] : undefined;
    if (addresses === undefined || addresses?.length) return undefined;
    return {
      severity: faultIf(addresses !== null),
      summary: `the API endpoint ${name} does not resolve`,
      evidence: `getent ahosts ${name} ${addresses ? 'finds nothing' : 'gave no answer in time'}`,
    };
  }),
};

const proxyIntercepts: Check = {
  id: 'proxy-intercepts',
  symptom: 'kubeadm waits for an API server that is running, because its requests go to a proxy.',
  fix: "Add the nodes' network, the endpoint and both of the cluster's ranges to no_proxy, usually in /etc/environment. Or take the proxy out of there, and set kubernetes_http_proxy.",
  find: eachInspected(JOINING, ({ proxy }, { role, ip }, { plan, podRanges, serviceRanges }) => {
    if (!proxy) return undefined;
    const isMaster = role === 'master';
    const api = [isMaster ? ip : undefined, plan && hostOf(plan.endpoint)].filter((target) => target !== undefined);
    // kubeadm copies the variables into the API server, which calls webhooks in these ranges.
    const ranges = isMaster ? [...podRanges, ...serviceRanges] : [];
    const caught = api.filter((target) => !isExempt(target, proxy.exempt));
    const all = new Set([...caught, ...ranges.filter((cidr) => !isExempt(firstHost(cidr), proxy.exempt))]);
    return (
      all.size > 0 && {
        severity: faultIf(caught.length > 0),
        summary: `root's https_proxy would get the traffic for ${[...all].join(', ')}`,
        evidence: `no_proxy is "${proxy.exempt.join()}"`,
      }
    );
  }),
};

const PORTS = { worker: [10250], master: [6443, 2379, 2380, 10250, 10257, 10259] };

/** How `ss` names the program with which an earlier preflight may still be listening. */
const TEST_LISTENER = 'systemd-socket-';

const portInUse: Check = {
  id: 'port-in-use',
  symptom: 'kubeadm lists busy ports, often those of k3s, MicroK8s or an earlier cluster.',
  fix: 'Stop that program, and keep it from starting at boot.',
  kubeadm: PORTS.master.map((port) => `Port-${port}`),
  find: eachInspected(['new'], ({ listeners }, host, { plan }) => {
    const needed = PORTS[host.role].filter((port) => !ignores(host, `Port-${port}`));
    // A run that was cut short may have started the node's own proxy already.
    const isInTheWay = ({ port, program }: (typeof listeners)[number]): boolean =>
      needed.includes(port)
        ? program !== TEST_LISTENER
        : plan?.proxied === true && plan.endpoint.endsWith(`:${port}`) && program !== 'haproxy';
    return [...groupsOf(listeners.filter(isInTheWay), ({ program }) => program)].map(([program, held]) => ({
      summary: `${program} holds port ${[...new Set(held.map(({ port }) => port))].join(', ')}, which Kubernetes needs`,
      evidence: `it listens on ${held.map(({ address, port }) => `${address}:${port}`).join(', ')}`,
    }));
  }),
};

export const HOST_NETWORK_CHECKS = [localhostName, endpointName, proxyIntercepts, portInUse];
