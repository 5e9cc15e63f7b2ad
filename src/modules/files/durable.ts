import { posix } from 'node:path';
import { lines, sh, type Part, type Script } from '../../remote/script.ts';
import defineSync from './durable.sh';
import { inGroups } from './in-groups.ts';

/** A journal commits together what is synced at the same time, so many files take little longer than a few. */
const MAX_PARALLEL_SYNCS = 32;
const MIN_PATHS_PER_SYNC = 16;

/** Writes regular files and folders to disk, and nothing else of their file systems. */
export function syncPaths(paths: readonly Part[]): Script {
  const sync = (some: readonly Part[]): Script => inGroups(some, (group) => sh`sync_paths ${group}`);
  if (paths.length <= MIN_PATHS_PER_SYNC) return lines([defineSync(), sync(paths)]);
  const share = Math.max(MIN_PATHS_PER_SYNC, Math.ceil(paths.length / MAX_PARALLEL_SYNCS));
  return lines([
    defineSync(),
    sh`syncs=''`,
    inGroups(paths, (some) => sh`(${sync(some)}) & syncs="$syncs $!"`, share),
    sh`for pid in $syncs; do wait "$pid"; done`,
  ]);
}

/** Syncs what another program wrote: those of the paths or shell patterns that are regular files or folders. */
export function syncExisting(paths: readonly Part[]): Script {
  return sh`(set -- ${paths}
  for path; do shift; if [ -f "$path" ] || [ -d "$path" ]; then set -- "$@" "$path"; fi; done
  [ $# = 0 ] || { ${syncPaths([sh`"$@"`])}; })`;
}

/**
 * Runs a script that makes, removes or gives attributes to the absolute paths, and then writes that to disk.
 * On ext4 syncing their folders does so. XFS needs the last path too, and writes with it all that came before.
 */
export function durably(paths: readonly string[], script: Script): Script {
  return lines([
    script,
    syncPaths([...new Set(paths.map((path) => posix.dirname(path)))]),
    syncExisting(paths.slice(-1)),
  ]);
}
