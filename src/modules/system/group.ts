import { sh } from '../../remote/script.ts';
import { fields, Type } from '../../schema/types.ts';
import { defineModule, predict, type Change } from '../module.ts';
import { echoed, flag, optional, presence } from '../schemas.ts';
import { accountName, editingAccounts, groupEntry, UNCHOSEN_ID } from './accounts.ts';

const params = fields({
  name: accountName('The group.'),
  state: presence('Whether the group exists.'),
  gid: Type.Optional(
    Type.Integer({
      minimum: 0,
      description:
        'The group id. If omitted, the host chooses one for a new group, and an existing group keeps its own.',
    }),
  ),
  system: flag(false, 'Chooses the id of a new group from the system range.'),
  non_unique: flag(false, 'Allows an id that another group has.'),
  force: flag(false, "With `state: absent`, removes the group even if it is a user's primary group."),
});

export const group = defineModule({
  name: 'group',
  summary: 'Creates, renumbers or removes a group.',
  params,
  result: fields({
    gid: Type.Optional(Type.Integer({ description: 'The group id.' })),
    ...echoed(params, ['name', 'state']),
    ...optional(echoed(params, ['system'])),
  }),
  unsupported: {
    gid_min: 'give gid, or set GID_MIN in /etc/login.defs',
    gid_max: 'give gid, or set GID_MAX in /etc/login.defs',
    local: 'leave it out: groups are always made in /etc/group',
  },
  probe: ({ name }, host) => host.read(groupEntry, name),
  diff({ name, state, gid, system, non_unique, force }, found) {
    if (state === 'absent') {
      const predicts = [predict(groupEntry, name, undefined)];
      const removal = {
        summary: `remove group ${name}`,
        predicts,
        apply: editingAccounts(sh`groupdel ${force && '-f'} -- ${name}`),
      };
      return { changes: found ? [removal] : [], result: { name, state } };
    }
    const id = gid !== undefined && ['-g', gid, non_unique && '-o'];
    const result = { name, state, system, gid: gid ?? found?.gid };
    if (found && result.gid === found.gid) return { result };
    const change: Change<{ gid?: number }> = {
      summary: found ? `change group ${name}: gid ${found.gid} -> ${gid ?? ''}` : `create group ${name}`,
      predicts: [predict(groupEntry, name, { name, gid: gid ?? UNCHOSEN_ID })],
      // The files that have its old number lose its name.
      alters: found && ['/'],
      async apply(host) {
        await host.run(
          editingAccounts(found ? sh`groupmod ${id} -- ${name}` : sh`groupadd ${id} ${system && '-r'} -- ${name}`),
        );
        return { gid: (await host.read(groupEntry, name))?.gid };
      },
    };
    return { changes: [change], result };
  },
});
