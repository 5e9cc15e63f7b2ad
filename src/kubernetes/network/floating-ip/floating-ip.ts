import { fileContent, fileStatus } from '../../../modules/files/readers.ts';
import { readTextFile, removeFile, writeTextFile, type TextFile } from '../../../modules/files/write.ts';
import type { Change, HostReader } from '../../../modules/module.ts';
import { systemd } from '../../../modules/system/systemd.ts';
import { unitStatus, type UnitStatus } from '../../../modules/system/units.ts';
import { sh } from '../../../remote/script.ts';
import { Type } from '../../../schema/types.ts';
import { apiAnswersAt } from '../../clients/api.ts';
import { API_COMPONENTS, neverCertain, ofComponents } from '../../diagnosis/diagnosers.ts';
import { planOf } from '../../model/cluster-plan.ts';
import { oneOf, roleModule, step } from '../../role/module.ts';
import { clusterPlan } from '../../role/variables.ts';
import { waitFor } from '../../role/waiting.ts';
import { checkAddress, floatingIpOf } from './address.ts';
import { ofKeepalived, ofSplit } from './diagnosis.ts';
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

interface Keepalived {
  config: TextFile;
  check: TextFile;
  unitFile: TextFile;
  unit: UnitStatus;
  loaded: string | undefined;
}

async function readKeepalived(master: HostReader): Promise<Keepalived> {
  const [config, check, unitFile, unit, loaded] = await Promise.all([
    readTextFile(master, KEEPALIVED_CONFIG),
    readTextFile(master, API_CHECK),
    readTextFile(master, FLOATING_UNIT_FILE),
    master.read(unitStatus, FLOATING_UNIT),
    master.read(fileContent, LOADED_CONFIG),
  ]);
  return { config, check, unitFile, unit, loaded: loaded?.toString() };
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

/** A master that hears no other takes the address after 3.6 s, so until then nothing shows that it is cut off. */
const ELECTION_SECONDS = 6;
const TIMEOUT_SECONDS = 60;

async function holds(master: HostReader, address: string): Promise<boolean> {
  return (await master.query(sh`ip -4 -o address show to ${`${address}/32`}`)).stdout.length > 0;
}

/** Seconds since keepalived read its config, or 0 if it does not run. */
async function runningFor(master: HostReader): Promise<number> {
  const { stdout } = await master.query(sh`since=$(stat -c %Y ${LOADED_CONFIG}) && echo $(($(date +%s) - since))`);
  return Math.abs(Number(stdout.toString()));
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
    return { keepalived: await readKeepalived(master), name: master.name, addresses: master.facts.addresses };
  },
  diff({ floating, cluster, if_present }, observed) {
    if (!observed) return {};
    const { keepalived, name, addresses } = observed;
    if (if_present && floatingAddressIn(keepalived.config.text) !== floating?.address) return {};
    if (!floating) return { changes: remove(keepalived) };
    const [ip] = planOf(cluster, name).ips;
    const peers = cluster.masters.filter((master) => master.name !== name).map((master) => master.ip);
    const config = keepalivedConfig(floating, { name, ip, addresses }, peers.sort(), cluster.restore);
    return { changes: install(keepalived, config, ip) };
  },
});

/** Waits until the API answers at the address, and no two masters hold it. */
export const waitForAddress = step({
  params: { address: Type.String() },
  variables: { cluster: clusterPlan },
  async probe({ address, cluster: { nodes } }, master) {
    const [seconds, isHolder, { status }] = await Promise.all([
      runningFor(master),
      holds(master, address),
      master.query(apiAnswersAt(address), { slow: true }),
    ]);
    const others = Object.keys(nodes).filter(
      (name) => isHolder && nodes[name]?.role === 'master' && name !== master.name,
    );
    const alsoHeld = await Promise.all(
      others.map(async (name) => ((await holds(await master.on(name), address)) ? [name] : [])),
    );
    return { seconds, answers: status === 0, holders: [master.name, ...alsoHeld.flat()] };
  },
  diff({ address }, { seconds, answers, holders }) {
    if (seconds < ELECTION_SECONDS) return waitFor('keepalived to settle', TIMEOUT_SECONDS, ofKeepalived);
    if (holders.length > 1)
      return waitFor(
        `only one of ${holders.join(', ')} to hold ${address}`,
        TIMEOUT_SECONDS,
        ofSplit(address, holders),
      );
    const journal = `see journalctl --unit ${FLOATING_UNIT}`;
    const ofOwnApi = neverCertain(ofComponents(API_COMPONENTS));
    return answers ? {} : waitFor(`the API to answer at ${address}`, TIMEOUT_SECONDS, ofOwnApi, journal);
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
