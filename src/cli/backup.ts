import { encrypterFor } from '../config/age.ts';
import { Resolved } from '../config/scope.ts';
import { InputError } from '../diagnostics/diagnostic.ts';
import type { Listener } from '../engine/events.ts';
import { run } from '../engine/run/run.ts';
import type { BackupRequest } from '../kubernetes/backup/backup.ts';
import { readBackup } from '../kubernetes/backup/format.ts';
import type { RestoreRequest } from '../kubernetes/backup/restore-plan.ts';
import { load } from '../load.ts';
import { assertNewFile } from '../local/new-file.ts';
import { converge } from './converge.ts';
import type { RunFlags } from './options.ts';
import { terminalPrompter } from './prompter.ts';

export interface BackupFlags extends RunFlags {
  encrypt?: boolean;
  recipient?: string[];
}

export async function backupCommand(inventory: string, path: string, flags: BackupFlags): Promise<number> {
  assertNewFile(path, 'a backup');
  const recipients = flags.recipient ?? (flags.encrypt ? [] : null);
  // A wrong key is better found before the snapshot than after.
  if (recipients) await encrypterFor(recipients);
  const argument: BackupRequest = { path, recipients };
  return converge('apply', inventory, flags, { name: 'backup', onlyReads: true, argument });
}

/** The task in the role's restore-preview-keys.yml. */
const KEY_CHECK = 'Check the encryption keys';

/** Plans the user's roles over the backup's files. Whatever else is wrong, the restore itself meets and reports. */
async function previewKeys(inventory: string, flags: RunFlags, request: RestoreRequest): Promise<string[]> {
  const problems: string[] = [];
  const onEvent: Listener = (event) => {
    if (event.type === 'task' && event.task === KEY_CHECK && event.status === 'ok' && event.message)
      problems.push(event.message);
  };
  if (!flags.json) process.stderr.write("Checking that your roles keep the backup's data readable\n");
  try {
    const project = await load(inventory, flags);
    project.overrides.push({ origin: 'restore', values: { kprov_command: new Resolved(request) } });
    await run(project, { mode: 'plan', command: { name: 'restore_preview' }, prompter: terminalPrompter(), onEvent });
  } catch (error) {
    if (!(error instanceof InputError)) throw error;
  }
  return problems;
}

export async function restoreCommand(inventory: string, path: string, flags: RunFlags): Promise<number> {
  const backup = await readBackup(path);
  const argument: RestoreRequest = { backup, unreadable: await previewKeys(inventory, flags, { backup }) };
  return converge('apply', inventory, flags, { name: 'restore', argument });
}
