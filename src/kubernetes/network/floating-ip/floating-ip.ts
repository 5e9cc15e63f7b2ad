import { fileStatus } from '../../../modules/files/readers.ts';
import type { Diagnoser, HostReader } from '../../../modules/module.ts';
import { sh } from '../../../remote/script.ts';
import { Type } from '../../../schema/types.ts';
import { apiAnswersAt } from '../../clients/api.ts';
import { API_COMPONENTS, componentsDiagnoser, neverCertain } from '../../diagnosis/diagnosers.ts';
import { diagnosis, explanation, toWaitDiagnosis } from '../../diagnosis/diagnosis.ts';
import { planOf } from '../../model/cluster-plan.ts';
import { causesById } from '../../model/finding.ts';
import { quoted } from '../../model/log-lines.ts';
import { readJournal } from '../../observe/evidence.ts';
import { outputOf } from '../../observe/reads.ts';
import { oneOf, roleModule, step } from '../../role/module.ts';
import { clusterPlan } from '../../role/variables.ts';
import { waitFor } from '../../role/waiting.ts';
import { checkAddress, floatingIpOf } from './address.ts';
import {
  FLOATING_UNIT,
  floatingAddressIn,
  installKeepalived,
  KEEPALIVED_CONFIG,
  keepalivedConfig,
  LOADED_CONFIG,
  readKeepalived,
  removeKeepalived,
} from './keepalived.ts';

export const FLOATING_IP_CAUSES = causesById({
  'floating-ip-down': {
    symptom: 'The floating address never comes up, because keepalived keeps exiting.',
    fix: 'fix what its error names; "journalctl -u kprov-floating-ip" on the master has the rest',
  },
  'floating-ip-split': {
    symptom: 'Several masters hold the floating address, and connections to it break.',
    fix: 'let VRRP (IP protocol 112) pass between the masters',
  },
});

/** For the few seconds that keepalived must have run. One that keeps exiting never gets there. */
const keepalivedDiagnoser: Diagnoser = async (master) => {
  const [state, log] = await Promise.all([
    master.query(sh`systemctl show -p SubState,NRestarts ${FLOATING_UNIT}`),
    readJournal(master, FLOATING_UNIT, 20),
  ]);
  if (state.stdout.includes('SubState=running') && state.stdout.includes('NRestarts=0'))
    return toWaitDiagnosis(explanation());
  const fault = diagnosis(FLOATING_IP_CAUSES['floating-ip-down'], master.name, {
    summary: ({ on }) => `keepalived${on} does not stay up`,
    evidence: [...new Set(log.slice(-3).map(({ text }) => quoted(text)))].join('\n'),
    certainAfter: { seconds: 10 },
  });
  return toWaitDiagnosis(explanation(fault));
};

/** A master that hears no other takes the address after 3.6 s, so until then nothing shows that it is cut off. */
const ELECTION_SECONDS = 6;
const TIMEOUT_SECONDS = 60;

async function holds(master: HostReader, address: string): Promise<boolean> {
  return (await master.query(sh`ip -4 -o address show to ${`${address}/32`}`)).stdout.length > 0;
}

/** Since keepalived read its config. It prints nothing if keepalived does not run. */
const SECONDS_RUNNING = sh`since=$(stat -c %Y ${LOADED_CONFIG}) && echo $(($(date +%s) - since))`;

/** Waits until the API answers at the address, and no two masters hold it. */
export const waitForAddress = step({
  params: { address: Type.String() },
  variables: { cluster: clusterPlan },
  async probe({ address, cluster: { nodes } }, master) {
    const [seconds, isHolder, { status }] = await Promise.all([
      outputOf(master, SECONDS_RUNNING).then((text) => Math.abs(Number(text))),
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
    if (seconds < ELECTION_SECONDS) return waitFor('keepalived to settle', TIMEOUT_SECONDS, keepalivedDiagnoser);
    if (holders.length > 1) {
      const summary = (): string => `${holders.join(', ')} each hold ${address}, so they do not hear each other`;
      // It is never certain, since another master may be about to get its new config.
      const split = toWaitDiagnosis(
        explanation(diagnosis(FLOATING_IP_CAUSES['floating-ip-split'], undefined, { summary })),
      );
      return waitFor(`only one of ${holders.join(', ')} to hold ${address}`, TIMEOUT_SECONDS, () =>
        Promise.resolve(split),
      );
    }
    const journal = `see journalctl --unit ${FLOATING_UNIT}`;
    const diagnoser = neverCertain(componentsDiagnoser(API_COMPONENTS));
    return answers ? {} : waitFor(`the API to answer at ${address}`, TIMEOUT_SECONDS, diagnoser, journal);
  },
});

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
    if (!floating) return { changes: removeKeepalived(keepalived) };
    const [ip] = planOf(cluster, name).ips;
    const peers = cluster.masters.filter((master) => master.name !== name).map((master) => master.ip);
    const config = keepalivedConfig(floating, { name, ip, addresses }, peers.sort(), cluster.restore);
    return { changes: installKeepalived(keepalived, config, ip) };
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
