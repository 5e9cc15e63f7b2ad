import { lines, sh, type Part, type Script } from '../../remote/script.ts';
import chownLinks from './chown-links.sh';
import { formatMode, NEW_FILE_MODE, NEW_FOLDER_MODE, resolveMode } from './mode.ts';
import type { FileStatus } from './readers.ts';

/** What a task asks for. Whatever is undefined stays as it is. */
export interface Attributes {
  /** Octal or symbolic. */
  mode?: string | undefined;
  /** A name or a number. */
  owner?: string | undefined;
  group?: string | undefined;
}

/** Stands for an account's number where only the host could tell it. */
const UNKNOWN_ID = -1;

/** Of something that root has just made. */
export function newStatus(type: FileStatus['type']): FileStatus {
  const mode = { file: NEW_FILE_MODE, other: NEW_FILE_MODE, directory: NEW_FOLDER_MODE, link: 0o777 }[type];
  return { type, mode, owner: 'root', group: 'root', uid: 0, gid: 0, size: 0, modified: 0 };
}

/** Those of the wanted attributes that do not hold yet, with the mode in octal. A link has no mode of its own. */
export function unmetAttributes(status: FileStatus, { mode, owner, group }: Attributes): Attributes | undefined {
  const bits = mode === undefined ? status.mode : resolveMode(mode, status.mode, status.type === 'directory');
  const unmet = {
    mode: bits === status.mode || status.type === 'link' ? undefined : formatMode(bits),
    owner: owner === status.owner || owner === String(status.uid) ? undefined : owner,
    group: group === status.group || group === String(status.gid) ? undefined : group,
  };
  if (Object.values(unmet).every((value) => value === undefined)) return undefined;
  // A new owner clears the set-ID bits, so a mode that has them must be set again.
  return mode !== undefined && bits & 0o6000 && status.type !== 'link' ? { ...unmet, mode: formatMode(bits) } : unmet;
}

export function withAttributes(status: FileStatus, wanted: Attributes): FileStatus {
  const { mode, owner, group } = unmetAttributes(status, wanted) ?? {};
  const id = (account: string): number => (/^\d+$/.test(account) ? Number(account) : UNKNOWN_ID);
  return {
    ...status,
    ...(mode !== undefined && { mode: parseInt(mode, 8) }),
    ...(owner !== undefined && { owner, uid: id(owner) }),
    ...(group !== undefined && { group, gid: id(group) }),
  };
}

/** All that a file must be given to take the place of `old`, with the mode in octal. */
export function finalAttributes(old: FileStatus | undefined, wanted: Attributes): Attributes {
  return {
    mode: formatMode(withAttributes(old ?? newStatus('file'), wanted).mode),
    // The plus tells chown that this is a number, even if an account has it for a name.
    owner: wanted.owner ?? (old && `+${old.uid}`),
    group: wanted.group ?? (old && `+${old.gid}`),
  };
}

/** Takes an octal mode. Links are followed unless `ofLinks`. */
export function setAttributes(paths: Part, { mode, owner, group }: Attributes, ofLinks = false): Script {
  const account = `${owner ?? ''}${group === undefined ? '' : `:${group}`}`;
  return lines([
    account !== '' && (ofLinks ? sh`(${chownLinks(account, sh`${paths}`)})` : sh`chown -- ${account} ${paths}`),
    // With fewer than five digits, chmod leaves a folder's set-ID bits on.
    mode !== undefined && sh`chmod ${mode.padStart(5, '0')} -- ${paths}`,
  ]);
}

/** As in "mode 0644 -> 0600, owner root -> app". */
export function describeAttributes(status: FileStatus, unmet: Attributes): string {
  const current = { mode: formatMode(status.mode), owner: status.owner, group: status.group };
  return (['mode', 'owner', 'group'] as const)
    .flatMap((name) => (unmet[name] === undefined ? [] : `${name} ${current[name]} -> ${unmet[name]}`))
    .join(', ');
}
