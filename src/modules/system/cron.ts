import { InputError } from '../../diagnostics/diagnostic.ts';
import { lines as scriptOf, sh } from '../../remote/script.ts';
import { fields, Type, type Static } from '../../schema/types.ts';
import { syncExisting } from '../files/durable.ts';
import { decodeText, encodeText } from '../files/encoding.ts';
import { readTextFile, removeFile, writeTextFile, type TextFile } from '../files/write.ts';
import { defineModule, predict, TaskFailure, type Change, type Reader } from '../module.ts';
import { alike, flag, oneLine, presence, text } from '../schemas.ts';
import { accountName } from './accounts.ts';
import { joinLines, splitLines } from './text-lines.ts';

/** Ansible's, so that the jobs it made are found and not doubled. */
const MARKER = '#Ansible: ';
/** What Ansible wrote for a job without a name. */
const NO_NAME = `${MARKER}None`;
/** Where Debian's cron and cronie keep the tables. */
const SPOOLS = ['/var/spool/cron/crontabs', '/var/spool/cron'];

const time = (description: string): Type.TString =>
  Type.String({ default: '*', pattern: '^[\\w*,/~-]+$', expected: 'a cron field such as 5, 1-5 or */10', description });

const params = fields({
  name: oneLine({ description: 'Identifies the job in a comment above it. With env, the name of the variable.' }),
  job: text(
    'The command. Cron turns `%` into a newline, so write `\\%` for a percent sign. With `env`, the value of the variable.',
  ),
  state: presence('Whether the job is listed.'),
  user: Type.Optional(accountName("Whose job it is. Default: the task's user.")),
  minute: time('0 to 59.'),
  hour: time('0 to 23.'),
  day: time('Of the month, 1 to 31.'),
  month: time('1 to 12.'),
  weekday: time('0 to 6, where 0 is Sunday.'),
  special_time: Type.Optional(
    Type.Enum(['reboot', 'hourly', 'daily', 'weekly', 'monthly', 'yearly', 'annually'], {
      description: 'Takes the place of the five time fields.',
    }),
  ),
  disabled: flag(false, 'Keeps the job, commented out.'),
  env: flag(false, 'Manages a variable instead of a job. A new variable goes at the top of the table.'),
  cron_file: Type.Optional(
    Type.String({
      pattern: '^(/.*/)?[\\w-]+$',
      expected: 'a name of letters, digits and dashes, since cron ignores any other',
      description: "A file in /etc/cron.d, or an absolute path, to use instead of the user's table.",
    }),
  ),
});

type Wanted = Static<typeof params>;

const ofUser = (user: string | null): string[] => (user === null ? [] : ['-u', user]);

/** By user, or null for the task's own. Empty for a user who has no table. */
const crontab: Reader<string | null, string> = {
  paths: () => ['/var/spool/cron'],
  script: (users) => sh`${users.map((user) => sh`crontab ${ofUser(user)} -l 2>&1; printf '\0%s\0' $?;`)}`,
  parse({ stdout }, users) {
    const parts = decodeText(stdout).split('\0');
    return users.map((_, i) => {
      const [text = '', status] = parts.slice(2 * i);
      if (status === '0') return text;
      if (status === '127') return new TaskFailure('cron is not installed', { hint: 'install cron or cronie first' });
      return text.startsWith('no crontab for') ? '' : new TaskFailure(text.trim());
    });
  },
};

function scheduleOf({ special_time, minute, hour, day, month, weekday }: Wanted): string {
  return special_time === undefined ? [minute, hour, day, month, weekday].join(' ') : `@${special_time}`;
}

function withVariable(lines: readonly string[], { name, job = '', state }: Wanted): readonly string[] {
  const [entry, setsIt] = [`${name}="${job}"`, (line: string): boolean => line.startsWith(`${name}=`)];
  if (state === 'absent') return lines.filter((line) => !setsIt(line));
  const first = lines.find(setsIt);
  if (first === undefined) return [entry, ...lines];
  // A variable may be set again for the jobs further down. As in Ansible, those lines change only with the first.
  return first === entry ? lines : lines.map((line) => (setsIt(line) ? entry : line));
}

