import { InputError } from '../../diagnostics/diagnostic.ts';
import { readTextFile, removeFile, writeTextFile } from '../../modules/files/write.ts';
import { TaskFailure, type Change } from '../../modules/module.ts';
import { curl } from '../../modules/network/curl.ts';
import { PROXY_FILE } from '../../modules/network/proxy.ts';
import { quote } from '../../remote/script.ts';
import { CLUSTER_SETTINGS, rangesOf, type ClusterSettings } from '../model/cluster-settings.ts';
import { CONTAINERD_PROXY_DROP_IN, CONTAINERD_PROXY_FILE } from '../model/paths.ts';
import { hostOf, networkOf } from '../model/ranges.ts';
import { oneOf, roleModule, step } from '../role/module.ts';
import { clusterPlan, nodePlan, variable, variables, type HostVariables } from '../role/variables.ts';
import { HOST_VARIABLES } from './variables.ts';

const VARIABLE = 'kubernetes_http_proxy';

const HEADER = `# Written by kprov, format 1. Change it through ${VARIABLE}.\n`;

/** systemd would show an `Environment=` to every user, password and all. */
const DROP_IN_TEXT = `${HEADER}[Service]\nEnvironmentFile=-${CONTAINERD_PROXY_FILE}\n`;

export interface HttpProxy {
  /** With the login. */
  url: string;
  /** Without it. */
  origin: string;
  /** What is reached directly, apart from the nodes. */
  direct: string[];
}

export function httpProxyOf(controller: HostVariables): HttpProxy | undefined {
  const given = variable(HOST_VARIABLES, VARIABLE)(controller);
  if (given === null) return undefined;
  const mistake = (message: string, hint?: string): InputError =>
    new InputError({ message, hint, about: { variables: [[VARIABLE]] } });
  const url = URL.canParse(given.url) ? new URL(given.url) : undefined;
  if (url?.pathname !== '/' || url.search + url.hash !== '')
    throw mistake(`the url of ${VARIABLE} must be a host and port`, 'give a login in username and password');
  if ((given.username === undefined) !== (given.password === undefined))
    throw mistake(`${VARIABLE} needs both username and password`);
  if (given.username !== undefined) url.username = encodeURIComponent(given.username);
  if (given.password !== undefined) url.password = encodeURIComponent(given.password);
  // Left out, the port would be 1080 to curl and 80 to the others.
  const address = `${url.hostname}:${url.port || (url.protocol === 'https:' ? 443 : 80)}`;
  // systemd and sh disagree on how to escape a quote.
  const login = url.username && `${url.username}:${url.password}@`.replaceAll("'", '%27');
  return {
    url: `${url.protocol}//${login}${address}`,
    origin: `${url.protocol}//${address}`,
    direct: [...clusterDestinations(variables(CLUSTER_SETTINGS)(controller)), ...(given.no_proxy ?? [])],
  };
}

/** For sh and systemd alike. Programs differ in which case they read. */
export function proxyEnvironment({ url, direct }: HttpProxy, nodes: readonly string[]): string {
  const variables = { http_proxy: url, https_proxy: url, no_proxy: [...new Set([...direct, ...nodes])].join() };
  const lines = Object.entries(variables).flatMap(([name, value]) =>
    [name, name.toUpperCase()].map((spelling) => `${spelling}=${quote(value)}\n`),
  );
  return HEADER + lines.join('');
}

function clusterDestinations(settings: ClusterSettings): string[] {
  const { kubernetes_api_endpoint: endpoint, kubernetes_dns_domain: domain } = settings;
  const { podRanges, serviceRanges } = rangesOf(settings);
  const own = ['localhost', '127.0.0.1', '::1', '.svc', `.${domain}`, ...podRanges, ...serviceRanges];
  return endpoint === null ? own : [...own, hostOf(endpoint)];
}

const PRIVATE = { mode: '0600', parents: true };

/** curl's statuses for a proxy whose name is unknown, and for one that refuses the connection. */
const UNREACHED = [5, 7];
const TIMED_OUT = 28;

/**
 * containerd comes up well with a proxy that is dead, so no rolling update would notice one. It is tried before it is written.
 * Only the proxy is judged: it may rightly deny the registry, where a mirror serves the images.
 */
function tryProxy({ url, origin }: HttpProxy, registry: string): Change {
  const request = { url: `https://${registry}/v2/`, timeout: 10, validate_certs: true };
  const options = { proxy: url, noproxy: '', output: '/dev/null', 'write-out': '%{http_connect} %{time_connect}' };
  return {
    summary: `try the proxy ${origin}`,
    async apply(host) {
      const { status, stdout, stderr } = await host.attempt(curl(request, options));
      const [answer, connectedAfter] = stdout.toString().split(' ').map(Number);
      if (answer === 407) throw new TaskFailure(`the proxy ${origin} wants another username or password`);
      if (answer === 0 && (UNREACHED.includes(status) || (status === TIMED_OUT && connectedAfter === 0)))
        throw new TaskFailure(`the proxy ${origin} cannot be reached`, { detail: stderr.toString().trim() });
      return undefined;
    },
  };
}

const imageRepository = variable(CLUSTER_SETTINGS, 'kubernetes_image_repository');

const forDownloads = step({
  variables: { proxy: httpProxyOf, cluster: clusterPlan, images: imageRepository },
  probe: (_, host) => readTextFile(host, PROXY_FILE),
  diff({ proxy, cluster: { masters, nodes }, images }, file) {
    if (!proxy) return { changes: removeFile(file) };
    const addresses = [...masters.map(({ ip }) => ip), ...Object.values(nodes).flatMap(({ ips }) => ips)].sort();
    const trial = file.text?.includes(quote(proxy.url)) ? [] : [tryProxy(proxy, images.replace(/\/.*/, ''))];
    return { changes: [...trial, ...writeTextFile(file, proxyEnvironment(proxy, addresses), PRIVATE)] };
  },
});

const forContainerd = step({
  variables: { proxy: httpProxyOf, plan: nodePlan },
  probe: (_, host) =>
    Promise.all([
      readTextFile(host, CONTAINERD_PROXY_FILE),
      readTextFile(host, CONTAINERD_PROXY_DROP_IN),
      Promise.resolve(host.facts),
    ]),
  diff({ proxy, plan }, [file, dropIn, { addresses }]) {
    if (!proxy) return { changes: [...removeFile(dropIn), ...removeFile(file)] };
    // The subnets stand for the nodes, since a list of them would restart every containerd whenever one joins.
    const subnets = plan.ips.map((ip) =>
      networkOf(`${ip}/${addresses.find(({ address }) => address === ip)?.prefix ?? 32}`),
    );
    return {
      changes: [
        ...writeTextFile(file, proxyEnvironment(proxy, subnets), PRIVATE),
        ...writeTextFile(dropIn, DROP_IN_TEXT, { mode: '0644', parents: true }),
      ],
    };
  },
});

export const httpProxy = roleModule(
  {
    name: 'kubernetes_http_proxy',
    summary: "Sets the HTTP proxy for a node's downloads, or for containerd's pulls.",
    keepsSecrets: true,
  },
  oneOf('for', { downloads: forDownloads, containerd: forContainerd }),
);
