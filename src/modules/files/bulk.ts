import { readFileSync } from 'node:fs';
import { posix } from 'node:path';
import { groupsOf } from '../../groups-of.ts';
import { lines, sh, type Script } from '../../remote/script.ts';
import type { Change } from '../module.ts';
import { finalAttributes, type Attributes } from './attributes.ts';
import { commitFiles, type Batch } from './commit.ts';
import { inGroups } from './in-groups.ts';
import { locally, type FileSource } from './sources.ts';
import { pipelined, withScratchFolders } from './transfer.ts';
import type { FileTarget } from './write.ts';

/** The host writes one batch while the next is made. */
const BATCH_BYTES = 1024 * 1024;
/** Escaping takes at most four bytes for one, so a file of this size always fits in a request. */
export const BULK_FILE_BYTES = BATCH_BYTES / 4 - 8192;

export interface BulkFile {
  source: FileSource;
  target: FileTarget;
  attributes: Attributes;
}

/** Writes many small files below `root` in a few requests. Each is renamed into place once all have arrived. */
export function writeInBulk(root: string, files: readonly BulkFile[]): Change[] {
  const [first] = files;
  if (!first) return [];
  const byFolder = groupsOf(files, ({ target }) => posix.dirname(target.path));
  // Staged inside its own folder, a file is on the right file system and gets that folder's default ACL and group.
  const apply: Change['apply'] = async (host) => {
    await withScratchFolders(host, { folders: [...byFolder.keys()], purpose: root }, async (scratchIn) => {
      await pipelined(requests(writes(byFolder, scratchIn)), (script) => host.run(script));
      const batches = [...byFolder].map(([folder, inside]): Batch => ({
        stage: scratchIn(folder),
        folder: `${folder}/`,
        files: inside.map(({ target: { path, status }, attributes }) => ({
          name: posix.basename(path),
          old: status,
          attributes: finalAttributes(status, attributes),
        })),
      }));
      await host.run(commitFiles(batches));
    });
    return undefined;
  };
  const alters = files.map(({ target }) => target.path);
  return [{ summary: `write ${files.length} files below ${root}, such as ${first.target.path}`, alters, apply }];
}

function* requests(commands: Iterable<Script>): Generator<Script> {
  let batch: Script[] = [];
  let size = 0;
  for (const command of commands) {
    if (size + command.text.length > BATCH_BYTES) {
      yield lines(batch);
      [batch, size] = [[], 0];
    }
    batch.push(command);
    size += command.text.length;
  }
  yield lines(batch);
}

/** A file of the host keeps its name, so one `cp` serves a folder. */
function* writes(byFolder: ReadonlyMap<string, BulkFile[]>, stageOf: (folder: string) => string): Generator<Script> {
  for (const [folder, inside] of byFolder) {
    const stage = stageOf(folder);
    const onHost = inside.flatMap(({ source }) => (source.on === 'host' ? source.path : []));
    yield inGroups(onHost, (group) => sh`cp -t ${stage} -- ${group}`);
    // An account other than root cannot give attributes to a read-only copy.
    if (onHost.length > 0) yield sh`chmod -R u+w -- ${stage}`;
    for (const { source, target } of inside) {
      if (source.on === 'host') continue;
      const bytes = source.on === 'memory' ? source.bytes : locally(() => readFileSync(source.path));
      yield sh`${printBytes(bytes)} >${posix.join(stage, posix.basename(target.path))}`;
    }
  }
}

/** `printf` is built into the shell, so a file costs no process, and no process list shows its content. */
function printBytes(bytes: Buffer): Script {
  const format = bytes
    .toString('latin1')
    .replace(/^-|[%\\']|[^\n -~]/g, (byte) => `\\${byte.charCodeAt(0).toString(8).padStart(3, '0')}`);
  return sh`printf ${format}`;
}
