import { createHash } from 'node:crypto';
import type { HostWriter } from '../../modules/module.ts';
import { checkedJson } from '../../modules/outside-data.ts';
import { OWN_LOCK } from '../../remote/lock.ts';
import { sh, type Script } from '../../remote/script.ts';
import { Type, valueAt, type Static } from '../../schema/types.ts';
import { Names } from '../model/schemas.ts';
import { base64, etcdRequest } from './etcd.ts';

// Runs that share a master exclude each other by that host's lock. For those that do not, there is a key in etcd.
// It is kept there and not in a Lease, so that it outlasts a restart of the API server and needs no clocks to agree.

/** The key's value. `masters` are those whose host locks the holder has. */
export const Claim = Type.Object({ holder: Type.String(), masters: Names });
export type ClusterClaim = Static<typeof Claim> & { format: 1 };

const Range = Type.Object({
  kvs: Type.Optional(Type.Array(Type.Object({ value: Type.String(), lease: Type.String() }))),
});
export const ClaimAnswer = Type.Object({
  responses: Type.Array(Type.Object({ response_range: Type.Optional(Range) })),
});

export interface OtherHolder {
  claim: Static<typeof Claim>;
  lease: string;
}

const LAPSE_SECONDS = 15;
const RENEW_SECONDS = 2;
const KEY = base64('/kprov/lock');

/** All masters of one run arrive at the same lease, so it lasts while any of them renews it. */
function leaseOf({ holder }: ClusterClaim): string {
  return String(createHash('sha256').update(holder).digest().readUIntBE(0, 6));
}

/** Renews the claim's lease, and writes the key if there is none. Otherwise etcd answers with the one that is there. */
function claimScript(claim: ClusterClaim, ip?: string): Script {
  const call = (path: string, body: object): Script => etcdRequest(`/v3/${path}`, body, { ip });
  const lease = leaseOf(claim);
  const transaction = {
    compare: [{ key: KEY, target: 'CREATE', create_revision: '0' }],
    success: [{ request_put: { key: KEY, value: base64(JSON.stringify(claim)), lease } }],
    failure: [{ request_range: { key: KEY } }],
  };
  return sh`{ ${call('lease/grant', { ID: lease, TTL: LAPSE_SECONDS })} >/dev/null 2>&1 ||
    ${call('lease/keepalive', { ID: lease })} >/dev/null && ${call('kv/txn', transaction)}; }`;
}

/** `no quorum` means that etcd could decide nothing. */
export async function claimCluster(
  master: HostWriter,
  claim: ClusterClaim,
): Promise<OtherHolder | 'taken' | 'no quorum'> {
  const { status, stdout } = await master.attempt(claimScript(claim));
  if (status !== 0) return 'no quorum';
  const { responses } = checkedJson(stdout, ClaimAnswer, "etcd's answer about the cluster's lock");
  const found = responses[0]?.response_range?.kvs?.[0];
  if (!found || found.lease === leaseOf(claim)) return 'taken';
  const value = Buffer.from(found.value, 'base64');
  return { claim: checkedJson(value, Claim, "etcd's key /kprov/lock"), lease: found.lease };
}

export async function secondsLeft(master: HostWriter, { lease }: OtherHolder): Promise<number> {
  const answer = await master.run(etcdRequest('/v3/lease/timetolive', { ID: lease }));
  return Number(valueAt(JSON.parse(answer), ['TTL']) ?? 0);
}

/** The key goes with its lease. One that has lapsed meanwhile is no failure. */
export async function evict(master: HostWriter, { lease }: OtherHolder): Promise<void> {
  await master.attempt(etcdRequest('/v3/lease/revoke', { ID: lease }));
}

/** Leaves a process that renews the claim, through any member, as long as the run or a job of it holds the host's lock. */
export function keepClaim(claim: ClusterClaim, memberIps: readonly string[]): Script {
  const renewals = [undefined, ...memberIps].map((ip) => sh`${claimScript(claim, ip)} ||`);
  const keeper = sh`while sleep ${RENEW_SECONDS}; ${OWN_LOCK}; do ${renewals} :; done`;
  return sh`mkdir "$KPROV_TMP/keeper" 2>/dev/null || exit 0
    printf %s ${keeper.text} >"$KPROV_TMP/keeper/script"
    setsid sh "$KPROV_TMP/keeper/script" </dev/null >/dev/null 2>&1 &`;
}
