import { fields, Type, type Static } from '../../schema/types.ts';
import { alike, optional, text } from '../schemas.ts';
import { formatMode } from './mode.ts';
import type { FileStatus } from './readers.ts';

/** The fields that Ansible adds to the result of every module that works on a path. */
export const StatusResult = fields(
  optional({
    state: Type.Enum(['file', 'directory', 'link', 'hard', 'absent'], { description: 'What the path is afterwards.' }),
    ...alike(['mode', 'owner', 'group'], Type.String({ description: 'Its mode in octal, and its owners by name.' })),
    ...alike(['uid', 'gid', 'size'], Type.Integer({ description: 'Its owners by number, and its size in bytes.' })),
  }),
);

export const BackupResult = fields({ backup_file: text('The copy of the old file, if `backup` made one.') });

/** Takes what `replaceFile` printed. */
export function backupResult(printed: string): Static<typeof BackupResult> | undefined {
  return printed === '' ? undefined : { backup_file: printed };
}

export function statusResult(status: FileStatus | undefined): Static<typeof StatusResult> {
  if (!status) return { state: 'absent' };
  const { type, mode, owner, group, uid, gid, size } = status;
  return { state: type === 'other' ? 'file' : type, mode: formatMode(mode), owner, group, uid, gid, size };
}
