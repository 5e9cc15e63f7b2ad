import { InputError } from '../../diagnostics/diagnostic.ts';
import { lines, Script, sh, splitWords } from '../../remote/script.ts';
import { piped } from '../../remote/wrappers.ts';
import { fields, Type, type Static, type TObject } from '../../schema/types.ts';
import { decodeText, encodeText } from '../files/encoding.ts';
import { TaskFailure, type HostReader, type HostWriter, type Reader, type Verdict } from '../module.ts';
import { alike, flag, text } from '../schemas.ts';

const MAX_OUTPUT_MIB = 16;
const DEFAULT_TIMEOUT_SECONDS = 3600;
const DETAIL_LINES = 30;

export const commandParams = {
  chdir: text('The folder to run in. The default is the home folder. `~` and `$NAME` are expanded.'),
  creates: text('A path or glob, expanded like `chdir`. If it exists, nothing is run.'),
  removes: text('A path or glob, expanded like `chdir`. Unless it exists, nothing is run.'),
  stdin: text("The command's input."),
  stdin_add_newline: flag(true, 'End the input with a line break.'),
  strip_empty_ends: flag(true, "Drop the line breaks at the output's end."),
};

const CommandResult = fields({
  cmd: Type.Union([Type.String(), Type.Array(Type.String())], { description: 'What was run.' }),
  rc: Type.Integer({ description: 'The exit status.' }),
  ...alike(['stdout', 'stderr'], Type.String({ description: 'The output.' })),
  ...alike(['stdout_lines', 'stderr_lines'], Type.Array(Type.String(), { description: 'The same, line by line.' })),
});
type CommandResult = Static<typeof CommandResult>;

/** The parts that `command`, `shell` and `script` have in common. */
export const COMMAND = { result: CommandResult, freeForm: 'cmd', probe: probeCommand, diff: diffCommand };

export interface UserCommand extends Static<TObject<typeof commandParams>> {
  script: Script;
  shown: string;
  /** For the result. */
  cmd: string | string[];
}

export function wordsOf(cmd: string): string[] {
  const words = splitWords(cmd, 'the command');
  if (words.length === 0) throw new InputError({ message: 'the command is empty' });
  return words;
}

export function assertNoSecretArgument(hasSecret: boolean): void {
  if (!hasSecret) return;
  const hint = 'pass it through stdin or environment';
  throw new InputError({ message: "a secret among a command's arguments would show in the host's process list", hint });
}

/** Runs `use` with `text` in the private file `$file`, which keeps the text out of the process list. */
export function throughFile(text: string, use: Script): Script {
  return sh`file=$(mktemp) || exit
    trap 'rm -f "$file"' EXIT; trap 'exit 143' TERM
    printf %s ${text} >"$file" || exit
    ${use}`;
}

/**
 * As in Ansible, `~`, `~user`, `$NAME` and `${NAME}` are expanded on the host.
 * A variable that is not set stays as text, as does an empty one with `keepsEmpty`.
 */
function expanded(path: string, { keepsEmpty = false } = {}): Script {
  const [tilde] = /^~(?:[a-z_][\w.-]*)?(?=\/|$)/i.exec(path) ?? [];
  const home = tilde === '~' ? sh`"$HOME"` : tilde !== undefined && sh`"$(printf %s ${new Script(tilde)})"`;
  const parts = path.slice(tilde?.length).split(/(\$[a-z_]\w*|\$\{[a-z_]\w*\})/i);
  const word = (part: string, i: number): Script =>
    i % 2 === 0
      ? sh`${part}`
      : sh`"$(printenv ${part.replace(/\W/g, '')} ${keepsEmpty && sh`| grep .`} || printf %s ${part})"`;
  return parts.map(word).reduce((whole, part) => sh`${whole}${part}`, sh`${home}`);
}

