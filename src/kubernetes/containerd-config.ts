import { parse, stringify, TomlError } from 'smol-toml';
import { isMap, mapValues, mergeMaps, valueAt } from '../schema/types.ts';
import {
  CRI,
  IMAGES,
  layoutFor,
  migrateConfig,
  newestLayoutFor,
  RUNTIME,
  takesCniList,
  type Config,
} from './containerd/migration.ts';
import { REGISTRIES_FOLDER, type Logins } from './registries.ts';
import { compareVersions } from './versions.ts';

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

/** The value at `path` in the plugin that holds it in this config's layout. */
function criSetting(config: Config, plugin: typeof IMAGES | typeof RUNTIME, ...path: string[]): unknown {
  return valueAt(config, ['plugins', Number(config['version']) >= 3 ? plugin : CRI, ...path]);
}

/** containerd prints what is unset as an empty text, list or table. */
function textIn(value: unknown): string | undefined {
  const [first]: unknown[] = [value].flat();
  return typeof first === 'string' && first !== '' ? first : undefined;
}

function cniFolderOf(config: Config): string | undefined {
  return (
    textIn(criSetting(config, RUNTIME, 'cni', 'bin_dir')) ?? textIn(criSetting(config, RUNTIME, 'cni', 'bin_dirs'))
  );
}

function usesSystemdCgroup(config: Config): boolean {
  return criSetting(config, RUNTIME, 'containerd', 'runtimes', 'runc', 'options', 'SystemdCgroup') === true;
}

function registryPathOf(config: Config): string | undefined {
  return textIn(criSetting(config, IMAGES, 'registry', 'config_path'));
}

export function readsRegistriesFolder(config: Config): boolean {
  return registryPathOf(config)?.split(':').includes(REGISTRIES_FOLDER) ?? false;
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

/** The whole config, in the layout of that containerd. A key in the wrong place would be ignored without a word. */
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

/** Empty for text that is not TOML. */
export function parseConfig(toml: string): Config {
  try {
    return structuredClone(parse(toml, { integersAsBigInt: 'asNeeded' }));
  } catch (error) {
    if (error instanceof TomlError) return {};
    throw error;
  }
}

export interface Essentials {
  'cgroup driver': string;
  'pause image': string | undefined;
  'CNI folder': string | undefined;
}

/** What a config, as text, says about the three settings that decide whether pods start. */
export function essentialsOf(toml: string): Essentials {
  const config = parseConfig(toml);
  const pause = criSetting(config, IMAGES, 'sandbox_image') ?? criSetting(config, IMAGES, 'pinned_images', 'sandbox');
  return {
    'cgroup driver': usesSystemdCgroup(config) ? 'systemd' : 'cgroupfs',
    'pause image': textIn(pause),
    'CNI folder': cniFolderOf(config),
  };
}
