import { fileContent, fileStatus } from '../../modules/files/readers.ts';
import type { HostReader } from '../../modules/module.ts';
import type { Script } from '../../remote/script.ts';

// Short forms for reading a host.

type Resolved<Reads> = { [Name in keyof Reads]: Awaited<Reads[Name]> };

/** `Promise.all` for named values. */
export function awaitAll<Reads extends Record<string, unknown>>(reads: Reads): Promise<Resolved<Reads>>;
export async function awaitAll(reads: Record<string, unknown>): Promise<Record<string, unknown>> {
  const values = await Promise.all(Object.values(reads));
  return Object.fromEntries(Object.keys(reads).map((name, index) => [name, values[index]]));
}

/** What the script prints, whatever its status, without the white space around it. */
export async function outputOf(host: HostReader, script: Script): Promise<string> {
  return (await host.query(script)).stdout.toString().trim();
}

export async function textOf(host: HostReader, path: string): Promise<string | undefined> {
  return (await host.read(fileContent, path))?.toString();
}

export async function anyExists(host: HostReader, ...paths: string[]): Promise<boolean> {
  return (await Promise.all(paths.map((path) => host.read(fileStatus, path)))).some(Boolean);
}
