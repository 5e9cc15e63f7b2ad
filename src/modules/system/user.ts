import { sh, type Part, type Script } from '../../remote/script.ts';
import { fields, Type, type Static } from '../../schema/types.ts';
import { prefetch } from '../prefetch.ts';
import { syncExisting } from '../files/durable.ts';
import { fileStatus } from '../files/readers.ts';
import { defineModule, predict, TaskFailure, type Change, type HostReader } from '../module.ts';
import { alike, echoed, flag, optional, optionalFlag, presence } from '../schemas.ts';
import { accountName, editingAccounts, groupEntry, memberships, passwordHash, userAccount } from './accounts.ts';
import type { Account, GroupEntry } from './accounts.ts';

const field = (description: string): Type.TOptional<Type.TString> =>
  Type.Optional(Type.String({ pattern: '^[^:\\r\\n]*$', expected: 'one line without a colon', description }));

const params = fields({
  name: accountName('The user.'),
  state: presence('Whether the account exists.'),
  uid: Type.Optional(
    Type.Integer({
      minimum: 0,
      description: 'The user id. If omitted, the host chooses one for a new user, and an existing user keeps theirs.',
    }),
  ),
  group: Type.Optional(accountName('The primary group, by name or id.')),
  groups: Type.Optional(
    Type.Array(Type.String(), {
      description:
        'All supplementary groups. Without `append`, the user is removed from every group that is not listed, so `[]` removes the user from all. If omitted, memberships stay as they are.',
    }),
  ),
  append: flag(false, 'Only adds the user to `groups`, and removes the user from no group.'),
  comment: field('The full name or description.'),
  home: field('The home folder.'),
  shell: field('The login shell.'),
  password: field('The hash of the password, as `openssl passwd -6` prints it.'),
  update_password: Type.Enum(['always', 'on_create'], {
    default: 'always',
    description: '`on_create` sets the password only for a new account.',
  }),
  password_lock: optionalFlag(
    '`true` locks the password and `false` unlocks it. SSH keys are not affected. If omitted, the lock stays as it is.',
  ),
  system: flag(false, 'Makes a new account a system account.'),
  create_home: flag(true, 'Creates the home folder if it is missing.'),
  move_home: flag(false, 'When `home` changes, moves the files of the old home folder to the new one.'),
  non_unique: flag(false, 'Allows an id that another user has.'),
  remove: flag(false, 'With `state: absent`, also deletes the home folder and the mailbox.'),
  force: flag(
    false,
    'With `state: absent`, removes the account even while it is in use. With `remove`, deletes the home folder even if another user owns or shares it.',
  ),
});

const UserResult = fields({
  ...echoed(params, ['name', 'state']),
  ...optional({
    ...echoed(params, ['system', 'append', 'move_home', 'remove', 'force']),
    ...alike(['uid', 'group'], Type.Integer({ description: 'The ids of the user and the primary group.' })),
    ...alike(['comment', 'home', 'shell'], Type.String({ description: "From the account's entry." })),
    groups: Type.String({ description: 'The groups that were given, joined by commas.' }),
  }),
});
type UserResult = Static<typeof UserResult>;

type Wanted = Static<typeof params>;

interface Observed {
  account: Account | undefined;
  hash: string | undefined;
  memberOf: string[];
  /** The groups that the task names, and the one named like the user. */
  groups: Map<string, GroupEntry | undefined>;
  homeExists: boolean;
}

