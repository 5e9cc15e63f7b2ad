import { once } from 'node:events';
import { existsSync, mkdirSync, realpathSync, renameSync, rmSync, writeFileSync } from 'node:fs';
import { connect } from 'node:net';
import { homedir } from 'node:os';
import { delimiter, dirname, join } from 'node:path';
import { readSource } from '../local/files.ts';
import type { Host } from '../config/inventory.ts';
import { InputError } from '../diagnostics/diagnostic.ts';
import { Fleet } from '../engine/hosts/fleet.ts';
import { readerFor } from '../engine/hosts/host-access.ts';
import { ROOT } from '../engine/hosts/session.ts';
import { ask } from '../kubernetes/clients/api.ts';
import { ADMIN_CONF, RECORD } from '../kubernetes/model/paths.ts';
import { endpointAt, hostOf, isLoopback } from '../kubernetes/model/ranges.ts';
import { latestRestore, parseRecord, predates, type NodeRecord } from '../kubernetes/model/record.ts';
import { floatingAddressIn, KEEPALIVED_CONFIG } from '../kubernetes/network/floating-ip/keepalived.ts';
import { formatYaml, type Kubeconfig } from '../kubernetes/clients/kubeadm-config.ts';
import { adminKubeconfig, mergeKubeconfig } from '../kubernetes/pki/kubeconfig.ts';
import { messageOf } from '../message-of.ts';
import { fileContent } from '../modules/files/readers.ts';
import { TaskFailure } from '../modules/module.ts';
import { EXIT } from './exit.ts';
import { exitOnInterrupt } from './interrupts.ts';
import { load } from '../load.ts';
import type { ProjectOptions } from './options.ts';
import { terminalPrompter } from './prompter.ts';

export interface KubeconfigFlags extends ProjectOptions {
  merge?: boolean;
  server?: string;
}

interface Access {
  adminConf: string;
  record: NodeRecord;
  /** Where the API may be reached, the likeliest first. */
  servers: string[];
  serving: boolean;
}

const CONNECT_MS = 3000;

export async function kubeconfigCommand(path: string, flags: KubeconfigFlags): Promise<number> {
  const { inventory, secrets } = await load(path, flags);
  const masters = [...inventory.hosts.values()].filter(({ groups, absent }) => groups.includes('masters') && !absent);
  if (masters.length === 0) throw new InputError({ message: 'the inventory has no host in the group "masters"' });
  exitOnInterrupt();
  await secrets.fetch();
  const fleet = new Fleet(inventory, { lock: false, prompter: terminalPrompter() });
  const access = await firstAccess(fleet, masters, inventory.name).finally(() => fleet.close());
  const server = flags.server ?? (await reachable(access.servers));
  const config = adminKubeconfig(access.adminConf, inventory.name, server);
  process.stdout.write(flags.merge ? `Added the context ${inventory.name} to ${merge(config)}\n` : formatYaml(config));
  return EXIT.success;
}

/** From the first master whose API server answers, or else from any that has the cluster. None that missed a restore. */
async function firstAccess(fleet: Fleet, masters: readonly Host[], cluster: string): Promise<Access> {
  const answers = await Promise.all(
    masters.map((master) =>
      accessOn(fleet, master, cluster).catch((error: unknown) => `${master.name}: ${messageOf(error)}`),
    ),
  );
  const found = answers.filter((answer) => typeof answer !== 'string');
  const restore = latestRestore(found.map(({ record }) => record));
  const current = found.filter(({ record }) => !predates(record, restore));
  const access = current.find(({ serving }) => serving) ?? current[0];
  if (access) return access;
  const reasons = answers.filter((answer) => typeof answer === 'string');
  throw new TaskFailure(['no master could give a kubeconfig', ...reasons].join('\n  '));
}

async function accessOn(fleet: Fleet, master: Host, cluster: string): Promise<Access> {
  const host = readerFor(fleet, await fleet.open(master), ROOT, { notBefore: () => 0 });
  const [adminConf, recorded, keepalived, { problem }] = await Promise.all([
    host.read(fileContent, ADMIN_CONF),
    host.read(fileContent, RECORD),
    host.read(fileContent, KEEPALIVED_CONFIG),
    ask(host, '/livez'),
  ]);
  if (!adminConf || !recorded) throw new TaskFailure('it holds no cluster that kprov built');
  const record = parseRecord(recorded.toString());
  if (record.cluster !== cluster)
    throw new TaskFailure(`it belongs to the cluster "${record.cluster}", not "${cluster}"`);
  const endpoint = record.settings?.['kubernetes_api_endpoint'];
  // A port forwarded on loopback says nothing of where the API is.
  const addresses = new Set([master.address, record.ip].filter((address) => !isLoopback(address)));
  const own = [...addresses].map((address) => endpointAt(address, 6443));
  const floating = floatingAddressIn(keepalived?.toString());
  return {
    adminConf: adminConf.toString(),
    record,
    servers: [...(floating ? [`${floating}:6443`] : []), ...(typeof endpoint === 'string' ? [endpoint] : own)],
    serving: problem === undefined,
  };
}

async function reachable(servers: readonly string[]): Promise<string> {
  for (const server of servers) {
    const socket = connect(Number(server.split(':').at(-1)), hostOf(server));
    const connected = await once(socket, 'connect', { signal: AbortSignal.timeout(CONNECT_MS) }).catch(() => undefined);
    socket.destroy();
    if (connected) return server;
  }
  process.stderr.write(
    `kprov: this machine cannot reach ${servers.join(' or ')}; open a tunnel, and name its end with --server\n`,
  );
  return servers.at(-1) ?? '';
}

/** Returns the path of the file that kubectl would write to. */
function merge(config: Kubeconfig): string {
  const listed = process.env['KUBECONFIG']?.split(delimiter).filter(Boolean) ?? [];
  const named = listed.find(existsSync) ?? listed.at(-1) ?? join(homedir(), '.kube', 'config');
  const path = existsSync(named) ? realpathSync(named) : named;
  const merged = mergeKubeconfig(path, existsSync(path) ? readSource(path).text : '', config);
  const draft = `${path}.${process.pid}.tmp`;
  mkdirSync(dirname(path), { recursive: true, mode: 0o700 });
  try {
    writeFileSync(draft, merged, { mode: 0o600, flag: 'wx', flush: true });
    renameSync(draft, path);
  } finally {
    rmSync(draft, { force: true });
  }
  return named;
}
