import { groupsOf } from '../../groups-of.ts';
import { lines, sh, type Script } from '../../remote/script.ts';
import { Type } from '../../schema/types.ts';
import { syncPaths } from '../files/durable.ts';
import type { Reader } from '../module.ts';
import { splitLines } from './text-lines.ts';

export interface Account {
  name: string;
  uid: number;
  gid: number;
  comment: string;
  home: string;
  shell: string;
}

export interface GroupEntry {
  name: string;
  gid: number;
}

/** What a `plan` takes for the id that the host has yet to choose. */
export const UNCHOSEN_ID = -1;

export function accountName(description: string): Type.TString {
  return Type.String({ pattern: '^[^\\s:,/-][^\\s:,/]*$', expected: 'the name of a user or group', description });
}

/** useradd and its kin sync the files that they write in /etc, but not their renaming. */
export function editingAccounts(command: Script): Script {
  return lines([command, syncPaths(['/etc'])]);
}

/** Looks keys up as the host does, so also in LDAP and the like. A key of digits is an id. */
function database<Entry>(name: string, parse: (fields: string[]) => Entry): Reader<string, Entry | undefined> {
  return {
    paths: () => [`/etc/${name}`, { path: '/etc/nsswitch.conf', input: true }],
    // Status 2 only says that some key is unknown.
    script: (keys) => sh`getent ${name} -- ${keys} || [ $? = 2 ]`,
    parse({ stdout }, keys) {
      const rows = splitLines(stdout.toString()).map((row) => row.split(':'));
      const [byName, byId] = [groupsOf(rows, (row) => row[0]), groupsOf(rows, (row) => row[2])];
      return keys.map((key) => {
        const row = (/^\d+$/.test(key) ? byId : byName).get(key)?.[0];
        return row && parse(row);
      });
    },
  };
}

export const userAccount = database(
  'passwd',
  ([name = '', , uid, gid, comment = '', home = '', shell = '']): Account => ({
    name,
    uid: Number(uid),
    gid: Number(gid),
    comment,
    home,
    shell,
  }),
);

export const groupEntry = database('group', ([name = '', , gid]): GroupEntry => ({ name, gid: Number(gid) }));

/** With the leading `!` of a locked password. */
export const passwordHash = database('shadow', ([, hash = '']) => hash);

/** The local groups that list the user as a member, which are the ones that usermod can change. */
export const memberships: Reader<string, string[]> = {
  paths: () => ['/etc/group'],
  script: () => sh`cat /etc/group`,
  parse({ stdout }, users) {
    const rows = splitLines(stdout.toString()).map((row) => row.split(':'));
    return users.map((user) => rows.filter((row) => row[3]?.split(',').includes(user)).map(([name = '']) => name));
  },
};
