import ipaddr from 'ipaddr.js';
import type { Address } from '../../../modules/facts.ts';
import { readTextFile, removeFile, writeTextFile, type TextFile } from '../../../modules/files/write.ts';
import { TaskFailure, type Change, type HostReader } from '../../../modules/module.ts';
import { systemd } from '../../../modules/system/systemd.ts';
import { unitStatus, type UnitStatus } from '../../../modules/system/units.ts';
import { apiAnswersAt } from '../../clients/api.ts';
import { isWithin } from '../../model/ranges.ts';
import type { Restoration } from '../../model/record.ts';
import { awaitAll, textOf } from '../../observe/reads.ts';
import type { FloatingIp } from './address.ts';

export const FLOATING_UNIT = 'kprov-floating-ip.service';
const FLOATING_UNIT_FILE = `/etc/systemd/system/${FLOATING_UNIT}`;
export const KEEPALIVED_CONFIG = '/etc/keepalived/kprov.conf';
const API_CHECK = '/etc/keepalived/kprov-api-check';

const RUNTIME_FOLDER = 'kprov-floating-ip';
/** The config as keepalived last read it. It shows a reload that an interrupted run left pending. */
export const LOADED_CONFIG = `/run/${RUNTIME_FOLDER}/loaded.conf`;

interface VrrpMaster {
  name: string;
  ip: string;
  addresses: readonly Address[];
}

/** The masters talk on their node addresses, whereas the floating one may be on another link. */
function interfacesOf(
  { name, ip, addresses }: VrrpMaster,
  floating: string,
): { vrrpLink: string; addressLink: string } {
  const networks = addresses
    .filter(({ address, prefix }) => !address.includes(':') && prefix < 32)
    .map((entry) => ({ ...entry, cidr: `${entry.address}/${entry.prefix}` }));
  const link = networks.find(({ cidr }) => isWithin(floating, cidr));
  if (!link) {
    const hint = `it has ${networks.map(({ cidr }) => cidr).join(', ') || 'no IPv4 network'}`;
    throw new TaskFailure(`the floating address ${floating} is on no network of ${name}`, { hint });
  }
  if (networks.some(({ address }) => address === floating))
    throw new TaskFailure(`the floating address ${floating} is an address of ${name}`);
  const edges = [ipaddr.IPv4.networkAddressFromCIDR(link.cidr), ipaddr.IPv4.broadcastAddressFromCIDR(link.cidr)];
  if (edges.map(String).includes(floating))
    throw new TaskFailure(`the floating address ${floating} is the network or broadcast address of ${link.cidr}`);
  const vrrpLink = addresses.find(({ address }) => address === ip)?.interface ?? link.interface;
  return { vrrpLink, addressLink: link.interface };
}

const VRRP_GROUP = '224.0.0.18';
const PRIORITY = { default: 100, highest: 254 };

/**
 * Masters from before a restore run keepalived too, and stay quiet only while they hear from a master that outranks
 * them. So a restored master sends to them as well, takes the address back, and keeps it even with its API server
 * down: its priority then drops by one, below that of its healthy peers. An old master that was alone hears only multicast.
 */
function election(
  restore: Restoration | null,
  peers: readonly string[],
): { priority: string; tracking: string; recipients: readonly string[] } {
  if (!restore) return { priority: 'nopreempt', tracking: 'api', recipients: peers };
  const old = restore.old_masters.map(({ ip }) => ip);
  return {
    priority: `priority ${Math.min(PRIORITY.default + 2 * restore.count, PRIORITY.highest)}`,
    tracking: 'api weight -1',
    recipients: old.length > 0 ? [...peers, ...old, VRRP_GROUP] : peers,
  };
}

