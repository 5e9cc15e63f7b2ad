import { X509Certificate } from 'node:crypto';
import { stringify } from 'smol-toml';
import { InputError, Problems } from '../../diagnostics/diagnostic.ts';
import { readSource } from '../../local/files.ts';
import { readTextFile, removeFile, writeTextFile, type TextFile } from '../../modules/files/write.ts';
import { TaskFailure, type Change, type Controller, type HostReader } from '../../modules/module.ts';
import { sh } from '../../remote/script.ts';
import { unlessThrown } from '../../unless-thrown.ts';
import { REGISTRIES_FOLDER } from '../model/paths.ts';
import type { Values } from '../model/schemas.ts';
import { HOSTS_FILE, HOSTS_MARK, writtenRegistries } from '../observe/runtime.ts';
import { roleModule, step } from '../role/module.ts';
import { variable } from '../role/variables.ts';
import { RUNTIME_VARIABLES } from './variables.ts';

const VARIABLE = 'kubernetes_registries';
/** Not .crt, which containerd would pick up even without a hosts.toml. */
const CA_FILE = 'kprov-ca.pem';

/** containerd's name for the settings of every registry that has none of its own. */
const ANY_REGISTRY = '_default';
const REGISTRY_NAME = /^[a-z\d]([a-z\d.-]*[a-z\d])?(:\d+)?$/;

type Registry = Values<typeof RUNTIME_VARIABLES>[typeof VARIABLE][string];
/** By name. Here each `ca` is PEM text. */
export type Registries = ReadonlyMap<string, Registry>;
export type Logins = Record<string, { username: string; password: string }>;

export function registriesOf(controller: Controller): Registries {
  const problems = new Problems();
  const registries = new Map<string, Registry>();
  for (const [name, registry] of Object.entries(variable(RUNTIME_VARIABLES, VARIABLE)(controller))) {
    problems.attempt(() => registries.set(name, checked(name, registry, controller)));
  }
  problems.throwIfAny();
  return registries;
}

