import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { InputError } from '../diagnostics/diagnostic.ts';
import type { Module } from '../modules/module.ts';
import { everyPath } from '../modules/selectors.ts';
import type { ModuleFactory } from '../modules/toolkit.ts';
import { namesIn } from '../local/files.ts';
import { valueAt } from '../schema/types.ts';
import { importUrl } from './import-url.ts';

/** Without one of these words, code has only the toolkit and its host. The import of kprov's types does not count. */
const BEYOND_TOOLKIT = /\b(import(?!\(['"]kprov['"]\))|require|fetch|WebSocket|EventSource|process|global(This)?)\b/;

/** Loads each JavaScript file in `folder` as the module of its name. */
export async function loadUserModules(folder: string): Promise<Module[]> {
  const files = namesIn(folder).filter((file) => /\.[cm]?js$/.test(file));
  return Promise.all(files.map((file) => load(join(folder, file), file.replace(/\.[cm]?js$/, ''))));
}

async function load(path: string, name: string): Promise<Module> {
  const { toolkit } = await import('../modules/toolkit.ts');
  let module: Partial<Module> | undefined;
  try {
    const factory = valueAt(await importUrl(pathToFileURL(path).href), ['default']);
    // eslint-disable-next-line @typescript-eslint/no-unsafe-type-assertion -- its result is checked below
    if (typeof factory === 'function') module = (factory as ModuleFactory)(toolkit);
  } catch (error) {
    throw new InputError({ message: `cannot load ${path}: ${String(error)}` });
  }
  const { params, probe, diff } = module ?? {};
  if (typeof probe !== 'function' || typeof diff !== 'function' || !params?.properties) {
    const hint = 'write: export default (kprov) => ({ params: kprov.fields({}), probe() {}, diff() {} })';
    throw new InputError({ message: `${path} does not define a module`, hint });
  }
  const reachesOut = BEYOND_TOOLKIT.test(readFileSync(path, 'utf8'));
  return { summary: '', selectors: everyPath, reachesOut, ...module, params, probe, diff, name, custom: true };
}
