import { sh, type Part, type Script } from '../../remote/script.ts';
import type { Exit } from '../../remote/shell.ts';
import { readTextFile, writeTextFile, type TextFile } from '../files/write.ts';
import { TaskFailure, type Change, type HostReader, type HostWriter } from '../module.ts';
import { USE_PROXY } from '../network/proxy.ts';
import { attemptDownload, queryDownload } from '../network/retry.ts';
import { DNF_CONF, heldIn, withHolds } from './dnf-holds.ts';
import { outputTail, noSuchPackage, noSuchVersion, outputOf } from './failures.ts';
import { TRANSACTION_TIMEOUT, type PackageResult, type WantedPackages } from './parameters.ts';
import { decideSteps, namesOf } from './request.ts';
import type { PackageState, BulkStep, WantedPackage } from './request.ts';
import { matchesRpmVersion, RPM_DATABASE, rpmProvided, rpmVersions } from './rpm.ts';
import { keyHint } from './signing-key.ts';
import { describeDownload, describeHolds, describeBulk, describeTransaction } from './summaries.ts';

export interface DnfState {
  manager: 'dnf';
  conf: TextFile;
  found: PackageState[];
  /** What `upgrade` or `autoremove` would do. */
  bulk: BulkStep[];
}

/** Runs dnf with the holds on `lifted` set aside, in a copy of its configuration so that no failure loses them. */
type Dnf = (args: Part, lifted?: readonly string[]) => Script;

/** Every option here is spelled alike in dnf 4 and 5. */
function dnfFor(wanted: WantedPackages, conf: TextFile): Dnf {
  const { install_recommends, disable_excludes } = wanted;
  const options = [
    wanted.disablerepo.map((id) => `--disablerepo=${id}`),
    wanted.enablerepo.map((id) => `--enablerepo=${id}`),
    wanted.refresh && '--refresh',
    wanted.disable_gpg_check && '--nogpgcheck',
    install_recommends !== undefined && `--setopt=install_weak_deps=${install_recommends}`,
    disable_excludes !== undefined && `--setopt=disable_excludes=${disable_excludes}`,
    `--setopt=clean_requirements_on_remove=${wanted.autoremove}`,
  ];
  return dnfWith(options, conf);
}

function dnfWith(options: Part, conf: TextFile): Dnf {
  return (args, lifted = []) => sh`conf=$KPROV_TMP/dnf.$$.conf
    printf %s ${withHolds(conf.text ?? '', [], lifted)} >"$conf"
    ${USE_PROXY}
    dnf -y --config="$conf" ${options} ${args} </dev/null`;
}

function specOf({ name, version }: Pick<WantedPackage, 'name' | 'version'>): string {
  return version === undefined ? name : `${name}-${version}`;
}

/** dnf 5 needs the newline in the format, where dnf 4 adds a second. */
async function repoquery(
  host: HostReader,
  dnf: Dnf,
  args: Part,
  lifted?: string[],
): Promise<Omit<BulkStep, 'action'>[]> {
  const script = dnf(['-q', 'repoquery', '--qf', '= %{name} %{evr}\n', args], lifted);
  const exit = await queryDownload(
    host,
    { what: 'the package lists', script, errorsOf: dnfDownloadErrors },
    RPM_DATABASE,
  );
  if (exit.status !== 0) throw failureOf(exit);
  return [...exit.stdout.toString().matchAll(/^= (\S+) (\S+)$/gm)].map(([, name = '', version]) => ({ name, version }));
}

/** What the repositories have of a package right now, also if it is held. */
export async function dnfOffers(host: HostReader, name: string): Promise<string[]> {
  return offers(host, dnfWith('--refresh', await readTextFile(host, DNF_CONF)), name);
}

async function offers(host: HostReader, dnf: Dnf, name: string): Promise<string[]> {
  return (await repoquery(host, dnf, name, [name])).flatMap(({ version }) => version ?? []);
}

async function find({ name, version }: WantedPackage, wanted: WantedPackages, host: HostReader): Promise<PackageState> {
  const versions = await host.read(rpmVersions, name);
  // Kernels are installed side by side.
  const best = versions.find((other) => matchesRpmVersion(version ?? '*', other)) ?? versions.at(-1);
  if (best !== undefined) return { installed: { version: best, held: false } };
  const mayBeProvided = wanted.state !== 'absent' && version === undefined;
  return { installed: undefined, provided: mayBeProvided && (await host.read(rpmProvided, name)) };
}

const UPGRADES = ['--upgrades', '--latest-limit=1'];

async function findBulk(wanted: WantedPackages, host: HostReader, dnf: Dnf): Promise<BulkStep[]> {
  if (wanted.upgrade) return (await repoquery(host, dnf, UPGRADES)).map((step) => ({ ...step, action: 'install' }));
  if (!wanted.autoremove || wanted.packages.length > 0) return [];
  return (await repoquery(host, dnf, '--unneeded')).map((step) => ({ ...step, action: 'remove' }));
}

