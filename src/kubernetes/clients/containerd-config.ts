import { parse, TomlError } from 'smol-toml';
import { valueAt } from '../../schema/types.ts';

export type Config = Record<string, unknown>;

/** Version 2 of the config has one plugin for what later versions split. Version 4 leaves these keys where 3 has them. */
export const CRI = 'io.containerd.grpc.v1.cri';
export const IMAGES = 'io.containerd.cri.v1.images';
export const RUNTIME = 'io.containerd.cri.v1.runtime';

/** The value at `path` in the plugin that holds it in this config's layout. */
export function criSetting(config: Config, plugin: typeof IMAGES | typeof RUNTIME, ...path: string[]): unknown {
  return valueAt(config, ['plugins', Number(config['version']) >= 3 ? plugin : CRI, ...path]);
}

/** containerd prints what is unset as an empty text, list or table. */
export function textIn(value: unknown): string | undefined {
  const [first]: unknown[] = [value].flat();
  return typeof first === 'string' && first !== '' ? first : undefined;
}

export function cniFolderOf(config: Config): string | undefined {
  return (
    textIn(criSetting(config, RUNTIME, 'cni', 'bin_dir')) ?? textIn(criSetting(config, RUNTIME, 'cni', 'bin_dirs'))
  );
}

export function usesSystemdCgroup(config: Config): boolean {
  return criSetting(config, RUNTIME, 'containerd', 'runtimes', 'runc', 'options', 'SystemdCgroup') === true;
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

/** The settings that decide whether pods start. */
export const ESSENTIALS = ['cgroup driver', 'pause image', 'CNI folder'] as const;

export type Essentials = Record<(typeof ESSENTIALS)[number], string | undefined> & { 'cgroup driver': string };

export function essentialsOf(toml: string): Essentials {
  const config = parseConfig(toml);
  const pause = criSetting(config, IMAGES, 'sandbox_image') ?? criSetting(config, IMAGES, 'pinned_images', 'sandbox');
  return {
    'cgroup driver': usesSystemdCgroup(config) ? 'systemd' : 'cgroupfs',
    'pause image': textIn(pause),
    'CNI folder': cniFolderOf(config),
  };
}
