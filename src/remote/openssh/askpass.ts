import type { Deadline } from '../deadline.ts';
import { UnknownHostKey } from '../host-keys.ts';
import { isPasswordPrompt, loginRefused, passwordQuestion } from '../login.ts';
import type { Questions } from '../questions.ts';
import type { SshSettings } from '../settings.ts';
import { printable } from '../transcript.ts';

/**
 * What ssh runs in place of prompting on the terminal. It talks to kprov over ssh's stderr, so that no answer is in a
 * file, an environment or a command line.
 */
export const ASKPASS_PROGRAM = `#!/bin/sh
[ "$SSH_ASKPASS_PROMPT" != none ] || exit 0
printf 'kprov-askpass %s %s\\0' "\${KPROV_HOP:-0}" "$1" >&2
IFS= read -r answer <&2 && printf '%s\\n' "$answer"
`;

/** A question from that program: the hop that asks, and ssh's prompt. */
export const ASKPASS_REQUEST = /kprov-askpass (\d+) ([^\0]*)\0/;

/** Answers the prompts of one run of ssh, by the rules of the built-in client. */
export class Answers {
  /** What could not be answered, to explain a failed login. */
  readonly problems: string[] = [];
  readonly #passwordSent = new Set<SshSettings>();

  constructor(
    private readonly questions: Questions,
    private readonly deadline: Deadline,
  ) {}

  get sentPassword(): boolean {
    return this.#passwordSent.size > 0;
  }

  /** Rejects with `Unreachable` when the login should go no further. */
  async to(prompt: string, asker: SshSettings): Promise<string> {
    const newKey = /^The authenticity of host '([^' ]+)[^]*?(\S+) key fingerprint is:? (SHA256:[\w+/]+)/.exec(prompt);
    if (newKey) {
      const [, name = '', type = '', hash = ''] = newKey;
      const unknown = new UnknownHostKey(name, `${type} ${hash}`, true);
      if (this.questions.isTrusted(unknown.question ?? '')) return 'yes';
      throw unknown;
    }
    const [, keyFile] = /^Enter passphrase for (?:key )?'(.*)'/.exec(prompt) ?? [];
    if (keyFile !== undefined) {
      const passphrase = asker.target.passphrase ?? (await this.#ask(`Passphrase for ${keyFile}`));
      if (!passphrase) this.problems.push(`${keyFile} needs a passphrase: add it to ssh-agent or set ssh.passphrase`);
      return passphrase ?? '';
    }
    const answer = isPasswordPrompt(prompt) ? await this.#password(asker) : await this.#other(prompt);
    if (answer) return answer;
    throw loginRefused(asker, [...this.problems, `nothing to answer "${printable(prompt)}" with`].join('; '));
  }

  async #password(asker: SshSettings): Promise<string | undefined> {
    if (this.#passwordSent.has(asker)) throw loginRefused(asker, 'tried a password');
    this.#passwordSent.add(asker);
    return asker.target.password ?? this.#ask(passwordQuestion(asker));
  }

  /** A token's PIN serves every host. Anything else may be a code for one use. */
  #other(prompt: string): Promise<string | undefined> {
    const question = printable(prompt).replace(/:$/, '');
    if (question.startsWith('Enter PIN for')) return this.#ask(question);
    return this.deadline.pauseFor(this.questions.oneTimeSecret(question));
  }

  #ask(question: string): Promise<string | undefined> {
    return this.deadline.pauseFor(this.questions.secret(question));
  }
}
