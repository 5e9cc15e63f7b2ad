import { hostname } from 'node:os';
import { Unreachable, type Target } from './link.ts';
import { localAccount } from './local-files.ts';
import type { Keyword, SshOptions, SshConfig } from './ssh-config.ts';

/** Everything about one SSH login, from the inventory first and the SSH configuration second. */
export interface SshSettings {
  target: Target;
  isJump: boolean;
  host: string;
  port: number;
  user: string;
  /** `host:port`, for messages. */
  endpoint: string;
  /** Keys that were asked for by name. */
  keys: string[];
  /** OpenSSH's default keys, where they apply. */
  defaultKeys: string[];
  agent: string | undefined;
  identitiesOnly: boolean;
  /** Whether OpenSSH is kept from offering the agent's other keys, which it would put before the inventory's. */
  keyOnly: boolean;
  /** The login methods that may be used, as the protocol names them. */
  methods: string[];
  /** The name under which known_hosts holds the host's key. */
  knownAs: string;
  /** New keys are added to the first. */
  knownHosts: string[];
  globalKnownHosts: string[];
  unknownKeys: 'ask' | 'accept' | 'refuse';
  connectSeconds: number;
  jump: SshSettings | undefined;
  proxyCommand: string | undefined;
  /** What ssh said, for the settings that need no resolving. */
  options: SshOptions;
  /** The part of the configuration that only OpenSSH can follow, if there is one. */
  unsupported: string | undefined;
  /** Whether OpenSSH is there to take over, and the inventory lets it. */
  mayUseOpenSsh: boolean;
}

