import { InputError } from '../../diagnostics/diagnostic.ts';
import { HOST_NAME, type DraftLogin } from '../draft.ts';
import { loginFrom, parseSshArguments } from '../ssh-options.ts';
import type { HostVariables } from './host-variables.ts';

const ADDRESS = ['ansible_ssh_host', 'ansible_host'];
const ARGUMENTS = ['ansible_ssh_extra_args', 'ansible_ssh_common_args', 'ansible_ssh_args'];

export function addressOf(vars: HostVariables): string {
  const [name, host] = [vars.setAs(...ADDRESS), vars.host.name];
  const address = name === undefined ? host : vars.text(HOST_NAME, name);
  if (address !== undefined) return address;
  throw new InputError({
    message: `${name ?? ''} of ${host} is not an address that kprov can work out`,
    hint: 'write it as an IP address or a host name',
  });
}

/** Where Ansible has two names for a setting, the one that wins there comes first. */
export function loginOf(vars: HostVariables): DraftLogin {
  const port = vars.text(/^\d+$/, 'ansible_ssh_port', 'ansible_port');
  const checking = vars.take('ansible_ssh_host_key_checking', 'ansible_host_key_checking');
  if (/^(?!ssh$|smart$|paramiko)/.test(vars.text(/./, 'ansible_connection') ?? 'ssh'))
    vars.refuse('ansible_connection', 'kprov reaches every host over SSH');
  const own: DraftLogin = {
    user: vars.text(/^[\w.$@\\-]+$/, 'ansible_ssh_user', 'ansible_user'),
    port: port === undefined ? undefined : Number(port),
    key: vars.text(/^[^\n]+$/, 'ansible_ssh_private_key_file', 'ansible_private_key_file'),
    password: vars.password('SSH_PASSWORD', 'ansible_ssh_password', 'ansible_ssh_pass', 'ansible_password'),
    sudo_password: vars.password(
      'SUDO_PASSWORD',
      'ansible_sudo_password',
      'ansible_sudo_pass',
      'ansible_become_pass',
      'ansible_become_password',
    ),
    host_keys: /^"?(false|no)"?$/i.test(JSON.stringify(checking ?? true)) ? 'accept-new' : undefined,
  };
  const logins = [...ARGUMENTS.map((name) => loginInArguments(vars, name)), own];
  return Object.fromEntries(logins.flatMap(Object.entries).filter(([, value]) => value !== undefined));
}

function loginInArguments(vars: HostVariables, name: string): DraftLogin {
  const parsed = parseSshArguments(vars.text(/./, name) ?? '');
  if (!parsed) vars.refuse(name, 'a quote is not closed');
  const { login, lost } = loginFrom(parsed?.options ?? new Map());
  if (lost.length > 0) vars.refuse(`part of ${name}`, `${lost.join(', ')}; ~/.ssh/config is the place for that`);
  return login;
}

/** kubespray takes the host named `bastion` for the way to all others. */
export function jumpThrough(bastion: HostVariables): string {
  const { user, port } = loginOf(bastion);
  const address = addressOf(bastion);
  const host = address.includes(':') ? `[${address}]` : address;
  return `${typeof user === 'string' ? `${user}@` : ''}${host}${typeof port === 'number' ? `:${port}` : ''}`;
}
