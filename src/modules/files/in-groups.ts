import { lines, type Part, type Script } from '../../remote/script.ts';

/** Few enough that their names fit in the arguments of one program. */
const PATHS_PER_COMMAND = 1000;

export function inGroups<Path extends Part>(
  paths: readonly Path[],
  command: (group: readonly Path[]) => Script,
  size = PATHS_PER_COMMAND,
): Script {
  const starts = Array.from({ length: Math.ceil(paths.length / size) }, (_, i) => i * size);
  return lines(starts.map((start) => command(paths.slice(start, start + size))));
}
