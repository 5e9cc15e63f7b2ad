import type { ExecFileException } from 'node:child_process';
import { existsSync } from 'node:fs';
import { isDeepStrictEqual } from 'node:util';
import PQueue from 'p-queue';
import { hasCode } from '../local/errors.ts';
import { runProgram } from '../local/programs.ts';
import { memoize } from '../memoize.ts';
import { asError } from '../message-of.ts';
import { addressClasses, type Classify } from './address-classes.ts';
import { Unreachable, type Target } from './link.ts';
import { Homes, TemporaryFile } from './local-files.ts';
import { printable } from './transcript.ts';

/** What kprov needs to know of the configuration. */
const KEYWORDS = [
  ...['hostname', 'port', 'proxyjump', 'proxycommand', 'proxyusefdpass', 'connecttimeout', 'controlpath'],
  ...['addressfamily', 'bindaddress', 'bindinterface', 'canonicalizehostname'],
  ...['user', 'identityfile', 'identitiesonly', 'identityagent', 'certificatefile', 'pkcs11provider', 'batchmode'],
  ...['preferredauthentications', 'pubkeyauthentication', 'passwordauthentication', 'kbdinteractiveauthentication'],
  ...['gssapiauthentication', 'gssapikeyexchange', 'hostbasedauthentication'],
  ...['userknownhostsfile', 'globalknownhostsfile', 'hostkeyalias', 'stricthostkeychecking'],
  ...['knownhostscommand', 'revokedhostkeys', 'verifyhostkeydns'],
  ...['kexalgorithms', 'ciphers', 'macs', 'hostkeyalgorithms', 'requiredrsasize'],
] as const;

export type Keyword = (typeof KEYWORDS)[number];

/** The values that `ssh -G` prints. `hostname` is left out if it is the address, and `identityfile` unless it is set. */
export type SshOptions = Partial<Record<Keyword, string[]>>;

interface Answer {
  options: SshOptions;
  /** The configuration files that ssh read. */
  files: string[];
}

const SYSTEM_CONFIG = '/etc/ssh/ssh_config';
/** Given as an identity file, it keeps ssh from listing its default ones as if they were configured. */
const NO_KEY = 'kprov-no-key';
const LOOKUP_SECONDS = 30;

/** The SSH configuration, as the installed `ssh` evaluates it. */
export class SshConfig {
  readonly homes = new Homes();
  /** Why ssh cannot be run. It is known once a lookup has returned. */
  unavailable: string | undefined;
  readonly #userConfig = this.homes.locate('~/.ssh/config');
  readonly #existing = [this.#userConfig, SYSTEM_CONFIG].find((path) => existsSync(path));
  /** ssh looks only in the home from the password file, and `-F` makes it skip the system's file too. */
  readonly #replacement =
    this.#existing === this.#userConfig && !this.homes.isWhereSshLooks(this.#userConfig)
      ? new TemporaryFile('config', [this.#userConfig, SYSTEM_CONFIG].map(includeLine).join(''))
      : undefined;
  readonly #processes = new PQueue({ concurrency: 16 });
  readonly #answers = new Map<string, Promise<Answer>>();
  readonly #samples = new Map<string, Set<string>>();
  #classify: Promise<Classify | undefined> | undefined;

  /**
   * A process for each host would slow a large run down, so ssh is asked about two hosts of each class. If it says the
   * same of both, no token put the address into the answer, which then holds for the whole class.
   */
  async lookup(target: Target): Promise<SshOptions> {
    const { address, user, port, jump } = target;
    this.#classify ??= this.#ask(target).then(
      // An ssh that does not say which files it reads is asked about every host.
      ({ files }) => (files.length > 0 || !this.#existing ? addressClasses(files) : undefined),
      () => undefined,
    );
    const addressClass = (await this.#classify)?.(address);
    const id = JSON.stringify([addressClass, user, port, jump === undefined]);
    const samples = memoize(this.#samples, id, () => new Set());
    if (samples.size < 2) samples.add(address);
    if (addressClass !== undefined && !samples.has(address)) {
      const answers = [...samples].map((sample) => this.#ask({ ...target, address: sample }));
      const [one, other] = await Promise.all(answers).catch(() => []);
      const canonicalizes = /^(true|yes|always)$/.test(one?.options.canonicalizehostname?.[0] ?? '');
      if (one && !canonicalizes && isDeepStrictEqual(one, other)) return one.options;
    }
    return (await this.#ask(target)).options;
  }

  /** The arguments that decide which parts of the configuration apply to `target`. They go last, before any command. */
  destination({ address, user, port }: Target): string[] {
    return [
      ...(this.#replacement ? ['-F', this.#replacement.path] : []),
      ...(user ? ['-l', user] : []),
      ...(port ? ['-p', String(port)] : []),
      ...['--', address],
    ];
  }

  close(): void {
    this.#replacement?.remove();
  }

  async #ask(target: Target): Promise<Answer> {
    const args = [
      ...['-G', '-v', '-o', `IdentityFile=${NO_KEY}`, '-o', 'RemoteCommand=none'],
      ...(target.jump === undefined ? [] : ['-o', 'ProxyJump=none']),
      // With a command, `Match sessiontype` sees the kind of session that kprov opens.
      ...[...this.destination(target), 'true'],
    ];
    return memoize(this.#answers, args.join('\0'), () => this.#processes.add(() => this.#run(args, target)));
  }

  async #run(args: string[], { address }: Target): Promise<Answer> {
    try {
      const { stdout, stderr } = await runProgram('ssh', args, { seconds: LOOKUP_SECONDS });
      const files = stderr.match(/(?<=^debug1: Reading configuration data ).+/gm) ?? [];
      return { options: parse(stdout, address), files };
    } catch (error) {
      if (hasCode(error, 'ENOENT')) return this.#withoutSsh('ssh is not installed', "install OpenSSH's client");
      const { killed, message, stderr = '' }: ExecFileException = asError(error);
      const said = printable(stderr.replace(/^(debug\d: |OpenSSH_).*\r?\n/gm, '').replace(/\r?\n(?=.)/g, '; '));
      if (said.startsWith('No user exists for uid')) {
        return this.#withoutSsh(`ssh does not run (${said})`, 'add your user to /etc/passwd');
      }
      if (!killed) throw new Unreachable(`ssh cannot read its configuration: ${said || printable(message)}`);
      throw new Unreachable(
        `ssh did not evaluate its configuration for ${address} within ${LOOKUP_SECONDS} s`,
        `a Match exec command or DNS may hang: try ssh -vG ${address}`,
      );
    }
  }

  #withoutSsh(reason: string, hint: string): Answer {
    if (this.#existing) throw new Unreachable(`${this.#existing} cannot be evaluated, since ${reason}`, hint);
    this.unavailable = reason;
    return { options: {}, files: [] };
  }
}

function parse(output: string, address: string): SshOptions {
  const options: SshOptions = {};
  for (const [, name, value = ''] of output.matchAll(/^(\w+) (.*)/gm)) {
    const keyword = KEYWORDS.find((known) => known === name);
    if (!keyword || value === NO_KEY || (keyword === 'hostname' && value === address)) continue;
    // The path differs for each host, and all that matters is that there is one.
    (options[keyword] ??= []).push(keyword === 'controlpath' ? 'yes' : value);
  }
  return options;
}

function includeLine(path: string): string {
  return `Include "${path.replace(/[*?[]/g, '[$&]').replace(/["\\]/g, '\\$&')}"\n`;
}