/** All masters have one priority, so the address moves only when its holder fails. */
export function keepalivedConfig(
  { address, routerId }: FloatingIp,
  master: VrrpMaster,
  others: readonly string[],
  restore: Restoration | null,
): string {
  const { vrrpLink, addressLink } = interfacesOf(master, address);
  const { priority, tracking, recipients: peers } = election(restore, others);
  const unicast = [`unicast_src_ip ${master.ip}`, 'unicast_peer {', ...peers.map((peer) => `  ${peer}`), '}'];
  return `# Written by kprov.
global_defs {
  enable_script_security
  script_user nobody
  max_auto_priority -1
  vrrp_garp_master_refresh 60
}

vrrp_script api {
  script ${API_CHECK}
  interval 2
  timeout 5
  fall 2
  rise 1
  init_fail
}

vrrp_instance kprov {
  state BACKUP
  ${priority}
  interface ${vrrpLink}
  virtual_router_id ${routerId}
${peers.length > 0 ? unicast.map((line) => `  ${line}\n`).join('') : ''}  virtual_ipaddress {
    ${address}/32 dev ${addressLink}
  }
  track_script {
    ${tracking}
  }
}
`;
}

export function floatingAddressIn(config: string | undefined): string | undefined {
  return /virtual_ipaddress \{\s*([\d.]+)/.exec(config ?? '')?.[1];
}

function apiCheck(ip: string): string {
  return `#!/bin/sh\n# Written by kprov. Succeeds while this master's API server is ready.\n${apiAnswersAt(ip).text}\n`;
}

/** With pid files of its own, it can run beside another keepalived. */
const FLOATING_UNIT_TEXT = `# Written by kprov.
[Unit]
Description=Floating address of the Kubernetes API
Wants=network-online.target
After=network-online.target
StartLimitIntervalSec=0

[Service]
Type=exec
RuntimeDirectory=${RUNTIME_FOLDER}
ExecStartPre=/bin/cp ${KEEPALIVED_CONFIG} ${LOADED_CONFIG}
ExecStart=/usr/sbin/keepalived --dont-fork --vrrp --use-file ${KEEPALIVED_CONFIG} \\
  --pid /run/${RUNTIME_FOLDER}/main.pid --vrrp_pid /run/${RUNTIME_FOLDER}/vrrp.pid
ExecReload=/bin/kill -HUP $MAINPID
ExecReload=/bin/cp ${KEEPALIVED_CONFIG} ${LOADED_CONFIG}
KillMode=mixed
Restart=always
RestartSec=1

[Install]
WantedBy=multi-user.target
`;

interface Keepalived {
  config: TextFile;
  check: TextFile;
  unitFile: TextFile;
  unit: UnitStatus;
  loaded: string | undefined;
}

export function readKeepalived(master: HostReader): Promise<Keepalived> {
  return awaitAll({
    config: readTextFile(master, KEEPALIVED_CONFIG),
    check: readTextFile(master, API_CHECK),
    unitFile: readTextFile(master, FLOATING_UNIT_FILE),
    unit: master.read(unitStatus, FLOATING_UNIT),
    loaded: textOf(master, LOADED_CONFIG),
  });
}

function unitChanges(
  state: 'started' | 'stopped' | 'restarted' | 'reloaded',
  unit: UnitStatus,
  reloadDue: boolean,
): readonly Change[] {
  const wanted = { name: FLOATING_UNIT, state, enabled: state !== 'stopped', daemon_reload: false, no_block: false };
  return systemd.diff(wanted, { unit, reloadDue }).changes ?? [];
}

export function installKeepalived(
  { config, check, unitFile, unit, loaded }: Keepalived,
  configText: string,
  ip: string,
): Change[] {
  const unitFileChanges = writeTextFile(unitFile, FLOATING_UNIT_TEXT, { mode: '0644' });
  const isNew = unit.load === 'not-found';
  const isStale = isNew || unitFileChanges.length > 0 || unit.needsDaemonReload;
  // A reload leaves the address where it is.
  const state = isStale ? 'restarted' : loaded === configText ? 'started' : 'reloaded';
  return [
    ...writeTextFile(check, apiCheck(ip), { mode: '0755', parents: true }),
    ...writeTextFile(config, configText, { mode: '0644', parents: true }),
    ...unitFileChanges,
    ...unitChanges(state, isNew ? { ...unit, load: 'loaded' } : unit, isStale),
  ];
}

/** The config goes last, since it is what tells the next run that something is left. */
export function removeKeepalived({ config, check, unitFile, unit }: Keepalived): Change[] {
  return [
    ...(unit.load === 'not-found' ? [] : unitChanges('stopped', unit, false)),
    ...[unitFile, check, config].flatMap(removeFile),
  ];
}
