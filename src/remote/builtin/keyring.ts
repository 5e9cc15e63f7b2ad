import { createPrivateKey } from 'node:crypto';
import { existsSync } from 'node:fs';
import { connect } from 'node:net';
import ssh2, { type ParsedKey } from 'ssh2';
import { memoize } from '../../memoize.ts';
import { asError } from '../../message-of.ts';
import { readIfPresent } from '../local-files.ts';
import { LOGIN_SECONDS } from '../login.ts';
import type { Questions } from '../questions.ts';

/** A key file, as far as it can be read without asking for a passphrase. Problems are worded to follow its path. */
export type KeyFile =
  | { kind: 'ready'; key: ParsedKey }
  | { kind: 'locked'; text: string; publicKey: ParsedKey | undefined }
  | { kind: 'public'; publicKey: ParsedKey }
  | { kind: 'unsupported' | 'unreadable'; problem: string }
  | { kind: 'missing' };

/** The keys in an agent that ssh2 can use, and whether there are others. */
export interface AgentKeys {
  keys: ParsedKey[];
  hasCertificate: boolean;
  hasSecurityKey: boolean;
}

const CERTIFICATE_TYPE = '-cert-v01@openssh.com';
const OPENSSH_MAGIC = 'openssh-key-v1\0';

/** The user's keys. Each file is parsed once, each passphrase asked for once and each agent listed once. */
export class Keyring {
  readonly #files = new Map<string, KeyFile>();
  readonly #unlocked = new Map<string, ParsedKey | Error>();
  readonly #agents = new Map<string, Promise<AgentKeys | Error>>();
  readonly #certified = new Map<string, boolean>();

  constructor(private readonly questions: Questions) {}

  file(path: string): KeyFile {
    return memoize(this.#files, path, () => readKeyFile(path));
  }

  /** Whether a certificate lies beside the key, where ssh looks for one. */
  hasCertificate(path: string): boolean {
    return memoize(this.#certified, path, () => existsSync(`${path}-cert.pub`));
  }

  async unlock(path: string, text: string, given: string | undefined): Promise<ParsedKey | Error> {
    const passphrase = given ?? (await this.questions.secret(`Passphrase for ${path}`));
    if (!passphrase) return new Error('needs a passphrase: add it to ssh-agent or set ssh.passphrase');
    const key = memoize(this.#unlocked, `${path}\0${passphrase}`, () => parse(text, passphrase));
    return key instanceof Error ? new Error('does not open with that passphrase') : key;
  }

  inAgent(socket: string): Promise<AgentKeys | Error> {
    return memoize(this.#agents, socket, () => listAgent(socket));
  }
}

/** ssh2 drops the keys that it does not know, so their types are looked for in the agent's reply itself. */
function listAgent(path: string): Promise<AgentKeys | Error> {
  const socket = connect({ path, timeout: LOGIN_SECONDS * 1000 });
  const protocol = new ssh2.AgentProtocol(true);
  let reply = '';
  return new Promise<AgentKeys | Error>((resolve) => {
    socket.on('data', (chunk: Buffer) => (reply += chunk.toString('latin1')));
    socket.on('error', resolve).on('timeout', () => socket.destroy());
    socket.on('close', () => resolve(new Error('no reply')));
    protocol.on('error', resolve).pipe(socket).pipe(protocol);
    protocol.getIdentities((error, keys = []) => {
      const [hasCertificate, hasSecurityKey] = [reply.includes(CERTIFICATE_TYPE), /sk-\S+@openssh\.com/.test(reply)];
      resolve(error ?? { keys, hasCertificate, hasSecurityKey });
    });
  }).finally(() => socket.destroy());
}

function readKeyFile(path: string): KeyFile {
  let text: string | undefined;
  try {
    // As for ssh, the public half is enough to pick a key in the agent.
    text = readIfPresent(path) ?? readIfPresent(`${path}.pub`);
  } catch {
    return { kind: 'unreadable', problem: 'cannot be read' };
  }
  if (text === undefined) return { kind: 'missing' };
  const key = text.includes(CERTIFICATE_TYPE) ? new Error('it is a certificate') : parse(text);
  if (!(key instanceof Error)) return key.isPrivateKey() ? { kind: 'ready', key } : { kind: 'public', publicKey: key };
  if (/no passphrase given/.test(key.message) || text.includes('BEGIN ENCRYPTED PRIVATE KEY')) {
    const embedded = embeddedPublicKey(text);
    const publicKey = ssh2.utils.parseKey(embedded ?? readIfPresent(`${path}.pub`) ?? '');
    if (!(publicKey instanceof Error)) return { kind: 'locked', text, publicKey };
    return embedded ? unsupported(publicKey) : { kind: 'locked', text, publicKey: undefined };
  }
  return unsupported(key);
}

function unsupported({ message }: Error): KeyFile {
  return { kind: 'unsupported', problem: `is not a key that the built-in client reads (${message})` };
}

function parse(text: string, passphrase?: string): ParsedKey | Error {
  try {
    if (!/BEGIN (ENCRYPTED )?PRIVATE KEY/.test(text)) return ssh2.utils.parseKey(text, passphrase);
    // ssh2 does not read PKCS#8, but does read the older PEM formats.
    const key = createPrivateKey({ key: text, passphrase: passphrase ?? '' });
    return ssh2.utils.parseKey(key.export({ format: 'pem', type: key.asymmetricKeyType === 'ec' ? 'sec1' : 'pkcs1' }));
  } catch (error) {
    return asError(error);
  }
}

/** OpenSSH's own format keeps the public key in the clear, after three strings and a count (PROTOCOL.key). */
function embeddedPublicKey(text: string): Buffer | undefined {
  const data = Buffer.from(text.replace(/-----.*-----/g, ''), 'base64');
  if (data.toString('latin1', 0, OPENSSH_MAGIC.length) !== OPENSSH_MAGIC) return undefined;
  const afterString = (offset: number): number => offset + 4 + data.readUInt32BE(offset);
  try {
    const start = afterString(afterString(afterString(OPENSSH_MAGIC.length))) + 4;
    return data.subarray(start + 4, afterString(start));
  } catch {
    return undefined;
  }
}
