import { sh } from '../../remote/script.ts';
import { fields, Type } from '../../schema/types.ts';
import { fileContent } from '../files/readers.ts';
import { readTextFile, writeTextFile } from '../files/write.ts';
import { defineModule, predict, type Change } from '../module.ts';
import { splitLines } from './text-lines.ts';

const LIVE_NAME = '/proc/sys/kernel/hostname';

export const hostname = defineModule({
  name: 'hostname',
  summary: "Sets the host's name, now and for later boots. It does not change /etc/hosts.",
  params: fields({
    name: Type.String({
      pattern: '^[a-zA-Z0-9][a-zA-Z0-9.-]{0,63}$',
      expected: 'at most 64 letters, digits, dots and dashes',
      description: 'The name.',
    }),
  }),
  result: fields({ name: Type.String({ description: 'As given.' }) }),
  unsupported: { use: 'leave it out: the name is kept in /etc/hostname' },
  probe: (_, host) => Promise.all([host.read(fileContent, LIVE_NAME), readTextFile(host, '/etc/hostname')]),
  diff({ name }, [content, file]) {
    const live = content?.toString().trim() ?? '';
    const stored = splitLines(file.text).find((line) => /^\s*[^#\s]/.test(line));
    const rename: Change = {
      summary: `rename the host from ${live} to ${name}`,
      predicts: [predict(fileContent, LIVE_NAME, Buffer.from(`${name}\n`))],
      apply: sh`if command -v hostname >/dev/null; then hostname ${name}; else hostnamectl set-hostname ${name}; fi`,
    };
    return {
      changes: [
        ...(stored?.trim() === name ? [] : writeTextFile(file, `${name}\n`)),
        ...(live === name ? [] : [rename]),
      ],
      result: { name },
    };
  },
});
