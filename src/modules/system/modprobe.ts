import { sh } from '../../remote/script.ts';
import { fields, Type, type Static } from '../../schema/types.ts';
import { readTextFile, writeTextFile, type TextFile } from '../files/write.ts';
import { defineModule, predict, TaskFailure, type Change, type Reader } from '../module.ts';
import { echoed, oneLine, presence } from '../schemas.ts';
import { configFiles } from './config-files.ts';
import { commentOut, splitLines, withEntry } from './text-lines.ts';

const params = fields({
  name: Type.String({ pattern: '^\\w[\\w-]*$', expected: "a kernel module's name", description: 'The module.' }),
  state: presence('Whether it is loaded now.'),
  params: oneLine({
    default: '',
    description: 'Options to load it with, as in "numdummies=2". A module that is already loaded is not reloaded.',
  }),
  persistent: Type.Enum(['disabled', 'present', 'absent'], {
    default: 'disabled',
    description:
      '`present` loads it at each boot, with `params`. `absent` comments out the lines that do so. `disabled` does not change what happens at boot.',
  }),
});

type Wanted = Static<typeof params>;
type Presence = 'loaded' | 'built-in' | undefined;

/** The kernel does not tell dashes from underscores. */
const canonical = (name: string): string => name.replaceAll('-', '_');

/** By canonical name. A built-in module need not show in /proc or /sys, and a kernel may have neither list. */
const modulePresence: Reader<string, Presence> = {
  paths: (name) => [`/sys/module/${name}`, { path: '/lib/modules', input: true }],
  script: (names) => sh`read -r release </proc/sys/kernel/osrelease
  grep -shE ${`(^|/)(${names.join('|').replaceAll('_', '[-_]')})[ .]`} /proc/modules "/lib/modules/$release/modules.builtin"
  true`,
  parse({ stdout }, names) {
    const listed = canonical(stdout.toString());
    return names.map((name) => {
      if (listed.includes(`/${name}.ko`)) return 'built-in';
      return new RegExp(`^${name} `, 'm').test(listed) ? 'loaded' : undefined;
    });
  },
};

const wordsOf = (line: string): string[] => line.match(/(?:[^\s"]|"[^"]*")+/g) ?? [];
const loads = (name: string) => (line: string) => canonical(line.trim()) === canonical(name);
const configures = (name: string) => (line: string) =>
  canonical(wordsOf(line).slice(0, 2).join(' ')) === `options ${canonical(name)}`;

function liveChanges({ name, state, params: options }: Wanted, presence: Presence): Change[] {
  if ((state === 'present') === (presence !== undefined)) return [];
  if (presence === 'built-in') throw new TaskFailure(`${name} is built into the kernel, so it cannot be unloaded`);
  // Loading brings settings and devices that cannot be foreseen, so it predicts nothing.
  if (state === 'present') return [{ summary: `load ${name}`, apply: sh`modprobe -- ${name} ${wordsOf(options)}` }];
  const predicts = [predict(modulePresence, canonical(name), undefined)];
  return [{ summary: `unload ${name}`, predicts, apply: sh`modprobe -r -- ${name}` }];
}

interface BootFiles {
  list: TextFile;
  options: TextFile;
  /** Every file that loads the module or gives it options. */
  mentions: TextFile[];
}

function bootChanges({ name, persistent, params: options }: Wanted, files: BootFiles): Change[] {
  if (persistent === 'absent') {
    const isMention = (line: string): boolean => loads(name)(line) || configures(name)(line);
    return files.mentions.flatMap((file) => writeTextFile(file, commentOut(file.text, isMention)));
  }
  const write = (file: TextFile, isEntry: (line: string) => boolean, entry: string): Change[] =>
    writeTextFile(file, withEntry(file.text, isEntry, entry), { parents: true });
  const isListed = files.mentions.some(({ text }) => splitLines(text).some(loads(name)));
  return [
    ...(isListed ? [] : write(files.list, loads(name), name)),
    ...(options === '' ? [] : write(files.options, configures(name), `options ${name} ${options}`)),
  ];
}

export const modprobe = defineModule({
  name: 'modprobe',
  summary: 'Loads or unloads a kernel module, now and at boot.',
  params,
  result: fields(echoed(params, ['name', 'state', 'params'])),
  async probe({ name, persistent }, host) {
    const readBootFiles = async (): Promise<BootFiles> => {
      const [list, options, all] = await Promise.all([
        readTextFile(host, `/etc/modules-load.d/${name}.conf`),
        readTextFile(host, `/etc/modprobe.d/${name}.conf`),
        host.read(configFiles, ['/etc/modules-load.d/*.conf', '/etc/modprobe.d/*.conf']),
      ]);
      const paths = all
        .filter(({ text }) => splitLines(text).some((line) => loads(name)(line) || configures(name)(line)))
        .map(({ path }) => path);
      const known = (path: string): TextFile | undefined => [list, options].find((file) => file.path === path);
      const mentions = await Promise.all(paths.map(async (path) => known(path) ?? readTextFile(host, path)));
      return { list, options, mentions };
    };
    return Promise.all([host.read(modulePresence, canonical(name)), persistent !== 'disabled' && readBootFiles()]);
  },
  diff: (wanted, [presence, files]) => ({
    changes: [...liveChanges(wanted, presence), ...(files ? bootChanges(wanted, files) : [])],
    result: { name: wanted.name, state: wanted.state, params: wanted.params },
  }),
});
