import type { HostReader } from '../../modules/module.ts';
import { checkedJson } from '../../modules/outside-data.ts';
import { sh, type Script } from '../../remote/script.ts';
import { Type, type Static, type TSchema } from '../../schema/types.ts';
import type { EtcdMember, MemberStatus } from '../model/components.ts';
import { PKI } from '../model/paths.ts';
import { endpointAt, hostOf } from '../model/ranges.ts';
import { Names } from '../model/schemas.ts';

// etcd is asked itself, never through the API server, since it matters most when that is down.

export interface CheckedMember extends EtcdMember {
  healthy: boolean;
}

export const ETCD_TLS = [
  ...['--cacert', `${PKI}/etcd/ca.crt`],
  ...['--cert', `${PKI}/etcd/healthcheck-client.crt`],
  ...['--key', `${PKI}/etcd/healthcheck-client.key`],
];

const OWN_MEMBER = '127.0.0.1';

/** The v3 API takes keys and values in this form. */
export const base64 = (text: string): string => Buffer.from(text).toString('base64');

/** Prints the answer of the member at `ip`. With a `body`, it is a call of the v3 API. */
export function etcdRequest(path: string, body?: object, { ip = OWN_MEMBER, seconds = 3, fails = true } = {}): Script {
  const options = [fails && '--fail', body && ['-d', JSON.stringify(body)]];
  return sh`curl -q -sS --noproxy '*' --max-time ${seconds} ${ETCD_TLS} ${options} ${`https://${endpointAt(ip, 2379)}${path}`}`;
}

// etcd leaves out every field that is zero or empty, and writes 64-bit numbers as text.
const Text = Type.Optional(Type.String());
const Member = Type.Object({
  ID: Type.String(),
  name: Text,
  peerURLs: Names,
  isLearner: Type.Optional(Type.Boolean()),
});
export const MemberList = Type.Object({
  header: Type.Object({ cluster_id: Text }),
  members: Type.Optional(Type.Array(Member)),
});
export const StatusAnswer = Type.Object({ leader: Text, dbSize: Text, errors: Type.Optional(Names) });

/** A cluster's etcd, as one master reaches it. Only this folder knows where etcd runs and how it is spoken to. */
export class Etcd {
  constructor(private readonly master: HostReader) {}

  /** Undefined if the member does not answer. */
  async #call<Answer extends TSchema>(
    path: string,
    answer: Answer,
    options: { ip?: string; seconds?: number },
  ): Promise<Static<Answer> | undefined> {
    const { status, stdout } = await this.master.query(etcdRequest(`/v3/${path}`, {}, options), { slow: true });
    return status === 0 ? checkedJson(stdout, answer, `etcd's answer to ${path}`) : undefined;
  }

  /** As the master's own member knows them, which needs no quorum. */
  async members(): Promise<EtcdMember[] | undefined> {
    const list = await this.#call('cluster/member/list', MemberList, {});
    return list?.members?.map(({ ID: id, name = '', peerURLs, isLearner }) => ({
      id,
      name,
      ip: hostOf(peerURLs[0] ?? ''),
      votes: !isLearner,
    }));
  }

  async membersWithHealth(): Promise<CheckedMember[] | undefined> {
    const check = async (member: EtcdMember): Promise<CheckedMember> => {
      const { status } = await this.master.query(etcdRequest('/health', undefined, { ip: member.ip }), { slow: true });
      return { ...member, healthy: status === 0 };
    };
    const members = await this.members();
    return members && Promise.all(members.map(check));
  }

  /** The names of the members that count for the quorum and are down, with the master's own if that is silent. */
  async unhealthyVoters(): Promise<string[]> {
    const members = await this.membersWithHealth();
    return members?.filter(({ votes, healthy }) => votes && !healthy).map(({ name }) => name) ?? [this.master.name];
  }

  async statusOf({ ip }: EtcdMember, seconds: number): Promise<MemberStatus | undefined> {
    const status = await this.#call('maintenance/status', StatusAnswer, { ip, seconds });
    if (!status) return undefined;
    const alarms = status.errors?.flatMap((error) => /alarm: ?(\w+)/.exec(error)?.[1] ?? []) ?? [];
    return { hasLeader: Number(status.leader ?? 0) !== 0, bytes: Number(status.dbSize ?? 0), alarms };
  }

  /** Undefined unless a member answers there that has a certificate from this cluster's CA. */
  async clusterId(ip?: string): Promise<string | undefined> {
    return (await this.#call('cluster/member/list', MemberList, { ip }))?.header.cluster_id;
  }

  /** etcd rejects a change of members until it has been in touch with the others for five seconds. */
  removal({ id }: EtcdMember): Script {
    return sh`for try in $(seq 20); do
      answer=$(${etcdRequest('/v3/cluster/member/remove', { ID: id }, { seconds: 10, fails: false })}) || :
      case $answer in *'"header"'* | *'member not found'*) exit 0 ;; esac
      sleep 1
    done
    echo "$answer" >&2; exit 1`;
  }
}
