import { posix } from 'node:path';
import { lines, sh, type Part, type Script } from '../../remote/script.ts';
import { inGroups } from './in-groups.ts';

/** A journal commits together what is synced at the same time, so many files take little longer than a few. */
const MAX_PARALLEL_SYNCS = 32;
const MIN_PATHS_PER_SYNC = 16;
/** Not every file system can sync a folder, and an account other than root cannot open every path. */
const CANNOT_SYNC = 'Invalid argument|not supported|Permission denied';

/** Ends the script if the command fails, unless each line of its error matches the extended regular expression. */
export function tolerating(errors: string, command: Script): Script {
  return sh`complaint=$(${command} 2>&1) || if printf '%s\n' "$complaint" | grep -Ev ${errors} >&2; then exit 1; fi`;
}

/** Writes regular files and folders to disk, and nothing else of their file systems. */
export function syncPaths(paths: readonly Part[]): Script {
  const sync = (some: readonly Part[]): Script =>
    inGroups(some, (group) => tolerating(CANNOT_SYNC, sh`sync -d -- ${group}`));
  if (paths.length <= MIN_PATHS_PER_SYNC) return sync(paths);
  const share = Math.max(MIN_PATHS_PER_SYNC, Math.ceil(paths.length / MAX_PARALLEL_SYNCS));
  return lines([
    sh`syncs=`,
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
