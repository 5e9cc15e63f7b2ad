import { timeOn } from '../../../modules/clock.ts';
import { fileContent, fileStatus } from '../../../modules/files/readers.ts';
import { readTextFile, statusAfterWrite, textDiff, writeTextFile } from '../../../modules/files/write.ts';
import { TaskFailure, type Change, type HostWriter } from '../../../modules/module.ts';
import { prelude } from '../../../modules/packages/apt.ts';
import { DNF_CONF, withHolds } from '../../../modules/packages/dnf-holds.ts';
import { TRANSACTION_TIMEOUT } from '../../../modules/packages/parameters.ts';
import { lines, sh } from '../../../remote/script.ts';
import type { Exit } from '../../../remote/shell.ts';
import { ask } from '../../clients/api.ts';
import { runtimeOn } from '../../clients/runtime.ts';
import { nodeDiagnoser } from '../../diagnosis/diagnosers.ts';
import { CONTAINERD_PACKAGES } from '../../model/node-state.ts';
import { itemsOf, podsOnPath, type List, type Pod } from '../../model/objects.ts';
import {
  CONTAINERD_CONFIG,
  CRI_SOCKET,
  NEW_FOLDER,
  OLD_FOLDER,
  RECORD,
  STAGE_FILE,
  UPDATE_FOLDER,
} from '../../model/paths.ts';
import { parseRecord } from '../../model/record.ts';
import { releaseIn } from '../../model/versions.ts';
import { installedContainerd, readUpdateStage } from '../../observe/runtime.ts';
import { oneOf, roleModule, step } from '../../role/module.ts';
import { storeRecord } from '../../role/record.ts';
import { clusterPlan, nodePlan } from '../../role/variables.ts';
import { waitFor, waitForApi } from '../../role/waiting.ts';
import { migrateConfig } from '../config-migration.ts';
import { configMode } from '../write-config.ts';
import job from './job.sh';
import { nextConfig, prepareUpdate, probeUpdate } from './next-config.ts';
import { packageManagerOf } from './packages.ts';

/** The job's status when the new containerd failed and the old one works again. */
const ROLLED_BACK = 3;

function runJob(host: HostWriter, action: 'update' | 'roll_back'): Promise<Exit> {
  const usesApt = host.facts.os.family !== 'redhat';
  const script = lines([usesApt && prelude(), job(action, usesApt, NEW_FOLDER, OLD_FOLDER, STAGE_FILE, CRI_SOCKET)]);
  return host.attempt(script, { timeout: TRANSACTION_TIMEOUT });
}

/** The job prints its reason first, and then the output of what failed. */
function jobFailure(subject: string, { stdout, stderr }: Exit, outcome = ''): TaskFailure {
  const said = stdout.toString().trim() || (/.*$/.exec(stderr.toString().trim())?.[0] ?? '');
  const [reason = '', ...detail] = said.split('\n');
  return new TaskFailure(`${subject} failed: ${reason}${outcome}`, { detail: detail.join('\n') });
}

/** Refuses an update that would lose a setting, where the new version is known before the download. */
const check = step({
  variables: { wanted: prepareUpdate },
  probe: probeUpdate,
  diff({ wanted }, present) {
    const { version } = wanted.node.plan.containerd.update;
    if (version !== undefined) nextConfig(wanted, present, releaseIn(version));
    return {};
  },
});

/** Puts the new packages and config on the node, and the present ones for a rollback. */
const download = step({
  variables: { wanted: prepareUpdate },
  probe: probeUpdate,
  diff({ wanted }, present) {
    const { package: name, pin } = wanted.node.plan.containerd;
    const { installed, file } = present;
    const oldName = CONTAINERD_PACKAGES[installed.source];
    const apply = async (host: HostWriter): Promise<undefined> => {
      const manager = packageManagerOf(host.facts);
      await host.run(sh`rm -rf ${UPDATE_FOLDER}; mkdir -p ${NEW_FOLDER} ${OLD_FOLDER}; chmod 700 ${UPDATE_FOLDER}`);
      const version = await manager.download(host, pin, NEW_FOLDER);
      const text = nextConfig(wanted, present, releaseIn(version));
      await manager.keepInstalled(host, OLD_FOLDER);
      await host.run(
        sh`cat >${NEW_FOLDER}/config.toml; chmod ${configMode(wanted, file, text)} ${NEW_FOLDER}/config.toml
        if [ -e ${CONTAINERD_CONFIG} ]; then cp -p ${CONTAINERD_CONFIG} ${OLD_FOLDER}; else : >${OLD_FOLDER}/config.toml; fi
        echo ${name} ${version} >${NEW_FOLDER}/package
        echo ${oldName} ${installed.packageVersion} >${OLD_FOLDER}/package; sync`,
        { stdin: text },
      );
    };
    const summary = `download ${pin}, and keep ${oldName} ${installed.packageVersion} for a rollback`;
    return { changes: [{ summary, predicts: [], apply }] };
  },
});