/** Whether anything matches a glob. The key is the folder in which a relative glob starts, a NUL, and the glob. */
const globMatches: Reader<string, boolean> = {
  // Only the host knows what a pattern matches, but tasks that have the same one are still serialised.
  paths(key) {
    const [folder = '', glob = ''] = key.split('\0');
    const path = /^[/~$]/.test(glob) || folder === '.' ? glob : `${folder}/${glob}`;
    const isLiteral = /^\/[^*?[$\\]*$/.test(path);
    return isLiteral ? [{ path, part: 'status' }] : [{ path: `/${path}` }, { path: '/', input: true }];
  },
  script: (keys) => sh`IFS=
    matches() {
      cd 2>/dev/null || cd /
      case $2 in /*) ;; *) cd -- "$1" 2>/dev/null || return; esac
      set -- "$2" $2
      [ -e "$1" ] || [ -e "$2" ] || [ -L "$2" ]
    }
    ${lines(keys.map((key) => sh`if matches ${key.split('\0').map((path) => expanded(path))}; then printf 1; else printf 0; fi`))}`,
  parse: ({ stdout }) => [...stdout].map((byte) => String.fromCharCode(byte) === '1'),
};

/** Resolves to whether `creates` and `removes` let the command run. */
async function probeCommand({ chdir, creates, removes }: UserCommand, host: HostReader): Promise<boolean> {
  const exists = async (path: string | undefined): Promise<boolean | undefined> =>
    path === undefined ? undefined : host.read(globMatches, `${chdir ?? '.'}\0${path}`);
  const [created, remaining] = await Promise.all([exists(creates), exists(removes)]);
  return created !== true && remaining !== false;
}

function diffCommand(wanted: UserCommand, isDue: boolean): Verdict<CommandResult> {
  const { shown, cmd, creates, removes } = wanted;
  if (!isDue) return { result: { cmd, rc: 0, stdout: '', stderr: '', stdout_lines: [], stderr_lines: [] } };
  const [firstLine, ...more] = shown.split('\n');
  const summary = `run ${firstLine ?? ''}${more.length > 0 ? ' ...' : ''}`;
  const command = { certain: (creates ?? removes) !== undefined };
  return { changes: [{ summary, command, apply: (host) => executeCommand(wanted, host) }] };
}

export async function executeCommand(wanted: UserCommand, host: HostWriter): Promise<CommandResult> {
  const { script, cmd, chdir, stdin } = wanted;
  const limit = MAX_OUTPUT_MIB * 2 ** 20;
  const whole = lines([
    sh`export LC_ALL=C.UTF-8; cd 2>/dev/null`,
    // With an empty variable, the command would run in the folder above.
    chdir !== undefined && sh`cd -- ${expanded(chdir, { keepsEmpty: true })} || exit`,
    script,
  ]);
  if (/\p{Surrogate}/u.test(whole.text))
    throw new TaskFailure('the command holds bytes that are not UTF-8', { hint: 'pass them through stdin' });
  const exit = await host.attempt(piped(whole, limit), {
    stdin: stdin === undefined ? undefined : encodeText(wanted.stdin_add_newline ? `${stdin}\n` : stdin),
    timeout: DEFAULT_TIMEOUT_SECONDS,
  });
  if (Math.max(exit.stdout.length, exit.stderr.length) > limit) {
    throw new TaskFailure(`the command printed more than ${MAX_OUTPUT_MIB} MiB`, { hint: 'send its output to a file' });
  }
  const [stdout = '', stderr = ''] = [exit.stdout, exit.stderr]
    .map(decodeText)
    .map((text) => (wanted.strip_empty_ends ? text.replace(/(?<![\r\n])[\r\n]+$/, '') : text));
  const result = {
    cmd,
    changed: true,
    rc: exit.status,
    stdout,
    stderr,
    stdout_lines: linesOf(stdout),
    stderr_lines: linesOf(stderr),
  };
  if (exit.status === 0) return result;
  const detail = [...result.stdout_lines, ...result.stderr_lines].slice(-DETAIL_LINES).join('\n') || undefined;
  throw new TaskFailure(`the command exited with ${exit.status}`, { detail, result });
}

function linesOf(text: string): string[] {
  return text === '' ? [] : text.replace(/\r?\n$/, '').split(/\r?\n/);
}
