import { existsSync } from 'node:fs';
import { join as shellLine } from 'shlex';
import { KEEPALIVE_SECONDS } from '../login.ts';
import type { SshSettings } from '../settings.ts';
import type { SshConfig } from '../ssh-config.ts';

/** These undo what a configuration meant for interactive logins may ask for. */
const FIXED = [
  'ClearAllForwardings=yes',
  'ControlMaster=no',
  'ForwardX11=no',
  'LogLevel=INFO',
  'NumberOfPasswordPrompts=1',
  'PermitLocalCommand=no',
  'RemoteCommand=none',
  'RequestTTY=no',
  `ServerAliveInterval=${KEEPALIVE_SECONDS}`,
  'ServerAliveCountMax=4',
];
const CHECKING = { ask: 'ask', accept: 'accept-new', refuse: 'yes' };

/** The arguments with which ssh logs in as `settings` say. `hop` counts the jump hosts back from the target. */
export function sshArguments(settings: SshSettings, config: SshConfig, canAsk: boolean, hop = 0): string[] {
  const { target, jump, knownHosts, unknownKeys, connectSeconds } = settings;
  const isElsewhere = (path: string): boolean => !config.homes.isWhereSshLooks(path);
  const options = [
    ...FIXED,
    `ConnectTimeout=${connectSeconds}`,
    `StrictHostKeyChecking=${CHECKING[unknownKeys]}`,
    // The built-in client checks these hosts too, and a server must not get round that by forcing a change of client.
    target.client !== 'openssh' && 'NoHostAuthenticationForLocalhost=no',
    (target.knownHosts !== undefined || knownHosts.some(isElsewhere)) &&
      `UserKnownHostsFile=${knownHosts.map(pathValue).join(' ')}`,
    ...keyArguments(settings, isElsewhere).map((key) => `IdentityFile=${pathValue(key)}`),
    settings.keyOnly && 'IdentitiesOnly=yes',
    ...(canAsk || target.password !== undefined
      ? []
      : ['PasswordAuthentication=no', 'KbdInteractiveAuthentication=no']),
    target.jump === 'none' && 'ProxyJump=none',
    jump && `ProxyCommand=${escapeTokens(jumpCommand(settings, hop + 1, sshArguments(jump, config, canAsk, hop + 1)))}`,
  ];
  return [...options.flatMap((option) => (option ? ['-o', option] : [])), ...config.destination(target)];
}

/** The keys that ssh would not find by itself. Naming any of them turns its default keys off, so those are named too. */
function keyArguments({ target, keys, defaultKeys }: SshSettings, isElsewhere: (path: string) => boolean): string[] {
  const named = keys.filter((key) => key === target.key || isElsewhere(key));
  const defaults = defaultKeys.filter((key) => existsSync(key) || existsSync(`${key}.pub`));
  return named.length > 0 || defaults.some(isElsewhere) ? [...named, ...defaults] : [];
}

/** ProxyJump would not pass kprov's options on to the jump host's ssh. */
function jumpCommand({ endpoint }: SshSettings, hop: number, jumpArguments: string[]): string {
  return shellLine(['env', `KPROV_HOP=${hop}`, 'ssh', '-W', endpoint, ...jumpArguments]);
}

function pathValue(path: string): string {
  return `"${escapeTokens(path).replace(/["\\]/g, '\\$&')}"`;
}

function escapeTokens(text: string): string {
  return text.replaceAll('%', '%%');
}
