import { readFileSync } from 'node:fs';
import { posix } from 'node:path';
import { groupsOf } from '../../groups-of.ts';
import { lines, sh, type Script } from '../../remote/script.ts';
import type { Change } from '../module.ts';
import { finalAttributes, type Attributes } from './attributes.ts';
import { locally, type Source } from './sources.ts';
import { pipelined, withScratchFolder } from './transfer.ts';
import { inGroups, moveIntoPlace, setManyAttributes } from './tree.ts';
import type { Target } from './write.ts';

/** The host writes one batch while the next is made. */
const BATCH_BYTES = 1024 * 1024;
/** Escaping takes at most four bytes for one, so a file of this size always fits in a request. */
export const BULK_FILE_BYTES = BATCH_BYTES / 4 - 8192;

export interface BulkFile {
  source: Source;
  target: Target;
  attributes: Attributes;
}

/** Writes many small files below `root` in a few requests. Each is renamed into place once all have arrived. */
export function writeInBulk(root: string, files: readonly BulkFile[]): Change[] {
  const [first] = files;
  if (!first) return [];
  const apply: Change['apply'] = (host) =>
    withScratchFolder(host, { locate: sh`folder=${root}/`, purpose: root }, async (scratch) => {
      const staged = files.map((file) => {
        const name = posix.relative(root, file.target.path);
        return {
          ...file,
          name,
          path: posix.join(scratch, name),
          unmet: finalAttributes(file.target.status, file.attributes),
        };
      });
      const folders = [...new Set(staged.map(({ path }) => posix.dirname(path)))];
      await host.run(inGroups(folders, (group) => sh`mkdir -p -- ${group}`));
      await pipelined(batches(writes(staged)), (script) => host.run(script));
      const names = staged.map(({ name }) => name);
      await host.run(lines([setManyAttributes(staged, false), moveIntoPlace(names, scratch, root)]));
      return undefined;
    });
  const alters = files.map(({ target }) => target.path);
  return [{ summary: `write ${files.length} files below ${root}, such as ${first.target.path}`, alters, apply }];
}

function* batches(commands: Iterable<Script>): Generator<Script> {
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
function* writes(files: readonly { source: Source; path: string }[]): Generator<Script> {
  for (const [folder, inside] of groupsOf(files, ({ path }) => posix.dirname(path))) {
    const onHost = inside.flatMap(({ source }) => (source.on === 'host' ? source.path : []));
    yield inGroups(onHost, (group) => sh`cp -t ${folder} -- ${group}`);
    for (const { source, path } of inside) {
      if (source.on === 'host') continue;
      yield sh`${printBytes(source.on === 'memory' ? source.bytes : locally(() => readFileSync(source.path)))} >${path}`;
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
