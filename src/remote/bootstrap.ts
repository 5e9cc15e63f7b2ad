import type { Connection } from './connection.ts';
import { launch, type Launch, type Sudo } from './launch.ts';
import type { Link } from './link.ts';
import type { Script } from './script.ts';

type Refusal = Extract<Launch, { kind: 'refused' }>;

/** Asks the person at the terminal; undefined when there is none. */
type AskPassword = (user: string) => Promise<string | undefined>;

// As sudo and sudo-rs word them.
const NEEDS_PASSWORD = /a password is required|interactive authentication is required/i;
const NEEDS_TERMINAL = /must have a tty/;

/**
 * Starts `program` as root if that can be done, and else as the account that logged in.
 * The usual case takes one session and one run of sudo; each refusal costs another session.
 */
export async function bootstrap(
  connection: Connection,
  program: Script,
  password: string | undefined,
  askPassword: AskPassword,
): Promise<Link> {
  let sudo: Sudo | undefined = { password };
  let reason: string | undefined;
  for (;;) {
    const result = await launch(connection, program, sudo);
    if (result.kind === 'refused') {
      reason = explain(result);
      sudo = await nextAttempt(sudo ?? {}, result, askPassword);
      continue;
    }
    const { stream, user, serverAddress, root } = result;
    const notRoot = root ? undefined : (reason ?? 'sudo does not run commands as root; check runas_default in sudoers');
    const close = (): void => {
      stream.destroy();
      connection.close();
    };
    return { stream, user, serverAddress, notRoot, close };
  }
}

async function nextAttempt(tried: Sudo, { user, output }: Refusal, ask: AskPassword): Promise<Sudo | undefined> {
  if (!tried.terminal && NEEDS_TERMINAL.test(output.text)) return { ...tried, terminal: true };
  if (tried.password !== undefined || !NEEDS_PASSWORD.test(output.text)) return undefined;
  const password = await ask(user);
  return password ? { ...tried, password } : undefined;
}

function explain({ user, output, wrongPassword }: Refusal): string {
  if (wrongPassword) return `sudo rejected the password of ${user}; correct ssh.sudo_password`;
  if (NEEDS_PASSWORD.test(output.text)) {
    return `sudo wants a password from ${user}; set ssh.sudo_password, or give ${user} NOPASSWD in sudoers`;
  }
  if (/\bsudo: (command )?not found/.test(output.text)) return 'sudo is not installed; install it, or log in as root';
  if (/\bscript: (command )?not found/.test(output.text)) {
    return `sudo requires a terminal; install util-linux's script, or add "Defaults:${user} !requiretty" to sudoers`;
  }
  return `${output.explain(`sudo refused ${user}`)}; allow "${user} ALL=(ALL) ALL" in sudoers, or log in as root`;
}
