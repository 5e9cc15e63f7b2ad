import { selectHosts } from '../engine/compile/selection.ts';
import { validate } from '../engine/validate/validate.ts';
import { FORMATS } from '../report/graph/formats.ts';
import { outlineOf } from '../report/graph/outline.ts';
import { EXIT } from './exit.ts';
import { load } from '../load.ts';
import type { RunFlags } from './options.ts';

export interface GraphFlags extends RunFlags {
  format: keyof typeof FORMATS;
}

export async function graphCommand(inventory: string, flags: GraphFlags): Promise<number> {
  const project = await load(inventory, flags);
  const { chains } = validate(project, flags);
  const hosts = selectHosts(project.inventory, flags.limit);
  const outline = outlineOf(chains, hosts, flags.verbose ?? false);
  process.stdout.write(`${FORMATS[flags.format](outline).join('\n')}\n`);
  return EXIT.success;
}
