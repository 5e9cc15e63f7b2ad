import ssh2, { type AnyAuthMethod, type ParsedKey, type Prompt, type SignCallback } from 'ssh2';
import type { SigningRequestOptions } from 'ssh2';
import { unlessThrown } from '../../unless-thrown.ts';
import type { Deadline } from '../deadline.ts';
import type { Unreachable } from '../link.ts';
import { isPasswordPrompt, loginRefused, passwordQuestion } from '../login.ts';
import type { Questions } from '../questions.ts';
import type { SshSettings } from '../settings.ts';
import { printable } from '../transcript.ts';
import type { Keyring } from './keyring.ts';
import type { Limits } from './limits.ts';

type Signer = (data: Buffer, options: SigningRequestOptions, done: SignCallback) => void;

interface Attempt {
  method: 'publickey' | 'password' | 'keyboard-interactive';
  /** Undefined when there turns out to be nothing to send. */
  prepare: () => Promise<AnyAuthMethod | undefined> | AnyAuthMethod | undefined;
}

/**
 * Chooses what to offer next during one login. sshd hangs up after six failures, so the inventory's key and password
 * come early. The rest is in ssh's order: identity files that the agent holds, its other keys, the other files, and last
 * whatever needs a question.
 */
export class Authentication {
  readonly #steps: Attempt[];
  readonly #offeredKeys: ParsedKey[] = [];
  readonly #tried: string[] = [];
  readonly #problems: string[] = [];
  #accepted: string[] = [];
  /** ssh2 keeps to itself what the server answers to a key from an agent. */
  #acceptedIsCurrent = false;
  #passwordSent = false;
  #needsSecondFactor = false;
  #refusal: Unreachable | undefined;
  #skipsAgent = false;

