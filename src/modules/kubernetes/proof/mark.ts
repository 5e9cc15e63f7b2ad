import { RECORD_FOLDER } from '../../../kubernetes/record.ts';
import { fields, Type } from '../../../schema/types.ts';
import { readTextFile, removeFile, writeTextFile } from '../../files/write.ts';
import { defineModule } from '../../module.ts';

/** Exists from a change to the node or its network until a proof has passed. The name carries the format's version. */
export const UNPROVEN = `${RECORD_FOLDER}/unproven-v1`;

export const proofMark = defineModule({
  name: 'kubernetes_proof_mark',
  summary: 'Tells or sets whether the node is owed a proof of the network.',
  params: fields({ owed: Type.Optional(Type.Boolean({ description: 'Unset, the mark is only read.' })) }),
  keepsSecrets: true,
  probe: (_, host) => readTextFile(host, UNPROVEN),
  diff({ owed }, file) {
    // Only the proof removes the mark.
    if (owed === undefined) return { result: { owed: file.text !== undefined }, certain: file.text !== undefined };
    return { changes: owed ? writeTextFile(file, '', { parents: true }) : removeFile(file) };
  },
});
