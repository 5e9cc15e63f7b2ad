import { InputError } from '../../diagnostics/diagnostic.ts';
import { sh } from '../../remote/script.ts';
import { fields, Type, type Static } from '../../schema/types.ts';
import { readTextFile, writeTextFile, type TextFile } from '../files/write.ts';
import { defineModule, predict, TaskFailure, type Change, type Reader } from '../module.ts';
import { configFiles, type ConfigFile } from './config-files.ts';
import { lastWord, procPath, squeeze, SYSCTL_CONF, SYSCTL_FILES, valueIn, valuesIn } from './sysctl-files.ts';
import { oneLine, splitLines, withEntry } from './text-lines.ts';

const params = fields({
  name: Type.String({
    pattern: '^(?!.*[./]{2})\\w[\\w./:@+-]*$',
    expected: 'a key such as net.ipv4.ip_forward',
    description: 'The key.',
  }),
  value: Type.Optional(
    oneLine({
      description: 'Its value. True is 1, false 0.',
    }),
  ),
  state: Type.Enum(['present', 'absent'], {
    default: 'present',
    description: '`absent` takes the key out of the file and leaves the running kernel alone.',
  }),
  sysctl_file: Type.String({ default: SYSCTL_CONF, description: 'The file that keeps the value across boots.' }),
  reload: Type.Boolean({ default: true, description: 'Also sets the value in the running kernel.' }),
  sysctl_set: Type.Boolean({ default: false, description: 'Sets the running value even without reload.' }),
  ignoreerrors: Type.Boolean({ default: false, description: 'Accepts a key that the kernel does not have.' }),
});

type Wanted = Static<typeof params> & { value: string };

/** By path. Undefined for a key that the kernel lacks. The shell's own `read` gets only one digit of a number. */
const liveValue: Reader<string, string | undefined> = {
  // One setting can change others, as net.ipv4.ip_forward does.
  paths: (path) => [path, { path: '/proc/sys', input: true }],
  script: (paths) =>
    sh`grep -sHZ '' -- ${paths}; for path in ${paths}; do [ ! -f "$path" ] || printf '%s\0\n' "$path"; done`,
  parse({ stdout }, paths) {
    const rows = splitLines(stdout.toString()).map((row) => row.split('\0'));
    return paths.map((path) => {
      const values = rows.filter(([name]) => name === path).map(([, value]) => value);
      return values.length === 0 ? undefined : squeeze(values.join(' '));
    });
  },
};

function fileChanges({ name, value, state }: Wanted, file: TextFile): Change[] {
  const values = valuesIn(file.text, name);
  if (state === 'absent' ? values.length === 0 : values.at(-1) === squeeze(value)) return [];
  const entry = state === 'present' ? `${name}=${value}` : undefined;
  const text = withEntry(file.text, (line) => valueIn(line, name) !== undefined, entry);
  return writeTextFile(file, text, { parents: true });
}

function liveChanges({ name, value, ignoreerrors }: Wanted, live: string | undefined): Change[] {
  if (live === squeeze(value) || (live === undefined && ignoreerrors)) return [];
  if (live === undefined) {
    throw new TaskFailure(`the kernel has no setting ${name}`, {
      hint: 'check the name, or first load the module that brings it, such as br_netfilter for net.bridge',
    });
  }
  const path = procPath(name);
  return [
    {
      summary: `set ${name} from ${live} to ${value}`,
      predicts: [predict(liveValue, path, squeeze(value))],
      // Unlike the shell's own printf, tee says why the kernel refuses a value.
      apply: sh`printf '%s\n' ${value} | tee -- ${path} >/dev/null`,
    },
  ];
}

/** Says why the value will not be the one in force after a boot or a `sysctl --system`, if so. */
function bootWarning({ name, value, sysctl_file }: Wanted, files: readonly ConfigFile[]): string | undefined {
  const rival = lastWord(files, name, sysctl_file);
  if (rival && rival.value !== squeeze(value)) return `${rival.path} is read later, and sets ${name} to ${rival.value}`;
  const own = files.find(({ path }) => path === SYSCTL_CONF);
  const isLinked = files.some((file) => file !== own && file.text === own?.text);
  if (sysctl_file !== SYSCTL_CONF || !own || isLinked) return undefined;
  return `this host does not read ${SYSCTL_CONF} at boot; set sysctl_file to a file in /etc/sysctl.d`;
}

export const sysctl = defineModule({
  name: 'sysctl',
  summary: 'Sets a kernel parameter, now and in a file for later boots.',
  params,
  aliases: { key: 'name', val: 'value' },
  prepare({ value, ...rest }): Wanted {
    if (value === undefined && rest.state === 'present') throw new InputError({ message: 'sysctl needs a value' });
    const text = (value ?? '').trim();
    return { ...rest, value: text.replace(/^(true|yes|on)$/i, '1').replace(/^(false|no|off)$/i, '0') };
  },
  probe: ({ name, sysctl_file }, host) =>
    Promise.all([
      readTextFile(host, sysctl_file),
      host.read(liveValue, procPath(name)),
      host.read(configFiles, SYSCTL_FILES),
    ]),
  diff(wanted, [file, live, bootFiles]) {
    if (wanted.state === 'absent') return { changes: fileChanges(wanted, file) };
    // The kernel goes first, so that a value which it refuses is not kept for the next boot.
    const now = wanted.reload || wanted.sysctl_set ? liveChanges(wanted, live) : [];
    return { changes: [...now, ...fileChanges(wanted, file)], message: bootWarning(wanted, bootFiles) };
  },
});
