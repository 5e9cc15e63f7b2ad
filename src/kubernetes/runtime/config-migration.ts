import { isMap, mergeMaps } from '../../schema/types.ts';
import { CRI, IMAGES, RUNTIME, type Config } from '../clients/containerd-config.ts';
import { compareVersions } from '../model/versions.ts';

// containerd ignores a key in the wrong place, and cannot convert a config to an older version. So kprov moves the keys.

/** The config version that kprov writes for that containerd. */
export function layoutFor(version: string): number {
  return compareVersions(version, '2') < 0 ? 2 : 3;
}

export function newestLayoutFor(version: string): number {
  return compareVersions(version, '2.3') < 0 ? layoutFor(version) : 4;
}

/** Keys from the top of the config. `*` stands for any key. */
type KeyPath = readonly string[];

const plugin = (id: string, keys = ''): KeyPath => ['plugins', id, ...keys.split('.').filter(Boolean)];
const words = (text: string): string[] => text.split(/\s+/);

/** Where version 2 has a setting, and where later versions do. The first row that fits counts. */
const PLACES: readonly (readonly [KeyPath, KeyPath])[] = [
  [plugin(CRI, 'sandbox_image'), plugin(IMAGES, 'pinned_images.sandbox')],
  ...words(`registry image_decryption max_concurrent_downloads image_pull_progress_timeout image_pull_with_sync_fs
    stats_collect_period pinned_images runtime_platforms concurrent_layer_fetch_buffer use_local_image_pull`).map(
    (key) => [plugin(CRI, key), plugin(IMAGES, key)] as const,
  ),
  ...words('snapshotter disable_snapshot_annotations discard_unpacked_layers').map(
    (key) => [plugin(CRI, `containerd.${key}`), plugin(IMAGES, key)] as const,
  ),
  ...words(`disable_tcp_service stream_server_address stream_server_port stream_idle_timeout enable_tls_streaming
    x509_key_pair_streaming`).map((key) => [plugin(CRI, key), plugin(CRI, key)] as const),
  [plugin(CRI, 'containerd.runtimes.*.sandbox_mode'), plugin(RUNTIME, 'containerd.runtimes.*.sandboxer')],
  [plugin(CRI), plugin(RUNTIME)],
  [plugin('io.containerd.monitor.v1.cgroups'), plugin('io.containerd.monitor.task.v1.cgroups')],
  [plugin('io.containerd.internal.v1.restart'), plugin('io.containerd.monitor.container.v1.restart')],
];

/** Settings that only some releases have, by their place in version 3. With `values`, only those are meant. */
interface Limited {
  path: KeyPath;
  since?: string;
  removedIn?: string;
  values?: readonly unknown[];
}

const LIMITED: readonly Limited[] = [
  ...words(`systemd_cgroup disable_cgroup containerd.no_pivot containerd.default_runtime
    containerd.untrusted_workload_runtime containerd.runtimes.*.runtime_engine containerd.runtimes.*.runtime_root
    containerd.runtimes.*.options.CriuPath`).map((keys) => ({ path: plugin(RUNTIME, keys), removedIn: '2.0' })),
  {
    path: plugin(RUNTIME, 'containerd.runtimes.*.runtime_type'),
    values: ['io.containerd.runtime.v1.linux', 'io.containerd.runc.v1'],
    removedIn: '2.0',
  },
  { path: plugin(IMAGES, 'snapshotter'), values: ['aufs'], removedIn: '2.0' },
  { path: plugin(IMAGES, 'registry.configs.*.tls'), removedIn: '2.0' },
  { path: ['plugin_dir'], removedIn: '2.1' },
  ...words('mirrors configs auths').map((key) => ({ path: plugin(IMAGES, `registry.${key}`), removedIn: '2.4' })),
  ...words('pinned_images runtime_platforms').map((key) => ({ path: plugin(IMAGES, key), since: '2.0' })),
  { path: plugin(RUNTIME, 'containerd.runtimes.*.io_type'), since: '2.0' },
  { path: plugin(RUNTIME, 'cni.use_internal_loopback'), since: '2.0' },
  { path: plugin(RUNTIME, 'cni.bin_dirs'), since: '2.1' },
  { path: plugin(RUNTIME, 'containerd.runtimes.*.cgroup_writable'), since: '2.1' },
  { path: plugin(IMAGES, 'concurrent_layer_fetch_buffer'), since: '2.1' },
  ...words('grpc grpc-tcp ttrpc debug metrics').map((name) => ({
    path: plugin(`io.containerd.server.v1.${name}`),
    since: '2.3',
  })),
];

