import type { Facts } from '../../../modules/facts.ts';
import { TaskFailure, type HostWriter } from '../../../modules/module.ts';
import { USE_PROXY } from '../../../modules/network/proxy.ts';
import { attemptDownload } from '../../../modules/network/retry.ts';
import { aptDownloadErrors, transactionFailure } from '../../../modules/packages/apt-failures.ts';
import { refreshAptLists } from '../../../modules/packages/apt-manager.ts';
import {
  DEFAULT_LOCK_TIMEOUT,
  parseSimulation,
  prelude,
  simulation,
  transaction,
} from '../../../modules/packages/apt.ts';
import { dnfDownloadErrors, dnfOffers } from '../../../modules/packages/dnf-manager.ts';
import { debStatus } from '../../../modules/packages/dpkg.ts';
import { outputTail, noSuchVersion } from '../../../modules/packages/failures.ts';
import { TRANSACTION_TIMEOUT } from '../../../modules/packages/parameters.ts';
import { matchesRpmVersion } from '../../../modules/packages/rpm.ts';
import { sh, type Part, type Script } from '../../../remote/script.ts';

// An update installs from folders of package files, so that neither it nor its rollback needs a repository.

/** Docker's package holds runc too. */
const CONFLICTS: Readonly<Record<string, readonly string[]>> = {
  containerd: ['containerd.io'],
  'containerd.io': ['containerd', 'runc'],
};
const RUNTIME_PACKAGES = Object.values(CONFLICTS).flat();

const WHAT = "containerd's packages";
const SLOW = { timeout: TRANSACTION_TIMEOUT };

export interface PackageManager {
  /** Puts the package and what it lacks into the folder. Resolves with the package's version. */
  download(host: HostWriter, pin: string, folder: string): Promise<string>;
  /** Puts the runtime's installed packages into the folder. */
  keepInstalled(host: HostWriter, folder: string): Promise<void>;
  /** Defines the shell functions `await_packages`, `remove_packages NAME...` and `install_packages FOLDER NAME`. */
  functions: Script;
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

/** Debian's repositories drop a version once it is replaced, so the packages are made anew from their installed files. */
const REPACK_DEBS = sh`info=/var/lib/dpkg/info
  for name in ${RUNTIME_PACKAGES}; do
    dpkg-query -W -f '\${db:Status-Abbrev}' "$name" 2>/dev/null | grep -q '^.[iWt]' || continue
    mkdir -p root/DEBIAN
    dpkg-query -s "$name" | awk '/^[^ ]/ { skip = /^(Status|Conffiles|Config-Version|Triggers-.*):/ } !skip' >root/DEBIAN/control
    while IFS= read -r path; do
      if [ -d "$path" ]; then mkdir -p "root$path"
      elif [ -e "$path" ]; then mkdir -p "root\${path%/*}"; cp -a "$path" "root$path"; fi
    done <"$info/$name.list"
    for part in preinst postinst prerm postrm conffiles md5sums triggers; do
      [ ! -e "$info/$name.$part" ] || cp -p "$info/$name.$part" "root/DEBIAN/$part"
    done
    dpkg-deb --nocheck -Zgzip -z1 --build root "$name.deb"
    rm -r root
  done`;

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
  async keepInstalled(host, folder) {
    await host.run(sh`cd ${folder}; ${REPACK_DEBS}`);
  },
  // Purged now, since purging the old package later would disable the unit of the new one.
  functions: sh`${prelude(DEFAULT_LOCK_TIMEOUT)}
    await_packages() { retry_if_locked dpkg --set-selections; }
    remove_packages() { retry_if_locked dpkg --force-depends --force-remove-reinstreq --purge "$@"; }
    hold_package() { echo "$1 hold" | dpkg --set-selections; }
    install_packages() {
      retry_if_locked dpkg --force-confdef --force-confold --install "$1"/*.deb && retry_if_locked hold_package "$2"
    }`,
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
  functions: sh`await_packages() { :; }
    remove_packages() { for name in $(rpm -qa "$@"); do rpm --erase --nodeps "$name" || return; done; }
    install_packages() { rpm --upgrade --oldpackage --replacepkgs "$1"/*.rpm; }`,
};

export function packageManagerOf({ os }: Pick<Facts, 'os'>): PackageManager {
  return os.family === 'redhat' ? dnf : apt;
}
