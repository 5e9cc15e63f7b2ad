import { InputError } from '../../diagnostics/diagnostic.ts';
import { flag, text } from '../schemas.ts';
import { validation, type WriteOptions } from './atomic.ts';
import { resolveMode } from './mode.ts';

export const ATTRIBUTE_PARAMS = {
  mode: text('Permissions, in octal (`0644`) or symbolic (`u=rw,go=r`).'),
  owner: text('The owning user, by name or number.'),
  group: text('The owning group, by name or number.'),
};

export const BACKUP_PARAM = flag(false, 'Keep the old file beside the new one; the result names it in `backup_file`.');

export const WRITE_PARAMS = {
  ...ATTRIBUTE_PARAMS,
  backup: BACKUP_PARAM,
  validate: text('A command that must accept the new file, whose path is `%s`, before it is put in place.'),
};

const SELINUX_ADVICE = 'labels are kept, or follow the policy; change the policy with `command: semanage fcontext ...`';

export const UNSUPPORTED_ATTRIBUTES = {
  attributes: 'run chattr with `command`',
  attr: 'run chattr with `command`',
  selevel: SELINUX_ADVICE,
  serole: SELINUX_ADVICE,
  setype: SELINUX_ADVICE,
  seuser: SELINUX_ADVICE,
  unsafe_writes: 'remove it: a file that is a mount point is rewritten in place by itself',
};

/** Finds on the controller what would otherwise fail on each host. */
export function checkWriteOptions({ mode, owner, group, validate }: WriteOptions): void {
  if (mode !== undefined) resolveMode(mode, 0, false);
  if (validate !== undefined) validation(validate);
  for (const [param, account] of Object.entries({ owner, group })) {
    if (account === '' || account?.includes(':')) {
      throw new InputError({ message: `"${param}" must be one name or number, not "${account}"` });
    }
  }
}

export function assertNotBoth<Params extends object>(params: Params, ...names: [keyof Params, keyof Params]): void {
  if (names.some((name) => params[name] === undefined)) return;
  throw new InputError({ message: `give either "${String(names[0])}" or "${String(names[1])}", not both` });
}
