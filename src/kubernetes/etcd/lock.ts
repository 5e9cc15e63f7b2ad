import { setTimeout as sleep } from 'node:timers/promises';
import { TaskFailure, type HostReader, type HostWriter } from '../../modules/module.ts';
import { OWN_LOCK } from '../../remote/lock.ts';
import { claimCluster, evict, keepClaim, secondsLeft, type ClusterClaim } from '../clients/etcd-lock.ts';
import { Etcd } from '../clients/etcd.ts';
import { roleModule, step } from '../role/module.ts';
import { groupOf } from '../role/variables.ts';

const RETRY_MS = 500;

/** A cluster that has lost its quorum must stay open to repair, so there the hosts' locks are all that counts. */
async function take(master: HostWriter, claim: ClusterClaim, memberIps: readonly string[]): Promise<undefined> {
  for (let before = Infinity; ;) {
    const other = await claimCluster(master, claim);
    if (typeof other === 'string') break;
    // This run could not hold all of that one's masters if anything of it still ran there.
    if (other.claim.masters.every((name) => claim.masters.includes(name))) {
      await evict(master, other);
      continue;
    }
    const { holder, masters } = other.claim;
    const left = await secondsLeft(master, other);
    if (left > before) {
      throw new TaskFailure(`another run holds the cluster's lock: ${holder}, through ${masters.join(', ')}`, {
        hint: 'it frees itself once that run and its commands there have ended',
      });
    }
    before = left;
    master.progress(`waiting to see whether ${holder} is still at work`);
    await sleep(RETRY_MS);
  }
  await master.run(keepClaim(claim, memberIps));
}

async function reachable(host: HostReader, names: readonly string[]): Promise<string[]> {
  const logins = await Promise.allSettled(names.map((name) => host.on(name)));
  return names.filter((_, index) => logins[index]?.status === 'fulfilled');
}

export const clusterLock = roleModule(
  {
    name: 'kubernetes_lock',
    summary: "Takes the cluster's lock, in a run that writes and does not hold the host locks of all masters.",
    keepsSecrets: true,
  },
  step({
    variables: { listed: groupOf('masters') },
    async probe({ listed }, master) {
      const members = (await new Etcd(master).members()) ?? [];
      const others = members.filter(({ name }) => name !== '' && name !== master.name);
      if (others.length === 0) return undefined;
      const masters = await reachable(master, listed);
      if (others.every(({ name }) => masters.includes(name))) return undefined;
      const holder = (await master.query(OWN_LOCK)).stdout.toString().trim();
      return holder ? { holder, masters, ips: others.map(({ ip }) => ip) } : undefined;
    },
    diff(_, found) {
      if (!found) return {};
      const { ips, ...claim } = found;
      const apply = (master: HostWriter): Promise<undefined> => take(master, { format: 1, ...claim }, ips);
      // As a command it may run while the hosts are only observed.
      return { changes: [{ summary: "take the cluster's lock", command: { certain: false }, apply }] };
    },
  }),
);
