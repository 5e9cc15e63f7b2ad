import { sh } from '../../remote/script.ts';
import type { Facts } from '../facts.ts';
import { defineModule, TaskFailure, type Change, type Module } from '../module.ts';
import { applyChange } from '../system/apply-change.ts';
import { aptChanges, probeApt, type AptState } from './apt-manager.ts';
import { dnfChanges, probeDnf, type DnfState } from './dnf-manager.ts';
import { PackageResult, packageParams, preparePackages, type WantedPackages } from './parameters.ts';

type Manager = 'apt' | 'dnf';

const MANAGERS: Partial<Record<Facts['os']['family'], Manager>> = { debian: 'apt', redhat: 'dnf' };

function chooseManager({ use }: WantedPackages, byName: Manager | undefined, { os }: Facts): Manager {
  if (use !== 'auto') return use === 'apt' ? 'apt' : 'dnf';
  const manager = byName ?? MANAGERS[os.family];
  if (manager) return manager;
  throw new TaskFailure(`kprov knows no package manager for ${os.name}`, {
    hint: 'if it has apt or dnf, say so in use',
  });
}

/** What rpm unpacks, and what any package's scripts write, would otherwise not survive a power cut. */
function thenSyncing(changes: Change<PackageResult>[]): Change<PackageResult>[] {
  const last = changes.at(-1);
  if (!last) return changes;
  return changes.with(-1, {
    ...last,
    async apply(host) {
      const result = await applyChange(host, last);
      await host.run(sh`sync -f /usr /etc /var/lib`);
      return result;
    },
  });
}

const MOVES_ANYWAY = 'leave it out: a named version is installed even if it is older or the package is held';

/** One module under several names, of which some settle the package manager. */
function packageModule(naming: Pick<Module, 'name' | 'otherNames' | 'summary'>, manager?: Manager): Module {
  return defineModule({
    ...naming,
    params: packageParams,
    result: PackageResult,
    aliases: { pkg: 'name', package: 'name', install_weak_deps: 'install_recommends', expire_cache: 'update_cache' },
    unsupported: {
      allow_change_held_packages: MOVES_ANYWAY,
      allow_downgrade: MOVES_ANYWAY,
      allow_unauthenticated: 'give the repository its key with signed_by',
      allowerasing: 'remove the conflicting package in a task before this one',
      autoclean: 'run apt-get autoclean with command',
      clean: 'run apt-get clean with command',
      deb: 'fetch the file with get_url, and install it with command and creates',
      dpkg_options: 'leave it out: changed configuration files are always kept',
      exclude: 'hold those packages',
      force: MOVES_ANYWAY,
      force_apt_get: 'leave it out: apt-get is always used',
      only_upgrade: 'use upgrade, or state: latest under a condition',
      policy_rc_d: 'mask the service with systemd before installing it',
      security: 'run dnf upgrade --security with command',
      update_cache_retries: 'leave it out: transient errors are retried',
    },
    selectors: ({ name, state }) => ({ name: state !== 'present' && name.join().includes('*') && 'pattern' }),
    prepare: preparePackages,
    probe: (wanted, host): Promise<AptState | DnfState> =>
      chooseManager(wanted, manager, host.facts) === 'apt' ? probeApt(wanted, host) : probeDnf(wanted, host),
    diff: (wanted, state) => ({
      changes: thenSyncing(state.manager === 'apt' ? aptChanges(wanted, state) : dnfChanges(wanted, state)),
      result: state.manager === 'apt' ? { cache_updated: false } : { rc: 0 },
      // Both managers can exit with 0 and leave a package as it was.
      again: wanted.packages.length > 0 && wanted.state !== 'latest' && !wanted.download_only,
    }),
  });
}

export const anyPackage = packageModule({
  name: 'package',
  summary: "Installs, pins, holds and removes packages with the host's package manager.",
});
export const apt = packageModule({ name: 'apt', summary: 'The package module, with apt.' }, 'apt');
export const dnf = packageModule(
  { name: 'dnf', otherNames: ['yum', 'dnf5'], summary: 'The package module, with dnf 4 or 5.' },
  'dnf',
);