export async function probeDnf(wanted: WantedPackages, host: HostReader): Promise<DnfState> {
  const { packages } = wanted;
  const [conf, plain] = await Promise.all([
    readTextFile(host, DNF_CONF),
    Promise.all(packages.map((entry) => find(entry, wanted, host))),
  ]);
  const dnf = dnfFor(wanted, conf);
  const present = wanted.state === 'latest' ? packages.filter((_, i) => plain[i]?.installed) : [];
  const upgrades =
    present.length > 0 ? await repoquery(host, dnf, [UPGRADES, present.map(specOf)], namesOf(present)) : [];
  const held = heldIn(conf.text ?? '');
  const found = packages.map(({ name }, i): PackageState => {
    const { installed, provided } = plain[i] ?? {};
    const newer = upgrades.find((upgrade) => upgrade.name === name)?.version;
    return { installed: installed && { ...installed, held: held.includes(name) }, provided, newer };
  });
  return { manager: 'dnf', conf, found, bulk: await findBulk(wanted, host, dnf) };
}

const BAD_SIGNATURE = /GPG check|OpenPGP check|Signature verification failed/;

/** dnf also prints the errors that it got past, which do not matter once it has come as far as the signatures. */
export function dnfDownloadErrors(exit: Exit): string {
  const output = outputOf(exit);
  if (BAD_SIGNATURE.test(output) || output.includes('Running transaction')) return '';
  return output.match(/(Curl error|Status code:) .*/g)?.join('\n') ?? '';
}

function failureOf(exit: Exit): TaskFailure {
  const errors = exit.stderr.toString();
  const errorLine = /^.*(?:Failed to download metadata|GPG check|OpenPGP check|Problem(?: \d+)?:).*|^Error: .+/m;
  const cause = (errorLine.exec(errors)?.[0] ?? errors.trim().split('\n').at(-1))?.trim() || 'dnf failed';
  const detail = outputTail(exit);
  if (!BAD_SIGNATURE.test(errors)) return new TaskFailure(cause, { detail });
  const repository = /(?:from repo|listed for the) "(.+?)"|RPM-GPG-KEY-([\w-]+)/.exec(errors)?.slice(1).find(Boolean);
  return new TaskFailure(cause, { detail, hint: keyHint(repository, 'gpgkey') });
}

export function dnfChanges(wanted: WantedPackages, { conf, found, bulk }: DnfState): Change<PackageResult>[] {
  const dnf = dnfFor(wanted, conf);
  const steps = decideSteps(wanted, found, matchesRpmVersion);
  const { install, remove } = steps;

  async function explain(host: HostWriter, exit: Exit): Promise<TaskFailure> {
    const output = outputOf(exit);
    const spec = /No match for argument: (\S+)/.exec(output)?.[1];
    const missing = install.find((step) => specOf(step) === spec);
    if (!missing || output.includes('Failed to download')) return failureOf(exit);
    if (missing.version === undefined) return noSuchPackage(missing.name, exit);
    return noSuchVersion(missing.name, missing.version, await offers(host, dnf, missing.name));
  }
  const run =
    (args: Part, lifted?: string[]) =>
    async (host: HostWriter): Promise<PackageResult> => {
      const attempt = (more: Part): Promise<Exit> =>
        attemptDownload(
          host,
          { what: 'the packages', script: dnf([more, args], lifted), errorsOf: dnfDownloadErrors },
          { timeout: TRANSACTION_TIMEOUT },
        );
      let exit = await attempt([]);
      // Metadata that has not expired may still lack a new release.
      if (exit.status !== 0 && !wanted.refresh && /No match for/.test(outputTail(exit)))
        exit = await attempt('--refresh');
      if (exit.status !== 0) throw await explain(host, exit);
      return { rc: 0, stdout: exit.stdout.toString(), stderr: exit.stderr.toString() };
    };

  const changes: Change<PackageResult>[] = [];
  const summary = wanted.download_only ? describeDownload(install) : describeTransaction(steps);
  if (install.length > 0) {
    const specs = install.map(({ name, target }) => specOf({ name, version: target }));
    changes.push({
      summary,
      apply: run(['install', wanted.download_only && '--downloadonly', specs], namesOf(install)),
    });
  }
  if (remove.length > 0) changes.push({ summary, apply: run(['remove', remove.map(specOf)], namesOf(remove)) });
  if (bulk.length > 0) changes.push({ ...describeBulk(bulk), apply: run(wanted.upgrade ? 'upgrade' : 'autoremove') });
  if (wanted.refresh && wanted.packages.length === 0 && !wanted.upgrade) {
    changes.push({
      summary: 'refresh the package lists',
      alters: ['/var/cache/dnf', '/var/cache/libdnf5'],
      apply: run('makecache'),
    });
  }

  // The entry of a package that is gone would keep anything from installing it again.
  const release = [...steps.release, ...remove.filter(({ installed }) => installed?.held)];
  if (steps.hold.length + release.length === 0) return changes;
  const text = withHolds(conf.text ?? '', namesOf(steps.hold), namesOf(release));
  const holds = [describeHolds(steps.hold, true), describeHolds(release, false)].filter(Boolean).join(' and ');
  // The file may hold the password of a proxy.
  return [...changes, ...writeTextFile(conf, text).map((change) => ({ ...change, summary: holds, diff: undefined }))];
}