const CONNECT_SECONDS = 10;
const MAX_JUMPS = 10;
const DEFAULT_KEYS = ['rsa', 'ecdsa', 'ecdsa_sk', 'ed25519', 'ed25519_sk'].map((type) => `~/.ssh/id_${type}`);
const USER_KNOWN_HOSTS = '~/.ssh/known_hosts ~/.ssh/known_hosts2';
const GLOBAL_KNOWN_HOSTS = '/etc/ssh/ssh_known_hosts /etc/ssh/ssh_known_hosts2';
const OPENSSH_ONLY = [
  ...['BindAddress', 'BindInterface', 'ProxyUseFdpass'],
  ...['CertificateFile', 'PKCS11Provider', 'GSSAPIKeyExchange'],
  ...['KnownHostsCommand', 'RevokedHostKeys', 'VerifyHostKeyDNS'],
];
const METHOD_SWITCHES: Record<string, Keyword> = {
  'gssapi-with-mic': 'gssapiauthentication',
  hostbased: 'hostbasedauthentication',
  publickey: 'pubkeyauthentication',
  password: 'passwordauthentication',
  'keyboard-interactive': 'kbdinteractiveauthentication',
};
const PASSWORD_METHODS = ['password', 'keyboard-interactive'];
/** Names reach shells through ProxyCommand, and ssh's own command line. */
const UNSAFE_NAME = /^-|^$|[\s\p{Cc}'"`;&<>|(){}*?]|\$(?!$)|\\$/u;

export async function resolveSettings(given: Target, config: SshConfig, jumps = 0): Promise<SshSettings> {
  const target = { ...given, address: given.address.replace(/^\[(.*)\]$/, '$1') };
  for (const name of [target.address, target.user]) {
    if (name !== undefined && UNSAFE_NAME.test(name)) {
      throw new Unreachable(`${JSON.stringify(name)} is not a valid host or user name`);
    }
  }
  if (jumps > MAX_JUMPS) {
    throw new Unreachable(`the jump host ${target.address} leads back to itself`, 'give it `ProxyJump none`');
  }
  const options = await config.lookup(target);
  const first = (keyword: Keyword): string | undefined => options[keyword]?.[0];
  const host = (first('hostname') ?? target.address).toLowerCase();
  const port = target.port ?? Number(first('port') ?? 22);
  const user = target.user ?? first('user') ?? localAccount().username;
  const alias = first('hostkeyalias');
  const byName: Partial<Record<string, string[]>> = options;
  let unsupported = OPENSSH_ONLY.find((name) => isOn(byName[name.toLowerCase()]?.[0]));

  // `ssh -G` leaves the tokens in IdentityFile, ProxyCommand and ProxyJump as they are. It expands those in HostName,
  // and those in User and UserKnownHostsFile in every version that allows them there.
  const tokens = { h: host, k: alias ?? target.address, n: target.address, p: String(port), r: user };
  const path = (text: string): string[] => {
    const expanded = expandPath(config.homes.locate(text), tokens);
    if (expanded === undefined) unsupported ??= `the path ${text}`;
    return expanded === undefined ? [] : [expanded];
  };
  const fileList = (text: string): string[] => {
    // The paths are joined with spaces, so one that has a space of its own cannot be told from two.
    const paths = text.split(/ (?=[/~])/).filter(unlessNone);
    if (paths.some((each) => / [^/]*$|^~[^/]/.test(each))) unsupported ??= `the known hosts files ${text}`;
    return paths.flatMap((each) => config.homes.alternatives(each));
  };
  const agent = unlessNone(first('identityagent') ?? 'SSH_AUTH_SOCK');
  const jump = unlessNone(target.jump ?? first('proxyjump'));
  const proxyCommand = target.jump === undefined ? unlessNone(first('proxycommand')) : undefined;
  // The inventory's key is an extra for a jump host, which may well want the user's own.
  const usesDefaultKeys = !options.identityfile && (target.key === undefined || jumps > 0);

  const resolved = {
    target,
    isJump: jumps > 0,
    host,
    port,
    user,
    endpoint: `${host.includes(':') ? `[${host}]` : host}:${port}`,
    keys: [...new Set([target.key ?? [], (options.identityfile ?? []).filter(unlessNone).flatMap(path)].flat())],
    defaultKeys: usesDefaultKeys ? DEFAULT_KEYS.map((key) => config.homes.locate(key)) : [],
    // Before 8.4, `ssh -G` does not expand IdentityAgent.
    agent: agent && (/^(SSH_AUTH_SOCK|\$\w+)$/.test(agent) ? process.env[agent.replace('$', '')] : path(agent)[0]),
    identitiesOnly: isOn(first('identitiesonly')),
    keyOnly: target.key !== undefined && jumps === 0,
    methods: loginMethods(target, options),
    knownAs: alias ?? (port === 22 ? host : `[${host}]:${port}`),
    knownHosts:
      target.knownHosts === undefined ? fileList(first('userknownhostsfile') ?? USER_KNOWN_HOSTS) : [target.knownHosts],
    globalKnownHosts: fileList(first('globalknownhostsfile') ?? GLOBAL_KNOWN_HOSTS),
    unknownKeys: unknownKeyPolicy(target, first('stricthostkeychecking') ?? 'ask'),
    connectSeconds: Number(first('connecttimeout')) || CONNECT_SECONDS,
    jump: jump === undefined ? jump : await resolveSettings(lastHop(expand(jump, tokens), target), config, jumps + 1),
    proxyCommand: proxyCommand && expand(proxyCommand, tokens),
    options,
    mayUseOpenSsh: target.client !== 'builtin' && config.unavailable === undefined,
  };
  return { ...resolved, unsupported };
}

/** The target, then its jump hosts from the nearest to the first. */
export function hops(settings: SshSettings): SshSettings[] {
  return [settings, ...(settings.jump ? hops(settings.jump) : [])];
}

function isOn(value: string | undefined): boolean {
  return value !== undefined && !/^(no|false|none)$/i.test(value);
}

/** A key or password in the inventory is used whatever the configuration says. */
function loginMethods({ key, password }: Target, options: SshOptions): string[] {
  const preferred = options.preferredauthentications?.[0]?.split(',') ?? Object.keys(METHOD_SWITCHES);
  const configured = preferred.filter((method) => {
    const keyword = METHOD_SWITCHES[method];
    if (!keyword || (isOn(options.batchmode?.[0]) && PASSWORD_METHODS.includes(method))) return false;
    return isOn(options[keyword]?.[0] ?? 'yes');
  });
  const given = [key === undefined ? [] : 'publickey', password === undefined ? [] : PASSWORD_METHODS].flat();
  return [...new Set([...configured, ...given])];
}

function unlessNone(value: string | undefined): string | undefined {
  return value?.toLowerCase() === 'none' ? undefined : value;
}

function unknownKeyPolicy({ hostKeys }: Target, configured: string): SshSettings['unknownKeys'] {
  if (hostKeys === 'accept-new') return 'accept';
  if (/^(yes|true)$/i.test(configured)) return 'refuse';
  return hostKeys === undefined && /^(accept-new|no|off|false)$/i.test(configured) ? 'accept' : 'ask';
}

/** The jump host next to the target. It shares the inventory's key and host key rules, but no user or password. */
function lastHop(jump: string, { key, knownHosts, passphrase, hostKeys, client }: Target): Target {
  const hops = jump.split(',').map((hop) => hop.trim());
  const parts = /^(?:ssh:\/\/)?(?:(.+)@)?(\[.+\]|[^:]+|.*:.*:.*)(?::(\d+))?$/.exec(hops.pop() ?? '');
  const [, user, address, port] = parts ?? [];
  if (!address) throw new Unreachable(`"${jump}" is not a valid jump host`, 'write [user@]host[:port]');
  const shared = { key, knownHosts, passphrase, hostKeys, client };
  return { address, user, port: port ? Number(port) : undefined, jump: hops.join(',') || undefined, ...shared };
}

type Tokens = Record<string, string | undefined>;

/** An unknown token stays, since it may be the zone of an IPv6 address. */
function expand(text: string, tokens: Tokens): string {
  return text.replace(/%(.)/g, (token, letter: string) => (letter === '%' ? '%' : (tokens[letter] ?? token)));
}

/** Undefined for a path with a token whose meaning depends on ssh's version, such as `%C`, or with an unset variable. */
function expandPath(text: string, remote: Tokens): string | undefined {
  if (text.startsWith('~')) return undefined;
  if (!/[%$]/.test(text)) return text;
  const { homedir: d, username: u } = localAccount();
  const tokens: Tokens = { ...remote, '%': '%', d, u, l: hostname(), L: hostname().replace(/\..*/, '') };
  // The split puts each token or variable at an odd index.
  const parts = text.split(/(%.?|\$\{\w+\})/).map((part, index) => {
    if (index % 2 === 0) return part;
    return part.startsWith('%') ? tokens[part.slice(1)] : process.env[part.slice(2, -1)];
  });
  return parts.includes(undefined) ? undefined : parts.join('');
}