interface Setting {
  path: KeyPath;
  value: unknown;
}

function settingsIn(value: unknown, path: KeyPath = []): Setting[] {
  const entries = isMap(value) ? Object.entries(value) : [];
  if (entries.length === 0 && path.length > 0) return [{ path, value }];
  return entries.flatMap(([key, inner]) => settingsIn(inner, [...path, key]));
}

/** Unlike a merge, this keeps the nulls with which the user removes a setting. */
function configOf(settings: readonly Setting[]): Config {
  const keys = new Set(settings.flatMap(({ path }) => path.slice(0, 1)));
  return Object.fromEntries(
    [...keys].map((key) => {
      const own = settings.filter(({ path }) => path[0] === key);
      const deeper = own.flatMap(({ path, value }) => (path.length > 1 ? [{ path: path.slice(1), value }] : []));
      return [key, deeper.length > 0 ? configOf(deeper) : own.at(-1)?.value];
    }),
  );
}

function startsWith(path: KeyPath, pattern: KeyPath): boolean {
  return pattern.length <= path.length && pattern.every((key, i) => key === '*' || key === path[i]);
}

function placeOf(path: KeyPath, layout: number): KeyPath {
  const rows = layout < 3 ? PLACES.map(([older, newer]) => [newer, older] as const) : PLACES;
  const row = rows.find(([pattern]) => startsWith(path, pattern));
  if (!row) return path;
  const [from, to] = row;
  return [...to.map((key, i) => (key === '*' ? (path[i] ?? key) : key)), ...path.slice(from.length)];
}

/** `containerd config default` prints every setting, also those that are not in use. */
function isUnset(value: unknown): boolean {
  return !value || (typeof value === 'object' && Object.keys(value).length === 0);
}

/** containerd 2.1 turned `bin_dir` into the list `bin_dirs`, and refuses to start with both. */
function withCniFolders({ path, value }: Setting, takesList: boolean): Setting[] {
  const [from, to] = takesList ? ['bin_dir', 'bin_dirs'] : ['bin_dirs', 'bin_dir'];
  const folders: unknown[] = [value].flat();
  if (!startsWith(placeOf(path, 3), plugin(RUNTIME, `cni.${from}`)) || folders.length > 1) return [{ path, value }];
  return isUnset(value) ? [] : [{ path: [...path.slice(0, -1), to], value: takesList ? folders : folders[0] }];
}

/** Whether the CNI plugins' folder is written as a list. */
export function takesCniList(version: string, layout: number): boolean {
  return layout >= 3 && compareVersions(version, '2.1') >= 0;
}

/** Moves each setting, whichever version it was written for, to where that containerd reads it in `layout`. */
export function migrateConfig(config: Config, version: string, layout = layoutFor(version)): Config {
  const moved = settingsIn(config)
    .flatMap((setting) => withCniFolders(setting, takesCniList(version, layout)))
    .map(({ path, value }) => ({ path: placeOf(path, layout), value }));
  if (config['version'] === undefined) return configOf(moved);
  const asked = Number(config['version']);
  return mergeMaps(configOf(moved), { version: layout > 2 && asked === 4 ? newestLayoutFor(version) : layout });
}

function nameOf(path: KeyPath): string {
  return path.map((key) => (key.includes('.') ? `"${key}"` : key)).join('.');
}

/** The settings in use in `config` that containerd `from` has and `to` lacks. It names no value, which may be secret. */
export function lostSettings(config: Config, from: string, to: string): string[] {
  const has = (version: string, { since = '0', removedIn = '99' }: Limited): boolean =>
    compareVersions(version, since) >= 0 && compareVersions(version, removedIn) < 0;
  const lost = LIMITED.filter((limited) => has(from, limited) && !has(to, limited));
  const names = settingsIn(config).flatMap(({ path, value }) => {
    const place = placeOf(path, 3);
    if (isUnset(value) || startsWith(place, plugin(IMAGES, 'pinned_images.sandbox'))) return [];
    return lost
      .filter((limited) => startsWith(place, limited.path) && (limited.values?.includes(value) ?? true))
      .map((limited) => {
        const name = nameOf(placeOf(place.slice(0, limited.path.length), layoutFor(from)));
        return limited.values ? `${name} = "${String(value)}"` : name;
      });
  });
  return [...new Set(names)];
}
