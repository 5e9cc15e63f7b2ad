import { fileStatus } from '../../../modules/files/readers.ts';
import { readTextFile, removeFile, writeTextFile, type TextFile } from '../../../modules/files/write.ts';
import type { Change } from '../../../modules/module.ts';
import { systemd } from '../../../modules/system/systemd.ts';
import { unitStatus, type UnitStatus } from '../../../modules/system/units.ts';
import { Type } from '../../../schema/types.ts';
import { planOf } from '../../model/cluster-plan.ts';
import { awaitAll, textOf } from '../../observe/reads.ts';
import { oneOf, roleModule, step } from '../../role/module.ts';
import { clusterPlan } from '../../role/variables.ts';
import { checkAddress, floatingIpOf } from './address.ts';
import {
  API_CHECK,
  apiCheck,
  FLOATING_UNIT,
  FLOATING_UNIT_FILE,
  FLOATING_UNIT_TEXT,
  floatingAddressIn,
  KEEPALIVED_CONFIG,
  keepalivedConfig,
  LOADED_CONFIG,
} from './keepalived.ts';
import { waitForAddress } from './wait.ts';

interface Keepalived {
  config: TextFile;
  check: TextFile;
  unitFile: TextFile;
  unit: UnitStatus;
  loaded: string | undefined;
}

function unitChanges(
  state: 'started' | 'stopped' | 'restarted' | 'reloaded',
  unit: UnitStatus,
  reloadDue: boolean,
): readonly Change[] {
  const wanted = { name: FLOATING_UNIT, state, enabled: state !== 'stopped', daemon_reload: false, no_block: false };
  return systemd.diff(wanted, { unit, reloadDue }).changes ?? [];
}

function install({ config, check, unitFile, unit, loaded }: Keepalived, configText: string, ip: string): Change[] {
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
function remove({ config, check, unitFile, unit }: Keepalived): Change[] {
  return [
    ...(unit.load === 'not-found' ? [] : unitChanges('stopped', unit, false)),
    ...[unitFile, check, config].flatMap(removeFile),
  ];
}

/** Runs keepalived on a master, or removes it if the cluster has no floating address. */
const configure = step({
  /** `if_present` leaves alone a master that does not have this address. */
  params: { if_present: Type.Boolean({ default: false }) },
  variables: {
    cluster: clusterPlan,
    floating: (controller) => floatingIpOf(controller, clusterPlan(controller).nodes),
  },
  async probe({ floating }, master) {
    if (!floating && !(await master.read(fileStatus, KEEPALIVED_CONFIG))) return undefined;
    return awaitAll({
      config: readTextFile(master, KEEPALIVED_CONFIG),
      check: readTextFile(master, API_CHECK),
      unitFile: readTextFile(master, FLOATING_UNIT_FILE),
      unit: master.read(unitStatus, FLOATING_UNIT),
      loaded: textOf(master, LOADED_CONFIG),
      name: master.name,
      addresses: master.facts.addresses,
    });
  },
  diff({ floating, cluster, if_present }, keepalived) {
    if (!keepalived) return {};
    if (if_present && floatingAddressIn(keepalived.config.text) !== floating?.address) return {};
    if (!floating) return { changes: remove(keepalived) };
    const { name, addresses } = keepalived;
    const [ip] = planOf(cluster, name).ips;
    const peers = cluster.masters.filter((master) => master.name !== name).map((master) => master.ip);
    const config = keepalivedConfig(floating, { name, ip, addresses }, peers.sort(), cluster.restore);
    return { changes: install(keepalived, config, ip) };
  },
});

export const floatingIp = roleModule(
  {
    name: 'kubernetes_floating_ip',
    summary: 'Gives the masters one address for clients outside the cluster.',
    keepsSecrets: true,
  },
  oneOf('phase', { check: checkAddress, configure, wait: waitForAddress }),
);
