import { groupsOf } from '../../../groups-of.ts';
import { finding, type Finding } from '../finding.ts';
import { hostnameIn } from './addresses.ts';
import { cause } from './causes.ts';
import { controlPlanes, flagOf } from './lookups.ts';
import type { ControlPlane, Scene } from './scene.ts';

type Member = NonNullable<ControlPlane['etcd']>[number];

const DEFAULT_QUOTA_BYTES = 2 ** 31;
const NEARLY_FULL = 0.8;
const CORRUPT = 'Take the member whose data differs out of the cluster and join it again, or restore a snapshot.';

export function checkEtcd(scene: Scene): Finding[] {
  const masters = controlPlanes(scene).filter(({ plane }) => plane.pods.etcd);
  const apart = split(masters);
  if (apart.length > 0) return apart;
  const members = membersSeenBy(masters.map(({ plane }) => plane));
  const hostWith = ({ ip, name }: Member): string | undefined =>
    (
      masters.find(
        ({ plane }) => hostnameIn(flagOf(plane, 'etcd', 'initial-advertise-peer-urls') ?? '') === bare(ip),
      ) ??
      scene.hosts.find(
        (host) => host.found?.addresses.includes(bare(ip)) ?? (host.address === ip || host.name === name),
      )
    )?.name;
  const placed = new Set(members.map(hostWith));
  const silent = masters.filter(({ name, plane }) => !plane.etcd && !placed.has(name));
  const quota = Math.min(
    ...masters.map(({ plane }) => Number(flagOf(plane, 'etcd', 'quota-backend-bytes')) || DEFAULT_QUOTA_BYTES),
  );
  const hasLeader = members.some(({ status }) => status?.hasLeader);
  return [
    ...silent.map(({ name }) => down([name], 'etcd does not answer', 'nothing answers on its port 2379')),
    ...members.flatMap((member) => checkMember(scene, member, hostWith(member), hasLeader)),
    ...(hasLeader ? [] : noQuorum(members)),
    ...space(members, quota),
  ];
}

/** Masters whose lists have no member in common run different clusters. */
function split(masters: readonly { name: string; plane: ControlPlane }[]): Finding[] {
  const views = masters.flatMap(({ name, plane: { etcd } }) => (etcd ? [{ name, etcd }] : []));
  const [first] = views;
  const others = views.filter(({ etcd }) => !etcd.some(({ id }) => first?.etcd.some((member) => member.id === id)));
  if (others.length === 0) return [];
  return [
    finding(cause('etcd-split'), {
      hosts: [],
      subject: 'quorum',
      summary: `the etcd of ${others.map(({ name }) => name).join(', ')} is another cluster than that of ${first?.name ?? ''}`,
      evidence: views.map(({ name, etcd }) => `${name} knows ${etcd.map(described).join('; ')}`).join('\n'),
    }),
  ];
}

function bare(ip: string): string {
  return ip.replace(/^\[|\]$/g, '');
}

/** A member counts as up if any master hears from it. A master without a leader may hold an old list. */
function membersSeenBy(planes: readonly ControlPlane[]): Member[] {
  const views = planes.flatMap(({ etcd }) => (etcd ? [etcd] : []));
  const current = views.filter((view) => view.some(({ status }) => status?.hasLeader));
  return [...groupsOf((current.length > 0 ? current : views).flat(), ({ id }) => id).values()].map(
    (same) => same.find(({ status }) => status) ?? same[0],
  );
}

/** etcdctl takes an id in hex. */
function described({ id, name, ip }: Member): string {
  return `member ${BigInt(id).toString(16)}, ${name || 'never started'}, at ${ip}`;
}

function down(hosts: string[], summary: string, evidence: string): Finding {
  return finding(cause('etcd-member-down'), { hosts, subject: 'etcd', summary, evidence });
}

function checkMember(scene: Scene, member: Member, host: string | undefined, hasLeader: boolean): Finding[] {
  const [hosts, evidence] = [host === undefined ? [] : [host], described(member)];
  if (!member.votes)
    return [finding(cause('etcd-learner'), { hosts, summary: 'etcd has a learner that was never promoted', evidence })];
  if (member.status)
    return hasLeader && !member.status.hasLeader ? [down(hosts, 'etcd is cut off from its leader', evidence)] : [];
  const listed = scene.hosts.find(({ name }) => name === host);
  const isUnknown = host === undefined && scene.hosts.every(({ role, found }) => role !== 'master' || found);
  const hasNode = scene.cluster?.nodes.some(({ metadata }) => metadata.name === member.name);
  if (listed?.found?.stage === 'bare' || (isUnknown && !hasNode)) {
    const summary = `etcd still counts ${member.name || member.ip} as a member, but no master runs it`;
    return [finding(cause('etcd-member-orphaned'), { hosts, subject: 'etcd', summary, evidence })];
  }
  return [down(hosts, 'etcd does not answer', evidence)];
}

function noQuorum(members: readonly Member[]): Finding[] {
  const voters = members.filter(({ votes }) => votes);
  const up = voters.filter(({ status }) => status).length;
  const needed = Math.floor(voters.length / 2) + 1;
  if (up === 0) return [];
  return [
    finding(cause('etcd-no-quorum'), {
      hosts: [],
      subject: 'quorum',
      summary: `etcd has no leader: ${up} of its ${voters.length} members answer, and it needs ${needed}`,
      evidence: voters.map((member) => `${described(member)}: ${member.status ? 'answers' : 'silent'}`).join('\n'),
      ...(up >= needed && { fix: 'See that port 2380 is open between the masters, in both directions.' }),
    }),
  ];
}

function space(members: readonly Member[], quota: number): Finding[] {
  const mebibytes = (bytes: number): string => `${Math.round(bytes / 2 ** 20)} MiB`;
  const size = Math.max(0, ...members.map(({ status }) => status?.bytes ?? 0));
  const evidence = `the database has ${mebibytes(size)}, and its quota is ${mebibytes(quota)}`;
  const alarms = [...new Set(members.flatMap(({ status }) => status?.alarms ?? []))];
  if (alarms.length === 0 && size > quota * NEARLY_FULL) {
    const summary = "etcd's database is nearly full";
    return [finding(cause('etcd-nearly-full'), { severity: 'warning', hosts: [], summary, evidence })];
  }
  return alarms.map((alarm) =>
    finding(cause('etcd-alarm'), {
      hosts: [],
      subject: 'quorum',
      summary: `etcd has raised the alarm ${alarm}, and refuses writes`,
      ...(alarm === 'NOSPACE' ? { evidence } : { fix: CORRUPT }),
    }),
  );
}
