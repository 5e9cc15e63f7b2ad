import { writeTextFile, type TextFile } from '../../modules/files/write.ts';
import type { Change } from '../../modules/module.ts';
import { sh, type Script } from '../../remote/script.ts';
import { RECORD_FOLDER, UNFINISHED } from '../model/paths.ts';
import { formatRecord, type NodeRecord, type Operation } from '../model/record.ts';

export function markBegun(operation: Operation): Script {
  return sh`mkdir -p ${RECORD_FOLDER}; printf %s ${operation} >${UNFINISHED}.next; sync -d ${UNFINISHED}.next
    mv ${UNFINISHED}.next ${UNFINISHED}; sync -d ${RECORD_FOLDER}`;
}

export function storeRecord(file: TextFile, record: NodeRecord): Change[] {
  return withoutDiffs(writeTextFile(file, formatRecord(record), { mode: '0600', parents: true }));
}

export function withoutDiffs(changes: readonly Change[]): Change[] {
  return changes.map((change) => ({ ...change, diff: undefined }));
}