  constructor(
    private readonly settings: SshSettings,
    private readonly keyring: Keyring,
    private readonly limits: Limits,
    private readonly questions: Questions,
    private readonly deadline: Deadline,
  ) {
    const { keys, defaultKeys, methods, options, target } = settings;
    const file = (path: string): Attempt => ({ method: 'publickey', prepare: () => this.#keyFile(path) });
    const password: Attempt = { method: 'password', prepare: () => this.#password() };
    const dialogue: Attempt = { method: 'keyboard-interactive', prepare: () => this.#dialogue() };
    const named = keys.filter((path) => path !== target.key).map(file);
    const [matching, others] = [this.#agentStep('matching'), this.#agentStep('others')];
    const rank = ({ method }: Attempt): number => (options.preferredauthentications ? methods.indexOf(method) : 0);
    this.#steps = [
      ...(target.key === undefined ? [] : [file(target.key)]),
      ...(target.password === undefined
        ? [matching, others, ...named]
        : [matching, ...named, password, dialogue, others]),
      ...defaultKeys.map(file),
      password,
      dialogue,
    ]
      .filter(({ method }) => methods.includes(method))
      .sort((a, b) => rank(a) - rank(b));
  }

  /** Takes the arguments of ssh2's `authHandler`. Rejects when nothing is left. */
  async next(accepted: string[] | null, partialSuccess: boolean | null): Promise<AnyAuthMethod> {
    this.#accepted = accepted ?? [];
    this.#needsSecondFactor ||= partialSuccess === true;
    const username = this.settings.user;
    for (;;) {
      const index = this.#steps.findIndex(({ method }) => !accepted || accepted.includes(method));
      const step = this.#steps[index];
      // A key is worth offering unasked. Before anything else, "none" finds out what the server takes.
      if (step?.method !== 'publickey' && !this.#acceptedIsCurrent) {
        this.#acceptedIsCurrent = true;
        return { type: 'none', username };
      }
      if (!step) throw this.refusal();
      // ssh tries all else before it asks for a password.
      if (step.method !== 'publickey' && this.settings.target.password === undefined) await this.#checkLimits();
      this.#steps.splice(index, 1);
      const attempt = await step.prepare();
      if (!attempt) continue;
      this.#acceptedIsCurrent = attempt.type !== 'agent';
      return attempt;
    }
  }

  refusal(cause?: string): Unreachable {
    const details = [
      cause,
      this.#tried.length > 0 ? `tried ${this.#tried.join(', ')}` : 'there was nothing to offer',
      ...this.#problems,
      this.#accepted.length > 0 && `it accepts ${this.#accepted.join(', ')}`,
    ];
    return (this.#refusal = loginRefused(this.settings, details.filter(Boolean).join('; ')));
  }

  /** Returns if another connection is worth making, since the agent's keys used up the tries that files still need. */
  async recoverFrom(error: unknown): Promise<void> {
    if (!this.#refusal || error !== this.#refusal) throw error;
    const hasFilesLeft = this.#identityFiles.some((path) => {
      const key = this.#publicKey(path);
      return key ? !this.#wasOffered(key) : this.keyring.file(path).kind === 'locked';
    });
    if (this.#skipsAgent || !hasFilesLeft || !/too many authentication failures/i.test(this.#refusal.message)) {
      await this.#checkLimits();
      throw this.#refusal;
    }
    this.#problems.push('sshd hung up once, for too many authentication failures');
    this.#skipsAgent = true;
    this.#acceptedIsCurrent = false;
  }

  /** Once a password has been sent, OpenSSH would send it again. */
  async #checkLimits(): Promise<void> {
    if (!this.#passwordSent) await this.limits.checkAfterRefusal(this.settings, this.#accepted);
  }

  get #identityFiles(): string[] {
    return [...this.settings.keys, ...this.settings.defaultKeys];
  }

  #publicKey(path: string): ParsedKey | undefined {
    const file = this.keyring.file(path);
    if (file.kind === 'ready') return file.key;
    return 'publicKey' in file ? file.publicKey : undefined;
  }

  async #keyFile(path: string): Promise<AnyAuthMethod | undefined> {
    const file = this.keyring.file(path);
    if (file.kind === 'ready') return this.#offer(path, file.key);
    if ('problem' in file) this.#problems.push(`${path} ${file.problem}`);
    if (file.kind === 'missing' && this.settings.keys.includes(path)) this.#problems.push(`${path} does not exist`);
    if ('problem' in file || file.kind === 'missing') return undefined;

    const { publicKey } = file;
    if (publicKey && (await this.#agentKeys()).some((key) => isSame(key, publicKey))) {
      return this.#offer(path, publicKey, this.#agentSigner(publicKey));
    }
    if (file.kind === 'public') {
      this.#problems.push(`${path} is a public key, and no agent holds its private half`);
      return undefined;
    }
    const unlock = async (): Promise<ParsedKey | Error> => {
      const key = await this.deadline.pauseFor(this.keyring.unlock(path, file.text, this.settings.target.passphrase));
      if (key instanceof Error) this.#problems.push(`${path} ${key.message}`);
      return key;
    };
    if (!publicKey) return unlock().then((key) => (key instanceof Error ? undefined : this.#offer(path, key)));
    // The passphrase is asked for only when the server has said that it would take the key.
    return this.#offer(path, publicKey, (data, { hash }, done) => {
      unlock().then((key) => (key instanceof Error ? done(key) : done(null, key.sign(data, hash))), done);
    });
  }

  /** Offers the agent's next key among those that match an identity file, or the others. It stays in line for more. */
  #agentStep(which: 'matching' | 'others'): Attempt {
    const prepare = async (): Promise<AnyAuthMethod | undefined> => {
      if (which === 'others' && (this.settings.identitiesOnly || this.#skipsAgent)) return undefined;
      for (const key of await this.#agentKeys()) {
        if (this.#wasOffered(key)) continue;
        const path = this.#identityFiles.find((file) =>
          this.#publicKey(file)?.getPublicSSH().equals(key.getPublicSSH()),
        );
        if (which === 'matching' && path === undefined) continue;
        this.#steps.unshift({ method: 'publickey', prepare });
        if (path !== undefined) return this.#keyFile(path);
        return this.#offer(`the agent's key ${printable(key.comment) || key.type}`, key, this.#agentSigner(key));
      }
      return undefined;
    };
    return { method: 'publickey', prepare };
  }

  async #agentKeys(): Promise<ParsedKey[]> {
    const { agent } = this.settings;
    const held = agent ? await this.keyring.inAgent(agent) : undefined;
    if (!(held instanceof Error)) return held?.keys ?? [];
    const problem = `the agent at ${agent ?? ''} does not answer`;
    if (!this.#problems.includes(problem)) this.#problems.push(problem);
    return [];
  }

  #agentSigner(key: ParsedKey): Signer {
    return (data, options, done) => {
      new ssh2.OpenSSHAgent(this.settings.agent ?? '').sign(key, data, options, (error, signature) => {
        if (error) this.#problems.push('the agent refused to sign');
        done(error, signature);
      });
    };
  }

  #wasOffered(key: ParsedKey): boolean {
    return this.#offeredKeys.some((offered) => isSame(offered, key));
  }

  #offer(name: string, key: ParsedKey, signer?: Signer): AnyAuthMethod | undefined {
    if (this.#wasOffered(key)) return undefined;
    this.#offeredKeys.push(key);
    this.#tried.push(name);
    const username = this.settings.user;
    return signer ? { type: 'agent', username, agent: agentOf(key, signer) } : { type: 'publickey', username, key };
  }

  /** The password is sent once in a login, by whichever method comes first. */
  async #takePassword(): Promise<string | undefined> {
    if (this.#passwordSent) return undefined;
    const password =
      this.settings.target.password ??
      (await this.deadline.pauseFor(this.questions.secret(passwordQuestion(this.settings))));
    if (!password) return undefined;
    this.#passwordSent = true;
    this.#tried.push('a password');
    return password;
  }

  async #password(): Promise<AnyAuthMethod | undefined> {
    const password = await this.#takePassword();
    return password === undefined ? undefined : { type: 'password', username: this.settings.user, password };
  }