/** The job takes the place of the first that has its name, or else of the same line without a name. It is listed once. */
function withJob(lines: readonly string[], wanted: Wanted): readonly string[] {
  const { name, job = '', user = '', cron_file, disabled, state } = wanted;
  const marker = MARKER + name;
  const line = `${disabled ? '#' : ''}${scheduleOf(wanted)} ${cron_file === undefined ? job : `${user} ${job}`}`;
  // Someone may have deleted a job and left its marker.
  const isNamed = (i: number): boolean =>
    lines[i] === marker || (lines[i - 1] === marker && !lines[i]?.startsWith(MARKER));
  const others = lines.filter((_, i) => !isNamed(i));
  if (state === 'absent') return others;
  if (others.length < lines.length) return others.toSpliced(lines.indexOf(marker), 0, marker, line);
  const unnamed = lines.findIndex(
    (other, i) => other === line && (!lines[i - 1]?.startsWith(MARKER) || lines[i - 1] === NO_NAME),
  );
  if (unnamed < 0) return [...lines, marker, line];
  return lines[unnamed - 1] === NO_NAME ? lines.with(unnamed - 1, marker) : lines.toSpliced(unnamed, 0, marker);
}

export function editTable(text: string, wanted: Wanted): string {
  const lines = splitLines(text);
  const edited = (wanted.env ? withVariable : withJob)(lines, wanted);
  return wanted.state === 'absent' && edited.length === lines.length ? text : joinLines(edited);
}

function tableChanges(wanted: Wanted, before: string): Change[] {
  const { name, user = null, env, state } = wanted;
  const after = editTable(before, wanted);
  if (after === before) return [];
  const what = `the cron ${env ? 'variable' : 'job'} "${name}"${user === null ? '' : ` of ${user}`}`;
  return [
    {
      summary: state === 'absent' ? `remove ${what}` : `set ${what}${env ? '' : ` to run at ${scheduleOf(wanted)}`}`,
      diff: { before, after, private: true },
      predicts: [predict(crontab, user, after)],
      async apply(host) {
        const tables = SPOOLS.flatMap((spool) => [spool, sh`${spool}/${user ?? sh`"$(id -un)"`}`]);
        await host.run(scriptOf([sh`crontab ${ofUser(user)} -`, syncExisting(tables)]), { stdin: encodeText(after) });
        return undefined;
      },
    },
  ];
}

function fileChanges(wanted: Wanted, file: TextFile): Change[] {
  const after = editTable(file.text ?? '', wanted);
  if (after === (file.text ?? '')) return [];
  return after.trim() === '' ? removeFile(file) : writeTextFile(file, after);
}

function mistakeIn(wanted: Wanted): string | undefined {
  const { name, job, state, env, user, cron_file, special_time } = wanted;
  if (env && !/^\w+$/.test(name)) return `"${name}" cannot be the name of a variable`;
  if (state === 'absent') return undefined;
  if (job === undefined) return 'cron needs a job';
  if (/[\r\n]/.test(job)) return 'a cron job must be on one line';
  if (cron_file !== undefined && user === undefined && !env) return 'a job in a cron_file needs a user';
  const hasTimes = scheduleOf({ ...wanted, special_time: undefined }) !== '* * * * *';
  return special_time !== undefined && hasTimes ? 'special_time cannot go with the time fields' : undefined;
}

export const cron = defineModule({
  name: 'cron',
  summary: "Keeps a job or a variable in a user's crontab or in a file in /etc/cron.d.",
  params,
  result: fields(
    alike(['jobs', 'envs'], Type.Array(Type.String(), { description: "The names of the table's jobs and variables." })),
  ),
  aliases: { value: 'job', dom: 'day', dow: 'weekday' },
  unsupported: {
    backup: 'leave it out; plan shows what would change',
    insertafter: 'leave it out: a new variable goes at the top',
    insertbefore: 'leave it out: a new variable goes at the top',
  },
  prepare(given): Wanted {
    const wanted = { ...given, job: given.job?.replace(/^[\r\n]+|[\r\n]+$/g, '') };
    const message = mistakeIn(wanted);
    if (message !== undefined) throw new InputError({ message });
    return wanted;
  },
  probe: ({ user = null, cron_file: file }, host): Promise<string | TextFile> =>
    file === undefined
      ? host.read(crontab, user)
      : readTextFile(host, file.startsWith('/') ? file : `/etc/cron.d/${file}`),
  diff(wanted, table) {
    const lines = splitLines(editTable(typeof table === 'string' ? table : (table.text ?? ''), wanted));
    return {
      changes: typeof table === 'string' ? tableChanges(wanted, table) : fileChanges(wanted, table),
      result: {
        jobs: lines.filter((line) => line.startsWith(MARKER)).map((line) => line.slice(MARKER.length)),
        envs: lines.flatMap((line) => /^\w+(?==)/.exec(line) ?? []),
      },
    };
  },
});
