import { ofKeepalived, ofSplit } from '../../../kubernetes/checks/diagnosis/floating-address.ts';
import { API_COMPONENTS, neverCertain, ofComponents } from '../../../kubernetes/checks/diagnosis/inquiries.ts';
import { clusterOf, planOf } from '../../../kubernetes/cluster.ts';
import {
  API_CHECK,
  apiAnswersAt,
  apiCheck,
  FLOATING_UNIT,
  FLOATING_UNIT_FILE,
  FLOATING_UNIT_TEXT,
  floatingAddressIn,
  floatingIpOf,
  KEEPALIVED_CONFIG,
  keepalivedConfig,
  LOADED_CONFIG,
} from '../../../kubernetes/floating-ip.ts';
import { sh } from '../../../remote/script.ts';
import { fields, Type } from '../../../schema/types.ts';
import { fileContent, fileStatus } from '../../files/readers.ts';
import { readTextFile, removeFile, writeTextFile, type TextFile } from '../../files/write.ts';
import { defineModule, type Change, type HostReader } from '../../module.ts';
import { systemd } from '../../system/systemd.ts';
import { unitStatus, type UnitStatus } from '../../system/units.ts';
import { waitFor } from '../waits.ts';

interface Installation {
  config: TextFile;
  check: TextFile;
  unitFile: TextFile;
  unit: UnitStatus;
  loaded: string | undefined;
}

async function installationOn(master: HostReader): Promise<Installation> {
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

function install({ config, check, unitFile, unit, loaded }: Installation, configText: string, ip: string): Change[] {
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
function remove({ config, check, unitFile, unit }: Installation): Change[] {
  return [
    ...(unit.load === 'not-found' ? [] : unitChanges('stopped', unit, false)),
    ...[unitFile, check, config].flatMap(removeFile),
  ];
}

export const floatingIp = defineModule({
  name: 'kubernetes_floating_ip',
  summary: "Runs keepalived on a master for the cluster's floating address, or removes it if there is none.",
  params: fields({
    if_present: Type.Boolean({ default: false, description: 'Leave alone a master that does not have this address.' }),
  }),
  prepare: ({ if_present }, controller) => ({
    ifPresent: if_present,
    floating: floatingIpOf(controller, clusterOf(controller).nodes),
    cluster: clusterOf(controller),
  }),
  async probe({ floating }, master) {
    if (!floating && !(await master.read(fileStatus, KEEPALIVED_CONFIG))) return undefined;
    return { installation: await installationOn(master), name: master.name, addresses: master.facts.addresses };
  },
  diff({ floating, cluster, ifPresent }, observed) {
    if (!observed) return {};
    const { installation, name, addresses } = observed;
    if (ifPresent && floatingAddressIn(installation.config.text) !== floating?.address) return {};
    if (!floating) return { changes: remove(installation) };
    const { ip } = planOf(cluster, name);
    const peers = cluster.masters.filter((master) => master.name !== name).map((master) => master.ip);
    const config = keepalivedConfig(floating, { name, ip, addresses }, peers.sort(), cluster.restore);
    return { changes: install(installation, config, ip) };
  },
});

/** A master that hears no other takes the address after 3.6 s, so until then nothing shows that it is cut off. */
const ELECTION_SECONDS = 6;
const PATIENCE_SECONDS = 60;

async function holds(master: HostReader, address: string): Promise<boolean> {
  return (await master.query(sh`ip -4 -o address show to ${`${address}/32`}`)).stdout.length > 0;
}

/** Seconds since keepalived read its config, or 0 if it does not run. */
async function runningFor(master: HostReader): Promise<number> {
  const { stdout } = await master.query(sh`since=$(stat -c %Y ${LOADED_CONFIG}) && echo $(($(date +%s) - since))`);
  return Math.abs(Number(stdout.toString()));
}

export const awaitFloatingIp = defineModule({
  name: 'kubernetes_await_floating_ip',
  summary: 'Waits until the API answers at the floating address, and no two masters hold it.',
  params: fields({ address: Type.String({ description: 'The floating address.' }) }),
  prepare: ({ address }, controller) => ({
    address,
    others: Object.entries(clusterOf(controller).nodes)
      .filter(([name, { role }]) => role === 'master' && name !== controller.hostName)
      .map(([name]) => name),
  }),
  async probe({ address, others }, master) {
    const [seconds, isHolder, { status }] = await Promise.all([
      runningFor(master),
      holds(master, address),
      master.query(apiAnswersAt(address), { slow: true }),
    ]);
    const alsoHeld = await Promise.all(
      (isHolder ? others : []).map(async (name) => ((await holds(await master.on(name), address)) ? [name] : [])),
    );
    return { seconds, answers: status === 0, holders: [master.name, ...alsoHeld.flat()] };
  },
  diff({ address }, { seconds, answers, holders }) {
    if (seconds < ELECTION_SECONDS) return waitFor('keepalived to settle', PATIENCE_SECONDS, ofKeepalived);
    if (holders.length > 1)
      return waitFor(
        `only one of ${holders.join(', ')} to hold ${address}`,
        PATIENCE_SECONDS,
        ofSplit(address, holders),
      );
    const journal = `see journalctl --unit ${FLOATING_UNIT}`;
    const ofOwnApi = neverCertain(ofComponents(API_COMPONENTS));
    return answers ? {} : waitFor(`the API to answer at ${address}`, PATIENCE_SECONDS, ofOwnApi, journal);
  },
});
