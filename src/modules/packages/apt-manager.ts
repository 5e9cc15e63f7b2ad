import type { Part, Script } from '../../remote/script.ts';
import type { Exit } from '../../remote/shell.ts';
import { TaskFailure, type Change, type HostReader, type HostWriter } from '../module.ts';
import { attemptDownload, queryDownload } from '../network/retry.ts';
import { aptDownloadErrors, blamesLists, refreshFailure, transactionFailure } from './apt-failures.ts';
import * as apt from './apt.ts';
import { debProvider, debRecord, DPKG_DATABASE, fullyInstalled, predictDeb } from './dpkg.ts';
import { TRANSACTION_TIMEOUT, type PackageResult, type WantedPackages } from './parameters.ts';
import { decideSteps, matchesVersion, namesOf } from './request.ts';
import type { PackageState, PackageStep, BulkStep, WantedPackage } from './request.ts';
import { describeDownload, describeHolds, describeBulk, describeTransaction } from './summaries.ts';

export interface AptState {
  manager: 'apt';
  found: PackageState[];
  /** What `upgrade` or `autoremove` would do. */
  bulk: BulkStep[];
  /** The task asks for nothing but fresh lists, and they are not. */
  refreshDue: boolean;
}

export async function probeApt(wanted: WantedPackages, host: HostReader): Promise<AptState> {
  const bulkArguments = bulkOf(wanted);
  const onlyRefreshes = wanted.refresh && wanted.packages.length === 0 && wanted.upgrade === undefined;
  const [found, bulk, lists] = await Promise.all([
    Promise.all(wanted.packages.map((entry) => find(entry, wanted, host))),
    bulkArguments ? simulate(host, bulkArguments, wanted.upgrade && maxListAge(wanted)) : [],
    onlyRefreshes
      ? host.query(apt.askListsFresh(maxListAge(wanted)), { paths: [apt.APT_LISTS, ...apt.LIST_SOURCES] })
      : undefined,
  ]);
  return {
    manager: 'apt',
    found: wanted.state === 'latest' ? await withNewer(found, wanted, host) : found,
    bulk,
    refreshDue: lists?.stdout.length === 0,
  };
}

async function find({ name, version }: WantedPackage, wanted: WantedPackages, host: HostReader): Promise<PackageState> {
  const record = await host.read(debRecord, name);
  const installed = fullyInstalled(record);
  if (installed) return { installed };
  if (wanted.state === 'absent') {
    return { installed, remains: record?.presence === 'partial' || (record !== undefined && wanted.purge) };
  }
  if (record?.presence === 'partial') return { installed, halfDoneAndHeld: record.held };
  return { installed, provided: version === undefined && (await host.read(debProvider, name)) !== undefined };
}

async function withNewer(found: PackageState[], wanted: WantedPackages, host: HostReader): Promise<PackageState[]> {
  const present = wanted.packages.filter((_, i) => found[i]?.installed);
  if (present.length === 0) return found;
  const steps = await simulate(host, installArguments(present, wanted, true), maxListAge(wanted));
  const newer = (i: number): string | undefined => steps.find(({ name }) => name === wanted.packages[i]?.name)?.version;
  return found.map((entry, i) => ({ ...entry, newer: newer(i) }));
}

async function simulate(host: HostReader, args: Part, maxAge: number | undefined): Promise<BulkStep[]> {
  const script = apt.simulation(args, maxAge);
  const exit = await queryDownload(
    host,
    { what: 'the package lists', script, errorsOf: aptDownloadErrors },
    DPKG_DATABASE,
  );
  if (exit.status === 0) return apt.parseSimulation(exit.stdout.toString());
  throw await (exit.status === apt.REFRESH_FAILED ? refreshFailure(host, exit) : transactionFailure(host, exit));
}

function maxListAge(wanted: WantedPackages): number {
  return wanted.refresh ? wanted.cache_valid_time : apt.DEFAULT_LIST_AGE;
}

function commonArguments({ install_recommends, default_release, purge, autoremove }: WantedPackages): Part {
  return [
    install_recommends !== undefined && ['-o', `APT::Install-Recommends=${install_recommends}`],
    default_release !== undefined && ['--target-release', default_release],
    purge && '--purge',
    autoremove && '--auto-remove',
  ];
}

function installArguments(packages: readonly WantedPackage[], wanted: WantedPackages, movesHeld: boolean): Part {
  return [
    commonArguments(wanted),
    movesHeld && '--allow-change-held-packages',
    packages.some(({ version }) => version !== undefined) && '--allow-downgrades',
    wanted.download_only && '--download-only',
    'install',
    packages.map(({ name, version }) => (version === undefined ? name : `${name}=${version}`)),
  ];
}

function bulkOf(wanted: WantedPackages): Part {
  if (wanted.upgrade === 'safe') return [commonArguments(wanted), '--with-new-pkgs', 'upgrade'];
  if (wanted.upgrade === 'full') return [commonArguments(wanted), 'dist-upgrade'];
  return wanted.autoremove && wanted.packages.length === 0 && [commonArguments(wanted), 'autoremove'];
}