/** Ends the node's pods and replaces containerd with the downloaded one, or goes back if that does not start. */
const install = step({
  variables: { wanted: prepareUpdate },
  probe: probeUpdate,
  diff({ wanted }, present) {
    const { package: name, update: planned } = wanted.node.plan.containerd;
    const { installed, file } = present;
    const old = `${CONTAINERD_PACKAGES[installed.source]} ${installed.packageVersion}`;
    const next = planned.version === undefined ? `the newest ${name}` : `${name} ${planned.version}`;
    const text = planned.version && nextConfig(wanted, present, releaseIn(planned.version));
    const diff =
      text && text !== file.text
        ? textDiff(file, text, statusAfterWrite(file, 0, { mode: configMode(wanted, file, text) }))
        : undefined;
    const apply = async (host: HostWriter): Promise<undefined> => {
      const exit = await runJob(host, 'update');
      if (exit.status === 0) return;
      throw jobFailure(`the update to ${next}`, exit, exit.status === ROLLED_BACK ? `; ${old} is back` : '');
    };
    return { changes: [{ summary: `replace ${old} with ${next}`, diff, disruption: 'restart', apply }] };
  },
});

/** Goes back to the packages and config from before an update that is not committed. */
const rollback = step({
  probe: (_, host) => Promise.all([readUpdateStage(host), host.read(fileContent, `${OLD_FOLDER}/package`)]),
  diff(_, [stage, kept]) {
    if (stage === 'downloaded' || !kept) return {};
    const old = kept.toString().trim();
    const apply = async (host: HostWriter): Promise<undefined> => {
      const exit = await runJob(host, 'roll_back');
      if (exit.status !== 0) throw jobFailure(`the rollback to ${old}`, exit);
    };
    return { changes: [{ summary: `roll back to ${old}`, disruption: 'restart', apply }] };
  },
});

/** Rules out a rollback, holds the new package, and records the config that works with it. */
const commit = step({
  probe: (_, host) =>
    Promise.all([
      installedContainerd(host),
      host.read(fileContent, CONTAINERD_CONFIG),
      readTextFile(host, RECORD),
      host.facts.os.family === 'redhat' ? readTextFile(host, DNF_CONF) : undefined,
    ]),
  diff(_, [installed, config, recordFile, dnfConf]) {
    if (!installed || !config) throw new TaskFailure('containerd is not installed');
    const changes: Change[] = [
      { summary: 'discard the old packages', apply: sh`rm -f ${OLD_FOLDER}/package; sync -d ${OLD_FOLDER}` },
    ];
    if (dnfConf) {
      const name = CONTAINERD_PACKAGES[installed.source];
      const others = Object.values(CONTAINERD_PACKAGES).filter((other) => other !== name);
      const holds = writeTextFile(dnfConf, withHolds(dnfConf.text ?? '', [name], others));
      changes.push(...holds.map((change) => ({ ...change, summary: `hold ${name}`, diff: undefined })));
    }
    if (recordFile.text === undefined) return { changes };
    const record = parseRecord(recordFile.text);
    record.files[CONTAINERD_CONFIG] = config.toString();
    if (record.inherited) record.inherited.containerd = migrateConfig(record.inherited.containerd, installed.version);
    return { changes: [...changes, ...storeRecord(recordFile, record)] };
  },
});

/** Waits until the API no longer shows the containers that the update has removed, healthy as they look. */
const waitForPods = step({
  variables: { cluster: clusterPlan },
  probe: async ({ cluster, name }, host) =>
    Promise.all([ask<List<Pod>>(await host.on(cluster.leader), podsOnPath(name)), runtimeOn(host).containers()]),
  diff({ cluster, name }, [{ body, problem }, containers]) {
    if (problem !== undefined) return waitForApi(cluster, problem, 300);
    const ids = new Set('problem' in containers ? [] : containers.map(({ id }) => `containerd://${id}`));
    const outdated = itemsOf(body).find(({ status }) =>
      status.containerStatuses?.some(({ state, containerID = '' }) => state?.running && !ids.has(containerID)),
    );
    const subject = outdated && `the kubelet of ${name} to start ${outdated.metadata.name} again`;
    return waitFor(subject, 300, nodeDiagnoser(cluster, name));
  },
});

/** client-go waits up to 30 s between attempts to watch, and adds as much again at random. */
const LONGEST_BACKOFF_SECONDS = 60;

/** After the API was away, waits until every kube-proxy has had time to reconnect. Until then it misses drains. */
const waitForWatchers = step({
  variables: { cluster: clusterPlan, plan: nodePlan },
  probe: (_, host) => Promise.all([host.read(fileStatus, STAGE_FILE), timeOn(host)]),
  diff({ cluster, plan }, [stage, now]) {
    const wasAway = plan.role === 'master' && cluster.masters.length < 3 && Object.keys(cluster.nodes).length > 1;
    const isEarly = wasAway && stage && now / 1000 - stage.modified < LONGEST_BACKOFF_SECONDS;
    return isEarly ? waitFor('the other nodes to reconnect to the API server', 2 * LONGEST_BACKOFF_SECONDS) : {};
  },
});

export const containerdUpdate = roleModule(
  {
    name: 'containerd_update',
    summary: "Replaces a node's containerd, and rolls it back if it fails.",
    keepsSecrets: true,
  },
  oneOf('phase', {
    check,
    download,
    install,
    rollback,
    commit,
    wait_for_pods: waitForPods,
    wait_for_watchers: waitForWatchers,
  }),
);
