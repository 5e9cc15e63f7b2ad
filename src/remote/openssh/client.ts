import { once } from 'node:events';
import { PassThrough } from 'node:stream';
import type { Connection, SshClient } from '../connection.ts';
import { Deadline } from '../deadline.ts';
import { Dropped, type Handshakes } from '../handshakes.ts';
import { Unreachable } from '../link.ts';
import { TemporaryFile } from '../local-files.ts';
import { startProcess, type LocalProcess } from '../local-process.ts';
import { LOGIN_SECONDS, loginStalled } from '../login.ts';
import type { Questions } from '../questions.ts';
import { hops, type SshSettings } from '../settings.ts';
import type { SshConfig } from '../ssh-config.ts';
import { printable, Transcript } from '../transcript.ts';
import { sshArguments } from './arguments.ts';
import { Answers, ASKPASS_PROGRAM, ASKPASS_REQUEST } from './askpass.ts';
import { loginFailure } from './failures.ts';

/** ssh's own failures, as against the remote command's. */
const SSH_FAILED = 255;

/** SSH through the system's `ssh`: one process for each command. */
export class OpenSshClient implements SshClient {
  readonly #askpass = new TemporaryFile('askpass', ASKPASS_PROGRAM);

  constructor(
    private readonly questions: Questions,
    private readonly handshakes: Handshakes,
    private readonly config: SshConfig,
  ) {}

  connect(settings: SshSettings): Connection {
    const { unavailable } = this.config;
    if (unavailable) throw new Unreachable(unavailable, "install OpenSSH's client, or leave ssh.client unset");
    const { endpoint, proxyCommand } = hops(settings).at(-1) ?? settings;
    const server = proxyCommand === undefined ? endpoint : 'proxy';
    let ssh: LocalProcess | undefined;
    return {
      run: async (command) => (ssh = await this.handshakes.run(settings, server, () => this.#logIn(settings, command))),
      close: () => ssh?.stop(),
    };
  }

  close(): void {
    this.#askpass.remove();
  }

  async #logIn(settings: SshSettings, command: string): Promise<LocalProcess> {
    const output = new Transcript();
    const ssh = startProcess(
      'ssh',
      [...sshArguments(settings, this.config, this.questions.canAsk), command],
      { SSH_ASKPASS: this.#askpass.path, SSH_ASKPASS_REQUIRE: 'force', KPROV_HOP: '0' },
      (status) =>
        status === SSH_FAILED || status === null ? new Unreachable(lastLine(output) || 'ssh ended') : undefined,
    );
    ssh.stderr.on('data', (chunk: Buffer) => output.add(chunk));
    try {
      await this.#attend(ssh, settings, output);
    } catch (error) {
      ssh.stop();
      throw error;
    }
    // The command's stderr may have overtaken its stdout.
    const stderr = new PassThrough();
    stderr.write(output.text);
    const drained = once(ssh.stderr.pipe(stderr), 'end');
    return { ...ssh, stderr, ended: ssh.ended.then(async (lost) => lost ?? drained.then(() => undefined)) };
  }

  /** Answers ssh's prompts until the host has taken the command, which shows as output or as an exit status. */
  #attend(ssh: LocalProcess, settings: SshSettings, output: Transcript): Promise<void> {
    const deadline = new Deadline();
    const answers = new Answers(this.questions, deadline);
    const seconds = settings.connectSeconds + LOGIN_SECONDS;
    return new Promise<void>((resolve, reject) => {
      deadline.set(seconds, () => reject(loginStalled(settings, seconds)));
      const onStderr = (): void => {
        const [request, hop, prompt = ''] = ASKPASS_REQUEST.exec(output.text) ?? [];
        const asker = hops(settings)[Number(hop)];
        if (!request || !asker) return;
        output.text = output.text.replace(request, '');
        answers.to(prompt, asker).then((answer) => ssh.toStderr.write(`${answer}\n`), reject);
      };
      ssh.stderr.on('data', onStderr);
      ssh.stdout.once('data', (chunk: Buffer) => {
        ssh.stdout.pause().unshift(chunk);
        ssh.stderr.off('data', onStderr);
        resolve();
      });
      void ssh.ended.then((failure) => {
        if (!failure) resolve();
        else if (deadline.paused) reject(new Dropped(settings.endpoint));
        else reject(output.text ? loginFailure(settings, output, answers) : failure);
      });
    }).finally(() => deadline.clear());
  }
}

function lastLine({ text }: Transcript): string {
  return printable(text.trimEnd().split('\n').at(-1) ?? '');
}
