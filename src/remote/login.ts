// What both SSH clients agree on about logging in.
import { Unreachable } from './link.ts';
import type { SshSettings } from './settings.ts';

/** From the key exchange to the login, which may wait for PAM, DNS or an agent's confirmation. */
export const LOGIN_SECONDS = 30;
export const KEEPALIVE_SECONDS = 5;

/** Hosts share the answer, as they share an inventory. A jump host gets a question of its own. */
export function passwordQuestion({ user, host, isJump }: SshSettings): string {
  return `SSH password for ${isJump ? `${user}@${host}` : user}`;
}

export function isPasswordPrompt(prompt: string): boolean {
  return /password/i.test(prompt) && !/\b(new|current|old|one-time) (\w+ )?password/i.test(prompt);
}

export function loginRefused({ endpoint, user, isJump }: SshSettings, details: string): Unreachable {
  const hint = isJump ? 'name its user in ssh.jump, as user@host' : 'check ssh.user, and ssh.key or ssh.password';
  return new Unreachable(`${endpoint} refused the login as ${user}: ${details}`, hint);
}

export function loginStalled({ endpoint, user }: SshSettings, seconds: number): Unreachable {
  return new Unreachable(
    `the login as ${user} at ${endpoint} did not finish within ${seconds} s`,
    "an agent may be waiting for confirmation, or the host's sshd for PAM or DNS",
  );
}

/** The built-in client cannot make this login, and OpenSSH may. No password was sent to the host, and no host key refused. */
export class NeedsOpenSsh extends Unreachable {
  constructor(
    readonly settings: SshSettings,
    what: string,
    /** Whether the host has refused all that the built-in client could offer. */
    readonly afterRefusal = false,
  ) {
    super(
      `${settings.endpoint}: the built-in SSH client does not support ${what}`,
      "install OpenSSH's client, and leave ssh.client unset",
    );
  }
}
