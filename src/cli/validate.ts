import { validate } from '../engine/validate/validate.ts';
import { plural } from '../report/text.ts';
import { EXIT } from './exit.ts';
import { load } from '../load.ts';
import { EMPTY_SUMMARY, type RunFlags } from './options.ts';

export async function validateCommand(inventory: string, flags: RunFlags): Promise<number> {
  const project = await load(inventory, flags);
  const { chains } = validate(project, flags);
  const [hosts, roles] = [chains.size, project.library.loadedRoles.length];
  const sentence = `${inventory} is valid: ${plural(hosts, 'host')}, ${plural(roles, 'role')}`;
  process.stdout.write(`${flags.json ? JSON.stringify({ ...EMPTY_SUMMARY, hosts, roles }) : sentence}\n`);
  return EXIT.success;
}