function checked(name: string, registry: Registry, controller: Controller): Registry {
  const mistake = (what: string, hint?: string): InputError =>
    new InputError({ message: `${name} in ${VARIABLE} ${what}`, hint, about: { variables: [[VARIABLE, name]] } });
  const { mirrors = [], mirrors_only, ca, plain_http, username, password } = registry;
  if (name !== ANY_REGISTRY && !REGISTRY_NAME.test(name))
    throw mistake('does not name a registry', 'write it as images do, such as docker.io or registry.example.com:5000');
  if (name === ANY_REGISTRY && (ca ?? plain_http ?? username) !== undefined)
    throw mistake('takes only mirrors', "put the rest under the mirror's own name");
  if ((username === undefined) !== (password === undefined)) throw mistake('needs both username and password');
  if (mirrors_only && mirrors.length === 0) throw mistake('has mirrors_only, but no mirrors');
  if (mirrors.some((url) => !URL.canParse(url) || /[@?#]/.test(url)))
    throw mistake('has a mirror that is not a plain URL', "a login goes under the mirror's own name");
  if (ca === undefined) return registry;
  if (plain_http) throw mistake('has both ca and plain_http');
  const pem = ca.includes('-----BEGIN') ? ca : readSource(controller.find(ca, 'files')).text;
  const certificates = certificatesIn(pem);
  if (certificates === '') throw mistake('has a ca that is not a certificate in PEM');
  return { ...registry, ca: certificates };
}

/** Leaves out whatever else the text holds, such as a key. Empty if a certificate is damaged. */
function certificatesIn(pem: string): string {
  const blocks = pem.match(/-----BEGIN CERTIFICATE-----[^-]+-----END CERTIFICATE-----/g) ?? [];
  return unlessThrown(() => blocks.map((block) => new X509Certificate(block).toString()).join('')) ?? '';
}

/** Where containerd finds the registry that images call `name`. */
function serverOf(name: string): string {
  return name === 'docker.io' ? 'registry-1.docker.io' : name;
}

/** By the host that containerd connects to. */
export function loginsOf(registries: Registries): Logins {
  return Object.fromEntries(
    [...registries].flatMap(([name, { username, password }]) =>
      username === undefined || password === undefined ? [] : [[serverOf(name), { username, password }]],
    ),
  );
}

/** Undefined for a registry that needs none. A mirror has the CA of the entry with its own name. */
export function hostsToml(name: string, registries: Registries): string | undefined {
  const { mirrors = [], mirrors_only, ca, plain_http } = registries.get(name) ?? {};
  if (mirrors.length === 0 && ca === undefined && !plain_http) return undefined;
  const trust = (owner: string): object =>
    registries.get(owner)?.ca === undefined ? {} : { ca: `${REGISTRIES_FOLDER}/${owner}/${CA_FILE}` };
  const endpoints = mirrors.map((given) => {
    const url = new URL(given);
    // Otherwise containerd adds /v2 to the path.
    const path = url.pathname.startsWith('/v2/') && { override_path: true };
    const options = { capabilities: ['pull', 'resolve'], ...trust(url.host), ...path };
    return { url: url.href.replace(/\/$/, ''), options };
  });
  // containerd asks the server last, and takes the registry itself if none is named.
  const last = mirrors_only ? endpoints.pop() : undefined;
  const server = last
    ? { server: last.url, ...last.options }
    : { ...(plain_http && { server: `http://${serverOf(name)}` }), ...trust(name) };
  const host = Object.fromEntries(endpoints.map(({ url, options }) => [url, options]));
  return `${HOSTS_MARK}\n# Change it through ${VARIABLE}.\n${stringify({ ...server, host }).trim()}\n`;
}

const PUBLIC = { mode: '0644', parents: true };

interface Folder {
  name: string;
  hosts: TextFile;
  ca: TextFile;
}

async function readFolder(host: HostReader, name: string): Promise<Folder> {
  const read = (file: string): Promise<TextFile> => readTextFile(host, `${REGISTRIES_FOLDER}/${name}/${file}`);
  const [hosts, ca] = await Promise.all([read(HOSTS_FILE), read(CA_FILE)]);
  return { name, hosts, ca };
}

function convergeHosts({ name, hosts }: Folder, registries: Registries): Change[] {
  const text = hostsToml(name, registries);
  const isOwn = hosts.text?.startsWith(HOSTS_MARK) ?? true;
  if (text === undefined) {
    // Even an empty folder would hide _default from containerd.
    const apply = sh`rm -f -- ${hosts.path}; rmdir --ignore-fail-on-non-empty -- ${`${REGISTRIES_FOLDER}/${name}`}`;
    return isOwn ? removeFile(hosts).map((change) => ({ ...change, apply })) : [];
  }
  if (isOwn) return writeTextFile(hosts, text, PUBLIC);
  throw new TaskFailure(`kprov did not write ${hosts.path}, and will not replace it`, {
    hint: `remove the file, or take ${name} out of kubernetes_registries`,
  });
}

function convergeCa({ name, ca: file }: Folder, registries: Registries): Change[] {
  const ca = registries.get(name)?.ca;
  return ca === undefined ? removeFile(file) : writeTextFile(file, ca, PUBLIC);
}

export const containerdRegistries = roleModule(
  {
    name: 'containerd_registries',
    summary:
      "Writes registries' mirrors and CAs for containerd, and removes those that kprov wrote and no longer wants.",
    keepsSecrets: true,
  },
  step({
    variables: { registries: registriesOf },
    async probe({ registries }, host) {
      const names = new Set([...registries.keys(), ...(await host.read(writtenRegistries, null))]);
      return Promise.all([...names].map((name) => readFolder(host, name)));
    },
    // A folder's hosts.toml goes after its CA, since only that file leads the next run to the folder.
    diff: ({ registries }, folders) => ({
      changes: [convergeCa, convergeHosts].flatMap((converge) =>
        folders.flatMap((folder) => converge(folder, registries)),
      ),
    }),
  }),
);
