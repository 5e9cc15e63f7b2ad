import { posix } from 'node:path';
import { InputError } from '../../diagnostics/diagnostic.ts';
import { sh } from '../../remote/script.ts';
import { fields, Type, type Static } from '../../schema/types.ts';
import { hostPath } from '../files/params.ts';
import { tidyPath } from '../files/paths.ts';
import { linkTarget } from '../files/readers.ts';
import { readTextFile, writeTextFile, type TextFile } from '../files/write.ts';
import { defineModule, predict, TaskFailure, type Change, type HostReader, type Reader } from '../module.ts';
import { configFiles, type ConfigFile } from './config-files.ts';
import { lastWord, procPath, squeeze, SYSCTL_CONF, SYSCTL_FILES, valueIn, valuesIn } from './sysctl-files.ts';
import { oneLine, splitLines, withEntry } from './text-lines.ts';

/** systemd reads /etc/sysctl.conf only through this link, which Debian 13 and others no longer have. */
const BOOT_LINK = '/etc/sysctl.d/99-sysctl.conf';
/** Takes the link's place in the order of files. Making the link would bring in settings that no task names. */
const OWN_FILE = '/etc/sysctl.d/99-sysctl-kprov.conf';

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
    description: '`absent` removes the key from the file, and does not change the running kernel.',
  }),
  sysctl_file: Type.Optional(
    hostPath(
      `The file that keeps the value across boots. Default: \`${SYSCTL_CONF}\` where boot reads it, else \`${OWN_FILE}\`.`,
    ),
  ),
  reload: Type.Boolean({
    default: true,
    description: 'Also sets this key in the running kernel. Other keys in the file are not reloaded.',
  }),
  sysctl_set: Type.Boolean({
    default: false,
    description: 'Sets the key in the running kernel even with `reload: false`.',
  }),
  ignoreerrors: Type.Boolean({
    default: false,
    description: 'If the kernel does not have the key, writes it to the file instead of failing.',
  }),
});

type Wanted = Static<typeof params> & { value: string };

/** By path. Undefined for a key that the kernel lacks. The shell's own `read` gets only one digit of a number. */
const liveValue: Reader<string, string | undefined> = {
  // One setting can change others of its subsystem, as net.ipv4.ip_forward does in net.ipv4.
  paths: (path) => [path, { path: path.replace(/^(\/proc\/sys\/(?:net\/)?[^/]+).*/, '$1'), input: true }],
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

interface Files {
  /** Those that must hold the value. */
  keep: TextFile[];
  /** The name under which boot reads it. */
  bootPath: string;
}

/** /etc/sysctl.conf and its substitute never disagree: the one that boot does not read is kept up if it has the key. */
async function filesFor({ name, sysctl_file: given }: Wanted, host: HostReader): Promise<Files> {
  if (given !== undefined && tidyPath(given) !== SYSCTL_CONF)
    return { keep: [await readTextFile(host, given)], bootPath: given };
  const [conf, own, link] = await Promise.all([
    readTextFile(host, SYSCTL_CONF),
    readTextFile(host, OWN_FILE),
    host.read(linkTarget, BOOT_LINK),
  ]);
  const isLinked = link !== undefined && posix.resolve(posix.dirname(BOOT_LINK), link) === SYSCTL_CONF;
  const [read, unread] = isLinked ? [conf, own] : [own, conf];
  const keepsBoth = valuesIn(unread.text, name).length > 0 || (given !== undefined && !isLinked);
  return { keep: keepsBoth ? [read, unread] : [read], bootPath: isLinked ? BOOT_LINK : OWN_FILE };
}

/** Says why the value will not be the one in force after a boot or a `sysctl --system`, if so. */
function bootWarning(
  { name, value }: Wanted,
  { keep, bootPath }: Files,
  all: readonly ConfigFile[],
): string | undefined {
  const others = all.filter(({ path }) => !keep.some((file) => file.path === path));
  const rival = lastWord(others, name, bootPath);
  if (!rival || rival.value === squeeze(value)) return undefined;
  return `${rival.path} is read later, and sets ${name} to ${rival.value}`;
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
  probe: (wanted, host) =>
    Promise.all([
      filesFor(wanted, host),
      host.read(liveValue, procPath(wanted.name)),
      host.read(configFiles, SYSCTL_FILES),
    ]),
  diff(wanted, [files, live, bootFiles]) {
    const stored = files.keep.flatMap((file) => fileChanges(wanted, file));
    if (wanted.state === 'absent') return { changes: stored };
    // The kernel goes first, so that a value which it refuses is not kept for the next boot.
    const now = wanted.reload || wanted.sysctl_set ? liveChanges(wanted, live) : [];
    return { changes: [...now, ...stored], message: bootWarning(wanted, files, bootFiles) };
  },
});
