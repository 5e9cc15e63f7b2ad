import { stringify } from 'smol-toml';
import { isMap, mapValues, mergeMaps, valueAt } from '../../schema/types.ts';
import {
  cniFolderOf,
  CRI,
  criSetting,
  IMAGES,
  RUNTIME,
  textIn,
  usesSystemdCgroup,
  type Config,
} from '../clients/containerd-config.ts';
import { REGISTRIES_FOLDER } from '../model/paths.ts';
import { compareVersions } from '../model/versions.ts';
import { layoutFor, migrateConfig, newestLayoutFor, takesCniList } from './config-migration.ts';
import type { Logins } from './registries.ts';

export const CONTAINERD_HEADER = '# Written by kprov. Change it through kubernetes_containerd_config.\n';

/** Where the kubernetes-cni package puts its plugins. Debian's containerd would look elsewhere. */
const CNI_PLUGINS = '/opt/cni/bin';

const DIFF_SERVICE = 'io.containerd.service.v1.diff-service';

export interface ConfigSources {
  overrides?: Config;
  logins?: Logins;
  /** What an adopted node had. */
  inherited?: Config | undefined;
  /** False spares an adopted node a restart for a folder that is empty. */
  needsFolder?: boolean;
  /** The node has image verifiers, which only pulls by the transfer service are passed to. */
  hasVerifiers?: boolean;
  /** Leaves the inherited settings and the overrides where they were written. */
  asWritten?: boolean;
}

export function registryPathOf(config: Config): string | undefined {
  return textIn(criSetting(config, IMAGES, 'registry', 'config_path'));
}

/** containerd refuses a `config_path` beside these older settings. */
function hasInlineRegistries(config: Config): boolean {
  const entries = (key: string): unknown[] => {
    const table = criSetting(config, IMAGES, 'registry', key);
    return isMap(table) ? Object.values(table) : [];
  };
  return entries('mirrors').length > 0 || entries('configs').some((entry) => valueAt(entry, ['tls']) !== undefined);
}

function registrySettings({ inherited = {}, logins = {}, needsFolder = true }: ConfigSources): Config {
  const keepsOwn = !needsFolder || registryPathOf(inherited) !== undefined || hasInlineRegistries(inherited);
  return {
    // Exactly one folder: from 2.1 a list of them, which is the default from 2.2, makes pulls ignore all.
    ...(!keepsOwn && { config_path: REGISTRIES_FOLDER }),
    // hosts.toml has no place for a login, and a fixed header there would not do for registries that hand out tokens.
    ...(Object.keys(logins).length > 0 && { configs: mapValues(logins, (auth) => ({ auth })) }),
  };
}

/** The whole config, in the layout of that containerd. A key in the wrong place would be silently ignored. */
export function containerdConfig(version: string, pauseImage: string, sources: ConfigSources = {}): Config {
  const layout = Math.min(Number(sources.inherited?.['version'] ?? layoutFor(version)), newestLayoutFor(version));
  const [inherited = {}, overrides = {}] = [sources.inherited, sources.overrides].map((config) =>
    config && !sources.asWritten ? migrateConfig(config, version, layout) : config,
  );
  // Running pods would not survive another cgroup driver.
  const systemdCgroup = sources.inherited === undefined || usesSystemdCgroup(inherited);
  const runc = { runtime_type: 'io.containerd.runc.v2', options: { SystemdCgroup: systemdCgroup } };
  const runtime = {
    containerd: { runtimes: { runc } },
    ...(cniFolderOf(inherited) === undefined && {
      cni: takesCniList(version, layout) ? { bin_dirs: [CNI_PLUGINS] } : { bin_dir: CNI_PLUGINS },
    }),
  };
  const registries = registrySettings({ ...sources, inherited });
  const registry = Object.keys(registries).length > 0 && { registry: registries };
  // Without these two, a power cut soon after an image is unpacked leaves its files empty. The first covers pulls from
  // 1.7.14, and from 2.1 turns off the transfer service, which never syncs. The second covers imports from 1.7.26.
  const needsTransfer = sources.hasVerifiers === true && compareVersions(version, '2.1') >= 0;
  const images = { ...(!needsTransfer && { image_pull_with_sync_fs: true }), ...registry };
  const plugins = {
    ...(layout < 3
      ? { [CRI]: { sandbox_image: pauseImage, ...runtime, ...images } }
      : { [IMAGES]: { pinned_images: { sandbox: pauseImage }, ...images }, [RUNTIME]: runtime }),
    [DIFF_SERVICE]: { sync_fs: true },
  };
  return mergeMaps(mergeMaps(inherited, { version: layout, plugins }), overrides);
}

export function formatConfig(config: Config): string {
  // JavaScript cannot tell 1.0 from 1, but containerd 1.7 can, and refuses an integer for these.
  const text = stringify(config).replace(/^(sampling_ratio|pause_threshold) = \d+$/gm, '$&.0');
  return `${CONTAINERD_HEADER}${text.trimEnd()}\n`;
}
