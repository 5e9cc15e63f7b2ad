import { resolvePath } from '../local/files.ts';
import { loadInventory } from '../config/inventory.ts';
import { Secrets } from '../config/secrets.ts';
import { UnquotedNumbers } from '../config/unquoted-numbers.ts';
import { Problems } from '../diagnostics/diagnostic.ts';

/** For completion. It reads the inventory alone, since pressing Tab must not run a user's module or fetch a secret. */
export function inventoryNames(path: string): { hosts: string[]; groups: string[] } {
  const problems = new Problems();
  const inventory = problems.attempt(() =>
    loadInventory(resolvePath('.', path), { secrets: new Secrets(), unquoted: new UnquotedNumbers(), problems }),
  );
  // bash puts a candidate on the command line unquoted, and a group's name may be any text.
  const groups = Object.keys(inventory?.groups ?? {}).filter((name) => /^[\p{L}\p{N}_.-]+$/u.test(name));
  return { hosts: [...(inventory?.hosts.keys() ?? [])], groups };
}