export function aptChanges(wanted: WantedPackages, { found, bulk, refreshDue }: AptState): Change<PackageResult>[] {
  const steps = decideSteps(wanted, found, matchesVersion);
  const { install, remove } = steps;
  const changes: Change<PackageResult>[] = [];
  if (refreshDue) {
    const apply = async (host: HostWriter): Promise<PackageResult> => {
      const failure = await refreshAptLists(host, maxListAge(wanted), wanted.lock_timeout);
      if (failure) throw failure;
      return { cache_updated: true };
    };
    changes.push({ summary: 'refresh the package lists', alters: [apt.APT_LISTS], apply });
  }
  if (install.length > 0) {
    const halfDone = namesOf(wanted.packages.filter((_, i) => found[i]?.halfDoneAndHeld));
    const held = install.filter(({ name, installed }) => installed?.held ?? halfDone.includes(name));
    const args = installArguments(install, wanted, held.length > 0);
    const summary = wanted.download_only ? describeDownload(install) : describeTransaction(steps);
    changes.push({ summary, apply: (host) => fetchAndRun(host, args, held, wanted) });
  }
  if (remove.length > 0) {
    const anyHeld = remove.some(({ installed }) => installed?.held ?? true);
    const args = [commonArguments(wanted), anyHeld && '--allow-change-held-packages', 'remove', namesOf(remove)];
    changes.push({
      summary: describeTransaction(steps),
      apply: (host) => run(host, apt.transaction(args, [], wanted.lock_timeout)),
    });
  }
  if (bulk.length > 0) {
    const args = bulkOf(wanted);
    const apply = (host: HostWriter): Promise<PackageResult> =>
      wanted.upgrade ? fetchAndRun(host, args, [], wanted) : run(host, apt.transaction(args, [], wanted.lock_timeout));
    changes.push({ ...describeBulk(bulk), apply });
  }
  return [...changes, ...holdChanges(steps.hold, true, wanted), ...holdChanges(steps.release, false, wanted)];
}

function holdChanges(steps: readonly PackageStep[], held: boolean, wanted: WantedPackages): Change<PackageResult>[] {
  if (steps.length === 0) return [];
  return [
    {
      summary: describeHolds(steps, held),
      predicts: steps.flatMap(({ name, installed, target }) =>
        predictDeb(name, { version: target ?? installed?.version ?? '', held }),
      ),
      apply: (host) => run(host, apt.setHolds(namesOf(steps), held, wanted.lock_timeout)).then(() => undefined),
    },
  ];
}

function attempt(host: HostWriter, what: string, script: Script): Promise<Exit> {
  return attemptDownload(host, { what, script, errorsOf: aptDownloadErrors }, { timeout: TRANSACTION_TIMEOUT });
}

/**
 * Runs `apt-get update` if the lists are missing, outdated or stale.
 * Resolves with the failure, since a broken repository need not be one that the task depends on.
 */
export async function refreshAptLists(
  host: HostWriter,
  maxAge = apt.DEFAULT_LIST_AGE,
  lockTimeout = apt.DEFAULT_LOCK_TIMEOUT,
): Promise<TaskFailure | undefined> {
  const exit = await attempt(host, 'the package lists', apt.refreshLists(maxAge, lockTimeout));
  if (exit.status === 0) return undefined;
  if (exit.status === apt.REFRESH_FAILED) return refreshFailure(host, exit);
  throw await transactionFailure(host, exit);
}

async function run(host: HostWriter, script: Script): Promise<PackageResult> {
  const exit = await host.attempt(script, { timeout: TRANSACTION_TIMEOUT });
  if (exit.status !== 0) throw await transactionFailure(host, exit);
  return { stdout: exit.stdout.toString(), stderr: exit.stderr.toString() };
}

/** Lists that count as fresh may still lack a new release, so a miss fetches them and tries once more. */
async function fetchAndRun(
  host: HostWriter,
  args: Part,
  held: PackageStep[],
  wanted: WantedPackages,
): Promise<PackageResult> {
  const script = apt.transaction(args, namesOf(held), wanted.lock_timeout);
  for (let maxAge = maxListAge(wanted); ; maxAge = 0) {
    const listsFailure = await refreshAptLists(host, maxAge, wanted.lock_timeout);
    if (listsFailure && wanted.refresh) throw listsFailure;
    const exit = await attempt(host, 'the packages', script);
    const warnings = listsFailure ? [listsFailure.message] : [];
    if (exit.status === 0) return { stdout: exit.stdout.toString(), stderr: exit.stderr.toString(), warnings };
    if (blamesLists(exit) && !listsFailure && maxAge > 0) continue;
    const failure = await transactionFailure(host, exit);
    if (!listsFailure || !blamesLists(exit)) throw failure;
    throw new TaskFailure(`${listsFailure.message}, and ${failure.message}`, listsFailure.about);
  }
}
