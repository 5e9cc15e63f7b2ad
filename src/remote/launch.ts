import type { Duplex } from 'node:stream';
import { quote as quoteForAnyShell } from 'shlex';
import { asDuplex, type Connection } from './connection.ts';
import { Deadline } from './deadline.ts';
import { Unreachable } from './link.ts';
import type { Script } from './script.ts';
import { Transcript } from './transcript.ts';

/** One way of getting to a root shell. */
export interface Sudo {
  /** Sent only if sudo prompts for it, and only once. */
  password?: string | undefined;
  /** Gives sudo a controlling terminal, for `requiretty`. The program's stdin and stdout stay pipes. */
  terminal?: boolean;
}

interface Login {
  user: string;
  serverAddress: string | undefined;
}

export type Launch =
  | (Login & { kind: 'started'; root: boolean; stream: Duplex })
  | (Login & { kind: 'refused'; wrongPassword: boolean; output: Transcript });

const DEADLINE_SECONDS = 30;

// Each marker holds something that the shell expands, so a message that quotes the command is not taken for it.
const GREETER = 'echo kprov-login $$ $USER $SSH_CONNECTION';
const GREETING = /kprov-login \d+ ?(\S*)(?: \S+ \S+ (\S+))?.*\n/;
const READY = /kprov-ready (\d)\n/;
/** Sets what sudo says apart from the noise of startup files. */
const SUDO_MARKER = 'echo kprov-sudo $$ >&2';
const SUDO_BEGINS = /kprov-sudo \d+\n/;
const PROMPT = 'kprov-password-prompt';
/** sudo-rs wraps the prompt in words of its own. */
const PROMPTED = new RegExp(`${PROMPT}(\\] \\w+:)?`);

/** Takes the program from stdin, which keeps it out of process lists and sudo's log. */
function loader(bytes: number): string {
  const take = `PATH=/usr/bin:/bin:$PATH dd bs=${bytes} count=1 iflag=fullblock status=none`;
  return `test -O /etc/passwd; echo kprov-ready $?; eval "$(${take})"`;
}

/** The command has no newline, backslash or `!`, so fish and tcsh read it as the Bourne shells do. */
function command(load: string, sudo: Sudo | undefined): string {
  const shell = (script: string): string => `/bin/sh -c ${quoteForAnyShell(script)}`;
  if (!sudo) return `exec ${shell(`${GREETER}; ${load}`)}`;
  const plain = `exec sudo -H ${sudo.password === undefined ? '-n' : `-S -p ${PROMPT}`} /bin/sh -c "$KPROV_LOADER"`;
  const inTerminal = `SHELL=/bin/sh exec script -qec '${plain} <&3 >&4 2>&5' /dev/null 3<&0 4>&1 5>&2 </dev/null >&2`;
  const escalate = `${SUDO_MARKER}; export LC_ALL=C KPROV_LOADER="$0"; ${sudo.terminal ? inTerminal : plain}`;
  return `exec ${shell(`${GREETER}; if test -O /etc/passwd; then eval "$0"; else ${escalate}; fi`)} ${quoteForAnyShell(load)}`;
}

/** Makes one attempt to run `program` under `/bin/sh`: through sudo, unless that is undefined or the account is root. */
export async function launch(connection: Connection, program: Script, sudo: Sudo | undefined): Promise<Launch> {
  // In braces, a program that is cut short does not run.
  const text = Buffer.from(`{ ${program.text}\n}`);
  const session = await connection.run(command(loader(text.length), sudo));
  const [stdout, stderr] = [new Transcript(), new Transcript()];
  let login: Login | undefined;
  let prompts = 0;

  const onStderr = (chunk: Buffer): void => {
    stderr.add(chunk);
    stderr.skipPast(SUDO_BEGINS);
    if (sudo?.password === undefined || !stderr.skipPast(PROMPTED)) return;
    if (++prompts === 1) session.stdin.write(`${sudo.password}\n`);
    else session.stdin.end();
  };
  const notStarted = (what: string): Unreachable => {
    if (login) return new Unreachable(stderr.explain(`sudo ${what}`), 'log in and run `sudo true` to see why');
    stdout.add(`\n${stderr.text}`);
    return new Unreachable(
      stdout.explain(`logged in, but the shell ${what}`),
      'the account must be able to run commands: check ssh.user, its shell and startup files, and any forced command',
    );
  };

  const deadline = new Deadline();
  return new Promise<Launch>((resolve, reject) => {
    const onStdout = (chunk: Buffer): void => {
      stdout.add(chunk);
      const greeting = login ? undefined : stdout.skipPast(GREETING);
      if (greeting) login = { user: greeting[1] ?? '', serverAddress: greeting[2] };
      const ready = login && stdout.skipPast(READY);
      if (!login || !ready) return;
      session.stdout.off('data', onStdout);
      session.stderr.off('data', onStderr);
      session.stdin.write(text);
      resolve({ kind: 'started', ...login, root: ready[1] === '0', stream: asDuplex(session) });
    };
    session.stdout.on('data', onStdout).resume();
    session.stderr.on('data', onStderr).resume();
    deadline.set(DEADLINE_SECONDS, () => reject(notStarted(`did not start within ${DEADLINE_SECONDS} s`)));
    void session.ended.then((lost) => {
      if (lost) reject(new Unreachable(`the connection was lost after the login: ${lost.message}`));
      else if (login && sudo) resolve({ kind: 'refused', ...login, wrongPassword: prompts > 1, output: stderr });
      else reject(notStarted('ended without running the command'));
    });
  }).finally(() => deadline.clear());
}
