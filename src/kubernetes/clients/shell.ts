import { randomUUID } from 'node:crypto';
import type { HostReader } from '../../modules/module.ts';
import { sh, type Script } from '../../remote/script.ts';
import type { Exit } from '../../remote/shell.ts';

/** The rest of the script runs in a private folder in memory, which goes when it ends. Without one it does not run. */
export const IN_SCRATCH = sh`scratch=$(mktemp -d -p "$KPROV_TMP") && cd "$scratch" || exit
  trap 'rm -rf "$scratch"' EXIT`;

/** Sets `near` to the folder, or to the nearest one above it that exists. */
export function nearestFolder(folder: Script | string): Script {
  return sh`near=${folder}; until [ -d "$near/" ]; do near=\${near%/*}; done; near=$near/`;
}

/** Runs a script in a request of its own, and never takes a remembered answer for it. */
export async function queryUncached(host: HostReader, script: Script): Promise<string> {
  return (await host.query(sh`: ${randomUUID()}; ${script}`, { slow: true })).stdout.toString();
}

/** The words of each line of output that starts with the tag, without the tag. */
export function taggedLines({ stdout }: Exit, tag: string): string[][] {
  return stdout
    .toString()
    .split('\n')
    .filter((line) => line.startsWith(`${tag} `))
    .map((line) => line.trim().split(/\s+/).slice(1));
}
