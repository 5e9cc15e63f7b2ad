import { TaskFailure, type HostWriter } from '../../modules/module.ts';
import { DOWNLOAD_SECONDS } from '../../modules/network/curl.ts';
import { USE_PROXY } from '../../modules/network/proxy.ts';
import { attemptDownload } from '../../modules/network/retry.ts';
import { aptDownloadErrors, parseRepositoryFault } from '../../modules/packages/apt-failures.ts';
import { plainUri } from '../../modules/packages/apt-sources.ts';
import { APT_NETWORK, UPDATE_OPTIONS } from '../../modules/packages/apt.ts';
import { parsePackages } from '../../modules/packages/request.ts';
import { chooseKeyring, keyHint, type KeySource } from '../../modules/packages/signing-key.ts';
import { lines, sh, type Script } from '../../remote/script.ts';
import { privateAptConfig } from './apt.ts';
import { hasPackage } from './fit.ts';
import { PACKAGES, type Index } from './format.ts';
import privateApt from './private-apt.sh';

export interface Repository {
  /** The host's own sources under this URL are set aside, since they may offer other releases. */
  root: string;
  uri: string;
  suite: string;
  components?: string;
  key: KeySource;
}

/** The second file is read after the host's own settings, so it can clear their hooks. */
function apt(program: 'apt-get' | 'apt-cache', scratch: string): Script {
  return sh`APT_CONFIG=${scratch}/apt.conf ${program} -q -c ${scratch}/no-hooks.conf`;
}

/** apt ends with a summary, so its first error is the one that names the cause. */
async function runApt(host: HostWriter, what: string, command: Script, repositories: Repository[] = []): Promise<void> {
  const download = { what, script: lines([USE_PROXY, command]), errorsOf: aptDownloadErrors };
  const { status, stdout, stderr } = await attemptDownload(host, download, { timeout: DOWNLOAD_SECONDS });
  if (status === 0) return;
  const unmet = stdout.toString().match(/(?<=^ .*)Depends: .*/gm) ?? [];
  const errors = stderr.toString().match(/(?<=^E: ).*/gm) ?? [stderr.toString().trim()];
  const fault = parseRepositoryFault(`${stdout.toString()}${stderr.toString()}`);
  const unverified = repositories.find(({ uri }) => fault?.blamesKey && plainUri(uri) === plainUri(fault.uri));
  throw new TaskFailure(`cannot download ${what}: ${[errors[0], ...unmet].join('; ')}`, {
    hint: unverified && keyHint(unverified.key.name),
  });
}

/** Gives `scratch` an apt of its own, with the host's sources and `repositories`. apt checks all their signatures. */
export async function fetchLists(host: HostWriter, scratch: string, repositories: Repository[]): Promise<void> {
  const config = privateAptConfig(scratch, {
    'Dir::State::status': `${scratch}/status`,
    'Dir::State::extended_states': `${scratch}/extended_states`,
    'Dir::Cache::archives': `${scratch}/packages`,
    'Dir::Log': scratch,
  });
  const roots = repositories.map(({ root }) => root);
  await host.run(sh`cd ${scratch}; ${privateApt(config, roots)}`);
  for (const [number, { uri, suite, components = '', key }] of repositories.entries()) {
    const { text } = await chooseKeyring(host, key);
    const file = `${scratch}/${number}.asc`;
    await host.run(sh`printf %s ${text} >${file}
      printf '%s\n' ${`deb [signed-by=${file}] ${uri} ${suite} ${components}`} >>${scratch}/sources/added.list`);
  }
  await runApt(host, 'the package lists', sh`${apt('apt-get', scratch)} update ${UPDATE_OPTIONS}`, repositories);
}

/** What `apt-cache madison` says of kubeadm. */
export function kubeadmOffers(host: HostWriter, scratch: string): Promise<string> {
  return host.run(sh`${apt('apt-cache', scratch)} madison kubeadm`);
}

/**
 * apt is told that nothing is installed, so it fetches every dependency, whatever this host happens to have.
 * The exception is a name that the host has, or provides, but no source offers: that is taken to come with the system.
 */
async function describeBareSystem(host: HostWriter, scratch: string): Promise<void> {
  const format = '${db:Status-Status}|${Package}|${Version}|${Architecture}|${Multi-Arch}|${Provides}\\n';
  const [names, installed] = await Promise.all([
    host.run(sh`${apt('apt-cache', scratch)} dumpavail | sed -n 's/^Package: //p'`),
    host.run(sh`dpkg-query -W -f ${format}`),
  ]);
  const offered = new Set(names.split('\n'));
  const records = installed.split('\n').flatMap((line) => {
    const [state, name = '', version = '', architecture = '', multiArch = '', provides = ''] = line.split('|');
    if (state !== 'installed' || offered.has(name)) return [];
    const provided = provides.split(', ').filter((entry) => !offered.has(entry.replace(/ .*/, '')));
    return `Package: ${name}\nStatus: install ok installed\nVersion: ${version}\nArchitecture: ${architecture}
Multi-Arch: ${multiArch}\nProvides: ${provided.join(', ')}\n\n`;
  });
  await host.run(sh`cat >${scratch}/status`, { stdin: records.join('') });
}

/** apt writes an epoch's colon as %3a, which in a URL would not stay as it is. */
const INDEX_PACKAGES = sh`for file in *.deb; do
    case $file in *%*) plain=$(echo "$file" | tr % _); mv "$file" "$plain"; file=$plain ;; esac
    dpkg-deb --field "$file" | grep .
    printf 'Filename: ./%s\nSize: %s\nSHA256: %.64s\n\n' "$file" "$(stat -c %s "$file")" "$(sha256sum <"$file")"
  done >Packages`;

/**
 * Makes the archive of a flat repository, and unpacks the packages `programs` into `scratch`/root, so that they can
 * run without being installed. `tools` may be left out if they come with the system; `wanted` may not.
 */
export async function gatherPackages(
  host: HostWriter,
  scratch: string,
  { wanted, tools, programs }: Record<'wanted' | 'tools' | 'programs', string[]>,
): Promise<Index['packages']> {
  await describeBareSystem(host, scratch);
  const download = sh`${apt('apt-get', scratch)} install --yes --download-only --no-install-recommends \
    -o APT::Cmd::Pattern-Only=true -o APT::Get::AllowUnauthenticated=false ${APT_NETWORK} ${wanted} ${tools} </dev/null`;
  await runApt(host, 'the packages', download);
  const listing = await host.run(sh`cd ${scratch}/packages
    ${INDEX_PACKAGES}
    grep -E '^(Package|Version): ' Packages`);
  const found = [...listing.matchAll(/^Package: (.+)\nVersion: (.+)/gm)];
  const packages = Object.fromEntries(found.map(([, name = '', version = '']) => [name, version]));
  const lacking = wanted.filter((entry) => !hasPackage({ packages }, entry));
  if (lacking.length > 0) throw new TaskFailure(`no repository of ${host.name} offers ${lacking.join(', ')}`);
  await host.run(sh`cd ${scratch}/packages
    for name in ${parsePackages(programs, undefined).map(({ name }) => name)}; do
      dpkg-deb --extract "$name"_*.deb ../root
    done
    tar --create --file ../${PACKAGES} --remove-files Packages *.deb`);
  return packages;
}