  #dialogue(): AnyAuthMethod | undefined {
    const { user, target } = this.settings;
    const hasPassword = target.password !== undefined || this.questions.canAsk;
    if (this.#passwordSent ? !(this.#needsSecondFactor && this.questions.canAsk) : !hasPassword) return undefined;
    return {
      type: 'keyboard-interactive',
      username: user,
      prompt: (_name, _instructions, _language, prompts, finish) => {
        // An empty list makes sshd end the dialogue.
        const answers = Promise.all(prompts.map((prompt) => this.#answer(prompt))).catch(() => []);
        void answers.then(unlessClosed(finish));
      },
    };
  }

  async #answer({ prompt }: Prompt): Promise<string> {
    const password = isPasswordPrompt(prompt) ? await this.#takePassword() : undefined;
    const question = `${this.settings.user}@${this.settings.host}: ${printable(prompt).replace(/:$/, '')}`;
    const answer = password ?? (await this.deadline.pauseFor(this.questions.oneTimeSecret(question)));
    if (answer !== undefined) return answer;
    this.#problems.push(`there is no terminal on which to answer "${printable(prompt)}"`);
    throw new Error('unanswered');
  }
}

/** ssh2 throws at an answer that comes after the connection has closed, which the handshake reports already. */
function unlessClosed<Args extends unknown[]>(reply: (...args: Args) => void): (...args: Args) => void {
  return (...args) => unlessThrown(() => reply(...args));
}

function isSame(a: ParsedKey, b: ParsedKey): boolean {
  return a.getPublicSSH().equals(b.getPublicSSH());
}

/** An agent of one key, since only an agent may take its time to sign. */
function agentOf(key: ParsedKey, signer: Signer): ssh2.BaseAgent {
  // eslint-disable-next-line @typescript-eslint/no-unsafe-type-assertion -- ssh2 knows an agent by this prototype
  return Object.assign(Object.create(ssh2.BaseAgent.prototype) as ssh2.BaseAgent, {
    getIdentities: (done: (error: null, keys: ParsedKey[]) => void) => done(null, [key]),
    sign: (_key: ParsedKey, ...[data, options, done]: Parameters<Signer>) => signer(data, options, unlessClosed(done)),
  });
}
