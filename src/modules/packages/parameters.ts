import { InputError } from '../../diagnostics/diagnostic.ts';
import { fields, Type, type Static } from '../../schema/types.ts';
import { alike, flag, integer, list, optional, optionalFlag, text } from '../schemas.ts';
import { DEFAULT_LOCK_TIMEOUT } from './apt.ts';
import { parsePackages, type PackageRequest } from './request.ts';

/** Seconds. Killing a package manager does more harm than waiting for a slow one. */
export const TRANSACTION_TIMEOUT = 3600;

export const packageParams = fields({
  name: list('Packages, each NAME or NAME=VERSION. A version may hold *, as in kubeadm=1.34.3-*.'),
  state: Type.Enum(['present', 'absent', 'latest', 'installed', 'removed'], {
    default: 'present',
    description:
      'A named version is reached from above or below, also when held. `latest` leaves a held package alone.',
  }),
  hold: Type.Optional(
    Type.Union([Type.Boolean(), Type.Array(Type.String())], {
      description:
        'Keeps all the packages, none, or those listed from being upgraded. Left out, holds stay as they are.',
    }),
  ),
  use: Type.Enum(['auto', 'apt', 'dnf', 'dnf4', 'dnf5', 'yum'], {
    default: 'auto',
    description: "The package manager. `auto` goes by the module's name, then by the host's OS.",
  }),
  install_recommends: optionalFlag("Also installs recommended packages. Left out, the host's setting holds."),
  download_only: flag(
    false,
    'Only fetches the named packages into the cache. It counts as a change until they are installed.',
  ),
  update_cache: flag(
    false,
    'Refreshes the package lists before installing even if they seem current, or alone as the whole task.',
  ),
  cache_valid_time: integer(0, 0, 'Seconds for which lists count as current (apt). Implies update_cache.'),
  purge: flag(false, 'Removes configuration files along with a package (apt).'),
  autoremove: flag(false, 'Removes dependencies that nothing needs any more.'),
  upgrade: Type.Enum(['no', 'false', 'yes', 'true', 'safe', 'full', 'dist'], {
    type: 'string',
    default: 'no',
    description: 'Upgrades every package that is not held. Only `full` and `dist` may remove others to do so.',
  }),
  default_release: text('The release to prefer, such as trixie-backports (apt).'),
  lock_timeout: integer(
    DEFAULT_LOCK_TIMEOUT,
    0,
    'Seconds to wait for another program to release the package lock (apt).',
  ),
  enablerepo: list('Repositories to enable for this task (dnf).'),
  disablerepo: list('Repositories to disable for this task (dnf).'),
  disable_excludes: text('The repository whose excludes are ignored (dnf).'),
  disable_gpg_check: flag(false, "Does not check packages' signatures (dnf)."),
});

export const PackageResult = fields(
  optional({
    ...alike(['stdout', 'stderr'], Type.String({ description: "The package manager's output, if it ran." })),
    cache_updated: Type.Boolean({ description: 'Whether a task that only refreshes the lists did so (apt).' }),
    warnings: Type.Array(Type.String(), { description: 'Why a repository could not be refreshed (apt).' }),
    rc: Type.Integer({ description: 'Always 0 (dnf).' }),
  }),
);
export type PackageResult = Static<typeof PackageResult>;

type Params = Static<typeof packageParams>;

export interface WantedPackages extends PackageRequest, Omit<Params, 'state' | 'upgrade'> {
  upgrade: 'safe' | 'full' | undefined;
  /** The user asked for fresh lists. */
  refresh: boolean;
}

const STATES = { installed: 'present', removed: 'absent' } as const;
const UPGRADES: Record<string, 'safe' | 'full'> = {
  yes: 'safe',
  true: 'safe',
  safe: 'safe',
  full: 'full',
  dist: 'full',
};

export function preparePackages(params: Params): WantedPackages {
  const state = params.state === 'installed' || params.state === 'removed' ? STATES[params.state] : params.state;
  const everything = state === 'latest' && params.name.join() === '*';
  const packages = everything ? [] : parsePackages(params.name, params.hold);
  const upgrade = everything ? 'safe' : UPGRADES[params.upgrade];
  if (upgrade && packages.length > 0) {
    throw new InputError({
      message: 'upgrade covers every package, so it cannot go with name',
      hint: 'use state: latest',
    });
  }
  if (state === 'absent' && packages.some(({ held }) => held)) {
    throw new InputError({ message: 'a package that is absent cannot be held' });
  }
  if (params.download_only && (state === 'absent' || upgrade || params.hold !== undefined || params.autoremove)) {
    throw new InputError({ message: 'download_only cannot go with state: absent, upgrade, hold or autoremove' });
  }
  return { ...params, state, packages, upgrade, refresh: params.update_cache || params.cache_valid_time > 0 };
}