async function probe(wanted: Wanted, host: HostReader): Promise<Observed> {
  const { name, group, groups, home, password, password_lock } = wanted;
  const groupKeys = [group ?? name, ...(groups ?? [])];
  const wantsHome = wanted.create_home && wanted.state === 'present';
  // The home is most likely here, and asking now spares a round trip.
  if (wantsHome) prefetch(host, fileStatus, home ?? `/home/${name}`);
  const [account, hash, memberOf, entries] = await Promise.all([
    host.read(userAccount, name),
    (password ?? password_lock) === undefined ? undefined : host.read(passwordHash, name),
    groups === undefined ? [] : host.read(memberships, name),
    Promise.all(groupKeys.map(async (key) => [key, await host.read(groupEntry, key)] as const)),
  ]);
  const homeExists = !account || !wantsHome || (await host.read(fileStatus, home ?? account.home)) !== undefined;
  return { account, hash, memberOf, groups: new Map(entries), homeExists };
}

function existingGroup(key: string, { groups }: Observed): GroupEntry {
  const found = groups.get(key);
  if (found) return found;
  throw new TaskFailure(`there is no group ${key}`, { hint: 'create it with the group module first' });
}

/** An attribute that is not as wanted, with the options that set it, which useradd and usermod share. */
interface Difference {
  text: string;
  options: Part;
}

function differences(wanted: Wanted, observed: Observed): Difference[] {
  const { account, memberOf } = observed;
  const primary = wanted.group === undefined ? undefined : existingGroup(wanted.group, observed);
  const listed = wanted.groups?.map((key) => existingGroup(key, observed).name);
  const groups = listed && [...new Set([...listed, ...(wanted.append ? memberOf : [])])].sort().join();
  const compare = (label: string, from: string | number | undefined, to: typeof from, options: Part): Difference[] =>
    to === undefined || to === from
      ? []
      : [{ text: `${label} ${from === '' ? 'none' : (from ?? '')} -> ${to}`, options }];
  return [
    ...compare('uid', account?.uid, wanted.uid, ['-u', wanted.uid, wanted.non_unique && '-o']),
    ...compare('gid', account?.gid, primary?.gid, ['-g', primary?.name]),
    ...compare('groups', memberOf.toSorted().join(), groups, ['-G', groups]),
    ...compare('comment', account?.comment, wanted.comment, ['-c', wanted.comment]),
    ...compare('home', account?.home, wanted.home, ['-d', wanted.home, account && wanted.move_home && '-m']),
    ...compare('shell', account?.shell, wanted.shell, ['-s', wanted.shell]),
  ];
}

function resultOf(
  { name, state, system, append, move_home, groups }: Wanted,
  account: Account | undefined,
): UserResult {
  const { gid, ...rest } = account ?? {};
  return { name, state, system, append, move_home, groups: groups?.join(), ...rest, group: gid };
}

/** Syncs `$home`, and the copies in it of what /etc/skel holds. */
const SYNC_HOME = sh`set --; for path in /etc/skel/.[!.]* /etc/skel/*; do set -- "$@" "$home/\${path##*/}"; done
${syncExisting([sh`"$@"`, sh`"$home"`])}`;

function accountChanges(wanted: Wanted, observed: Observed): Change<UserResult>[] {
  const { name, system, create_home } = wanted;
  const unmet = differences(wanted, observed);
  const options = unmet.map((difference) => difference.options);
  const change = (summary: string, script: Script): Change<UserResult> => ({
    summary,
    async apply(host) {
      await host.run(editingAccounts(script));
      return resultOf(wanted, await host.read(userAccount, name));
    },
  });
  if (observed.account) {
    const summary = `change user ${name}: ${unmet.map(({ text }) => text).join(', ')}`;
    return unmet.length === 0 ? [] : [change(summary, sh`usermod ${options} -- ${name}`)];
  }
  // useradd fails rather than use a group that already has the user's name.
  const noOwnGroup = wanted.group === undefined && observed.groups.get(name) !== undefined && '-N';
  const script = sh`useradd ${options} ${noOwnGroup} ${system && '-r'} ${create_home ? '-m' : '-M'} -- ${name}
    ${create_home && sh`home=$(getent passwd -- ${name} | cut -d: -f6); ${SYNC_HOME}`}`;
  return [change(`create user ${name}`, script)];
}

