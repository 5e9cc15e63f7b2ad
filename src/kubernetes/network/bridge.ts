import { readTextFile, writeTextFile } from '../../modules/files/write.ts';
import { predict, type Reader } from '../../modules/module.ts';
import { lines, sh, type Script } from '../../remote/script.ts';
import { Type } from '../../schema/types.ts';
import { list } from '../clients/api.ts';
import { explainPodRange } from '../diagnosis/cluster.ts';
import { throughLeader } from '../diagnosis/diagnosers.ts';
import { internalIp, NODES, type Node } from '../model/objects.ts';
import { awaitAll } from '../observe/reads.ts';
import { step } from '../role/module.ts';
import { clusterPlan } from '../role/variables.ts';
import { waitFor } from '../role/waiting.ts';

export const BRIDGE_CONFLIST = '/etc/cni/net.d/10-kprov.conflist';
export const ROUTES_SCRIPT = '/etc/kprov/pod-routes.sh';

/** Marks kprov's routes in the kernel's table. No routing daemon uses this protocol number. */
export const ROUTE_PROTOCOL = 245;

function bridgeConflist(ownRange: string): string {
  const bridge = {
    type: 'bridge',
    bridge: 'cni0',
    isDefaultGateway: true,
    hairpinMode: true,
    ipam: { type: 'host-local', ranges: [[{ subnet: ownRange }]] },
  };
  const plugins = [bridge, { type: 'portmap', capabilities: { portMappings: true } }];
  return `${JSON.stringify({ cniVersion: '1.0.0', name: 'kprov', plugins }, null, 2)}\n`;
}

/** Only traffic that leaves the pod network is masqueraded, so pods see each other's own addresses. */
function rules(podCidr: string): [table: string, rule: string[]][] {
  return [
    ['nat', ['POSTROUTING', '-s', podCidr, '!', '-d', podCidr, '-j', 'MASQUERADE']],
    ['filter', ['FORWARD', '-s', podCidr, '-j', 'ACCEPT']],
    ['filter', ['FORWARD', '-d', podCidr, '-j', 'ACCEPT']],
  ];
}

/** Brings routes and rules to what they should be, without ever dropping one that stays. */
function routesScript(podCidr: string, routes: readonly { range: string; via: string }[]): string {
  const script = lines([
    sh`#!/bin/sh`,
    sh`# Written by kprov. Routes each node's pod range to that node.`,
    sh`status=0`,
    ...rules(podCidr).map(
      ([table, rule]) =>
        sh`iptables -w -t ${table} -C ${rule} 2>/dev/null || iptables -w -t ${table} -A ${rule} || status=1`,
    ),
    ...routes.map(({ range, via }) => sh`ip route replace ${range} via ${via} proto ${ROUTE_PROTOCOL} || status=1`),
    sh`for range in $(ip -4 route show proto ${ROUTE_PROTOCOL} | cut -d ' ' -f 1); do`,
    sh`  case ${` ${routes.map(({ range }) => range).join(' ')} `} in *" $range "*) ;; *) ip route del "$range" ;; esac`,
    sh`done`,
    sh`exit $status`,
  ]);
  return `${script.text}\n`;
}

/** By pod range: kprov's routes as `RANGE via ADDRESS`, sorted, or undefined if a firewall rule is missing. */
const liveRoutes: Reader<string, string[] | undefined> = {
  script([cidr = '']) {
    const checks = rules(cidr).map(([table, rule]) => sh`iptables -w -t ${table} -C ${rule} || exit`);
    return sh`ip -4 route show proto ${ROUTE_PROTOCOL} || exit; (${lines(checks)}) 2>/dev/null || echo incomplete`;
  },
  parse: ({ stdout }, keys) =>
    keys.map(() =>
      stdout.includes('incomplete') ? undefined : (stdout.toString().match(/^\S+ via \S+/gm) ?? []).sort(),
    ),
};

/** Puts the node's pods on a bridge, and routes the other nodes' pod ranges to them. */
export const bridge = step({
  params: { cidr: Type.String() },
  variables: { cluster: clusterPlan },
  probe: ({ cidr, cluster }, host) =>
    awaitAll({
      conflist: readTextFile(host, BRIDGE_CONFLIST),
      script: readTextFile(host, ROUTES_SCRIPT),
      live: host.read(liveRoutes, cidr),
      nodes: host.on(cluster.leader).then((master) => list<Node>(master, NODES)),
      // Under `delegate_to` this is not the task's own host.
      name: host.name,
    }),
  diff({ cidr, cluster }, { conflist, script, live, nodes, name }) {
    const own = nodes.find(({ metadata }) => metadata.name === name);
    if (!own?.spec.podCIDR || !internalIp(own)) {
      const diagnoser = throughLeader(cluster, (context) => explainPodRange(context, name));
      return waitFor(`the controller manager to give ${name} a pod range`, 120, diagnoser);
    }
    const routes = nodes.flatMap((node) => {
      const [range, via] = [node.spec.podCIDR, internalIp(node)];
      return node !== own && range && via ? [{ range, via }] : [];
    });
    const wanted = routes.map(({ range, via }) => `${range} via ${via}`).sort();
    const activate = {
      summary: 'set the routes and firewall rules for pods',
      predicts: [predict(liveRoutes, cidr, wanted)],
      apply: sh`sh ${ROUTES_SCRIPT}`,
    };
    return {
      changes: [
        ...writeTextFile(script, routesScript(cidr, routes), { mode: '0755', parents: true }),
        ...(live?.join() === wanted.join() ? [] : [activate]),
        ...writeTextFile(conflist, bridgeConflist(own.spec.podCIDR), { mode: '0644', parents: true }),
      ],
    };
  },
});

/** Undoes the rules that the text of `ROUTES_SCRIPT` made. */
export function deleteRules(script: string | undefined): Script {
  const [, podCidr] = /'POSTROUTING' '-s' '([\d./]+)'/.exec(script ?? '') ?? [];
  return lines((podCidr ? rules(podCidr) : []).map(([table, rule]) => sh`iptables -w -t ${table} -D ${rule} || :`));
}
