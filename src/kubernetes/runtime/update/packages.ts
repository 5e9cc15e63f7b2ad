import type { Facts } from '../../../modules/facts.ts';
import { TaskFailure, type HostWriter } from '../../../modules/module.ts';
import { USE_PROXY } from '../../../modules/network/proxy.ts';
import { attemptDownload } from '../../../modules/network/retry.ts';
import { aptDownloadErrors, transactionFailure } from '../../../modules/packages/apt-failures.ts';
import { refreshAptLists } from '../../../modules/packages/apt-manager.ts';
import { DEFAULT_LOCK_TIMEOUT, parseSimulation, simulation, transaction } from '../../../modules/packages/apt.ts';
import { dnfDownloadErrors, dnfOffers } from '../../../modules/packages/dnf-manager.ts';
import { debStatus } from '../../../modules/packages/dpkg.ts';
import { noSuchVersion, outputTail } from '../../../modules/packages/failures.ts';
import { TRANSACTION_TIMEOUT } from '../../../modules/packages/parameters.ts';
import { matchesRpmVersion } from '../../../modules/packages/rpm.ts';
import { sh, type Part } from '../../../remote/script.ts';
import repackDebs from './repack-debs.sh';

// An update installs from folders of package files, so that neither it nor its rollback needs a repository.

/** Docker's package holds runc too. */
const CONFLICTS: Readonly<Record<string, readonly string[]>> = {
  containerd: ['containerd.io'],
  'containerd.io': ['containerd', 'runc'],
};
const RUNTIME_PACKAGES = Object.values(CONFLICTS).flat();

const WHAT = "containerd's packages";
const SLOW = { timeout: TRANSACTION_TIMEOUT };

interface PackageManager {
  /** Puts the package and what it lacks into the folder. Resolves with the package's version. */
  download(host: HostWriter, pin: string, folder: string): Promise<string>;
  /** Puts the runtime's installed packages into the folder. */
  keepInstalled(host: HostWriter, folder: string): Promise<unknown>;
}

function parsePin(pin: string): { name: string; version: string } {
  const [name = '', version = '*'] = pin.split('=');
  return { name, version };
}

function removesOthers(pin: string, names: readonly string[]): TaskFailure {
  return new TaskFailure(`installing ${pin} would remove ${names.join(', ')}`, {
    hint: 'remove those packages yourself, or keep the kubernetes_containerd_source that the host has',
  });
}

const apt: PackageManager = {
  async download(host, pin, folder) {
    const listsFailure = await refreshAptLists(host, 0);
    const options = ['--allow-downgrades', '--allow-change-held-packages', '--no-install-recommends', '--reinstall'];
    const { name } = parsePin(pin);
    // apt removes a held package only if it is named.
    const conflicts = CONFLICTS[name] ?? [];
    const present = await Promise.all(conflicts.map((other) => host.read(debStatus, other)));
    const removals = conflicts.flatMap((other, i) => (present[i] ? `${other}-` : []));
    const planned = await host.attempt(simulation([options, 'install', pin, removals], undefined));
    // A broken repository matters only if it may be the one that has the package.
    if (planned.status !== 0) throw listsFailure ?? (await transactionFailure(host, planned));
    const steps = parseSimulation(planned.stdout.toString());
    const others = steps.flatMap((step) =>
      step.action === 'remove' && !conflicts.includes(step.name) ? step.name : [],
    );
    if (others.length > 0) throw removesOthers(pin, others);
    const installs = steps.filter(({ action }) => action === 'install');
    const version = installs.find((step) => step.name === name)?.version;
    if (version === undefined) throw new TaskFailure(`no repository offers ${pin}`, { detail: outputTail(planned) });
    const specs = installs.map((step) => `${step.name}=${step.version ?? ''}`);
    const script = sh`cd ${folder} || exit; ${transaction(['download', specs], [], DEFAULT_LOCK_TIMEOUT)}`;
    const fetched = await attemptDownload(host, { what: WHAT, script, errorsOf: aptDownloadErrors }, SLOW);
    if (fetched.status !== 0) throw await transactionFailure(host, fetched);
    return version;
  },
  // Debian's repositories drop a version once it is replaced.
  keepInstalled: (host, folder) => host.run(sh`cd ${folder}; ${repackDebs(RUNTIME_PACKAGES)}`),
};

/** A test transaction downloads the packages and checks their signatures, in dnf 4 and 5 alike. */
async function testTransaction(host: HostWriter, folder: string, args: Part): Promise<string> {
  const options = [
    `destdir=${folder}`,
    ...['tsflags=test', 'keepcache=1', 'disable_excludes=main', 'obsoletes=0', 'install_weak_deps=0'],
  ].map((option) => `--setopt=${option}`);
  const script = sh`${USE_PROXY}
    dnf -y ${options} ${args} </dev/null && ls ${folder}/*.rpm >/dev/null`;
  const exit = await attemptDownload(host, { what: WHAT, script, errorsOf: dnfDownloadErrors }, SLOW);
  if (exit.status !== 0) throw new TaskFailure(`dnf cannot fetch ${WHAT}`, { detail: outputTail(exit) });
  return exit.stdout.toString() + exit.stderr.toString();
}

const dnf: PackageManager = {
  async download(host, pin, folder) {
    const { name, version: wanted } = parsePin(pin);
    const offers = await dnfOffers(host, name);
    const version = offers
      .filter((offer) => matchesRpmVersion(wanted, offer))
      .sort((a, b) => a.localeCompare(b, 'en', { numeric: true }))
      .at(-1);
    if (version === undefined) throw noSuchVersion(name, wanted, offers);
    const table = await testTransaction(host, folder, ['install', '--allowerasing', `${name}-${version}`]);
    const removed = /^Removing dependent packages:\n((?: .*\n)+)/m.exec(table)?.[1]?.match(/(?<=^ )\S+/gm) ?? [];
    const others = removed.filter((other) => !RUNTIME_PACKAGES.includes(other));
    if (others.length > 0) throw removesOthers(pin, others);
    return version;
  },
  async keepInstalled(host, folder) {
    const installed = await host.run(sh`rpm -qa --qf '%{NAME} %{EVR}\n' ${RUNTIME_PACKAGES}`);
    const specs = [];
    for (const [, name = '', version = ''] of installed.matchAll(/^(\S+) (\S+)$/gm)) {
      if (!(await dnfOffers(host, name)).includes(version)) {
        throw new TaskFailure(`no repository offers the installed ${name} ${version}, which a rollback would need`, {
          hint: 'enable a repository that still has it; on Fedora, the package fedora-repos-archive adds one',
        });
      }
      specs.push(`${name}-${version}`);
    }
    await testTransaction(host, folder, ['reinstall', specs]);
  },
};

export function packageManagerOf({ os }: Pick<Facts, 'os'>): PackageManager {
  return os.family === 'redhat' ? dnf : apt;
}
