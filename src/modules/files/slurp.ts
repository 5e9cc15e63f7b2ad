import { fields, Type } from '../../schema/types.ts';
import { defineModule, TaskFailure } from '../module.ts';
import { hostPath } from '../schemas.ts';
import { encodeText } from './encoding.ts';
import { readTextFile } from './write.ts';

export const slurp = defineModule({
  name: 'slurp',
  summary: "Reads a file of the host into the result's `content`, in base64.",
  params: fields({ src: hostPath('The file to read, of at most 32 MiB.') }),
  result: fields({
    content: Type.String({ description: "The file's bytes, in base64." }),
    encoding: Type.Enum(['base64']),
    source: Type.String({ description: 'The absolute path.' }),
  }),
  aliases: { path: 'src' },
  reports: true,
  probe: ({ src }, host) => readTextFile(host, src),
  diff(_, { path, text }) {
    if (text === undefined) throw new TaskFailure(`${path} does not exist`, { result: { source: path } });
    return { result: { content: encodeText(text).toString('base64'), encoding: 'base64' as const, source: path } };
  },
});
