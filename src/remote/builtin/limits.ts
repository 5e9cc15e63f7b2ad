import { hasCode } from '../../local/errors.ts';
import { runProgram } from '../../local/programs.ts';
import type { HostKeys } from '../host-keys.ts';
import { NeedsOpenSsh } from '../login.ts';
import type { SshSettings } from '../settings.ts';
import type { SshConfig } from '../ssh-config.ts';
import type { AgentKeys, Keyring } from './keyring.ts';

const CHECK_SECONDS = 5;

/** Tells when a login needs more than the built-in client can do. Each check then rejects with `NeedsOpenSsh`. */
export class Limits {
  #hasTicket: Promise<boolean> | undefined;

  constructor(
    private readonly hostKeys: HostKeys,
    private readonly keyring: Keyring,
    private readonly config: SshConfig,
  ) {}

  /** For what is plainly meant to be used, so that the host sees no failed login first. */
  async checkBeforeLogin(settings: SshSettings): Promise<void> {
    const { unsupported, mayUseOpenSsh, keys, defaultKeys, target } = settings;
    if (unsupported !== undefined) throw new NeedsOpenSsh(settings, unsupported);
    if (!mayUseOpenSsh) return;
    if (this.hostKeys.hasAuthority(settings)) throw new NeedsOpenSsh(settings, 'host certificates');
    const [named, others] = target.key === undefined ? [keys, defaultKeys] : [[target.key], []];
    const file =
      named.find((path) => this.#isUnsupported(path)) ?? others.find((path) => this.keyring.hasCertificate(path));
    if (file !== undefined) throw new NeedsOpenSsh(settings, `the key ${file}`);
    if ((target.key ?? target.password) === undefined && (await this.#agent(settings))?.hasCertificate) {
      throw new NeedsOpenSsh(settings, "the agent's certificate");
    }
  }

  /** For what ssh would go on to try. `accepted` holds the host's login methods, or nothing if they are not known. */
  async checkAfterRefusal(settings: SshSettings, accepted: string[]): Promise<void> {
    const what = settings.mayUseOpenSsh && (await this.#untried(settings, accepted));
    if (what) throw new NeedsOpenSsh(settings, what, true);
  }

  async #untried(settings: SshSettings, accepted: string[]): Promise<string | undefined> {
    const { methods, keys, defaultKeys, options, target } = settings;
    const takes = (method: string): boolean =>
      methods.includes(method) && (accepted.length === 0 || accepted.includes(method));
    if (takes('publickey')) {
      const file = [...keys, ...defaultKeys].find((path) => this.#isUnsupported(path));
      if (file !== undefined) return `the key ${file}`;
      const agent = await this.#agent(settings);
      if (agent?.hasCertificate || agent?.hasSecurityKey) return "some of the agent's keys";
    }
    if (takes('hostbased')) return 'host-based authentication';
    if (takes('gssapi-with-mic') && (await (this.#hasTicket ??= hasKerberosTicket()))) return 'Kerberos';
    const isShared =
      options.controlpath && (await succeeds('ssh', ['-O', 'check', ...this.config.destination(target)]));
    return isShared ? 'a shared connection' : undefined;
  }

  #isUnsupported(path: string): boolean {
    return this.keyring.file(path).kind === 'unsupported' || this.keyring.hasCertificate(path);
  }

  async #agent({ agent, identitiesOnly }: SshSettings): Promise<AgentKeys | undefined> {
    const held = agent && !identitiesOnly ? await this.keyring.inAgent(agent) : undefined;
    return held instanceof Error ? undefined : held;
  }
}

/** Debian and Red Hat turn GSSAPI on for everyone, so the setting alone says nothing. */
async function hasKerberosTicket(): Promise<boolean> {
  return (await succeeds('klist', ['-s'])) ?? Boolean(process.env['KRB5CCNAME']);
}

/** Undefined if the program is not installed. */
function succeeds(program: string, args: string[]): Promise<boolean | undefined> {
  return runProgram(program, args, { seconds: CHECK_SECONDS }).then(
    () => true,
    (error: unknown) => (hasCode(error, 'ENOENT') ? undefined : false),
  );
}