/** The folder is filled while it is still root's alone. After `move_home` it is already there. */
function homeChanges({ name, home }: Wanted, { account, homeExists }: Observed): Change[] {
  if (!account || homeExists) return [];
  const path = home ?? account.home;
  const apply = sh`home=${path}
    [ ! -e "$home" ] || exit 0
    mkdir -p -- "$(dirname -- "$home")"
    mkdir -m 700 -- "$home"
    [ ! -d /etc/skel ] || cp -RP /etc/skel/. "$home"
    chown -hR -- ${name}:"+$(id -g -- ${name})" "$home"
    ${SYNC_HOME}`;
  return [{ summary: `create ${path}`, apply }];
}

/** The hash field as it should be. A lock is a `!` before the hash, and stays unless the task says otherwise. */
export function wantedHash({ password, update_password, password_lock }: Wanted, current: string | undefined): string {
  const replaces = password !== undefined && (update_password === 'always' || current === undefined);
  const hash = replaces ? password : (current ?? '!');
  if (password_lock === undefined) return replaces && current === `!${hash}` ? current : hash;
  if (password_lock) return hash.startsWith('!') ? hash : `!${hash}`;
  // Unlocking an account that has no password would let anyone in.
  return hash.replace(/^!+(?=[^!])/, '');
}

function passwordChanges(wanted: Wanted, { account, hash: current }: Observed): Change[] {
  const { name, password, password_lock } = wanted;
  if ((password ?? password_lock) === undefined) return [];
  if (account && current === undefined) throw new TaskFailure(`${name} has no entry in /etc/shadow`);
  const hash = wantedHash(wanted, current);
  if (hash === (current ?? '!')) return [];
  const verb = hash === `!${current ?? ''}` ? 'lock' : `!${hash}` === current ? 'unlock' : 'set';
  return [
    {
      summary: `${verb} the password of ${name}`,
      predicts: [predict(passwordHash, name, hash)],
      async apply(host) {
        if (hash.length > 2) host.conceal(hash);
        await host.run(editingAccounts(sh`chpasswd -e`), { stdin: `${name}:${hash}\n` });
        return undefined;
      },
    },
  ];
}

const USE_CHAGE = 'run chage with command';

export const user = defineModule({
  name: 'user',
  summary: 'Creates, changes or removes a user account.',
  params,
  result: UserResult,
  aliases: { user: 'name', createhome: 'create_home' },
  unsupported: {
    expires: USE_CHAGE,
    password_expire_max: USE_CHAGE,
    password_expire_min: USE_CHAGE,
    generate_ssh_key: 'run ssh-keygen with command, creates and become_user',
    local: 'leave it out: accounts are always made in /etc/passwd',
    skeleton: 'fill the home folder with copy',
    umask: "set the home folder's mode with file",
  },
  // Removing the user later removes the home, and `move_home` fills it.
  selectors: () => ({ home: 'destination' }),
  prepare: (wanted): Wanted => ({
    ...wanted,
    groups: wanted.groups?.flatMap((entry) => entry.match(/[^\s,]+/g) ?? []),
  }),
  probe,
  diff(wanted, observed) {
    const { name, state, remove, force, password } = wanted;
    if (state === 'absent') {
      const summary = `remove user ${name}${remove ? ' and the home folder' : ''}`;
      const apply = editingAccounts(sh`userdel ${remove && '-r'} ${force && '-f'} -- ${name}`);
      return { changes: observed.account ? [{ summary, apply }] : [], result: { name, state, remove, force } };
    }
    const isHash = password === undefined || /^([!*]|\$.+\$|$)/.test(password);
    return {
      changes: [accountChanges, homeChanges, passwordChanges].flatMap((changesOf) => changesOf(wanted, observed)),
      message: isHash ? undefined : 'password does not look like a hash; make one with openssl passwd -6',
      result: resultOf(wanted, observed.account),
    };
  },
});
