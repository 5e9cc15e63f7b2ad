import { TaskFailure, type Change, type HostReader, type HostWriter, type Reader } from '../../modules/module.ts';
import { lines, sh, type Script } from '../../remote/script.ts';
import { textsIn, valueAt } from '../../schema/types.ts';
import { jsonIn } from '../../unless-thrown.ts';
import { itemsOf, keyOf, type List, type Pod } from '../model/objects.ts';
import { ADMIN_CONF, API_SERVER_MANIFEST, CA_CERTIFICATE } from '../model/paths.ts';
import { IN_SCRATCH } from './shell.ts';

export interface ApiRequest {
  path: string;
  method?: 'POST' | 'PATCH' | 'DELETE';
  body?: unknown;
  contentType?: string;
}

export interface ApiResponse<Body = unknown> {
  /** 0 when the server did not answer. */
  status: number;
  /** Undefined unless the request succeeded with JSON. */
  body: Body | undefined;
  /** Why it did not succeed. */
  problem: string | undefined;
}

/** Ends each response. JSON holds no control characters. */
const SEPARATOR = '\x1e';

/**
 * Talks to the API server of the master that it runs on, as the cluster's admin. One curl sends all the requests
 * over one connection, in a fraction of the time that kubectl takes to start.
 */
export const api = {
  slow: true,
  script: (requests) =>
    lines([
      IN_SCRATCH,
      sh`[ -r ${ADMIN_CONF} ] || { echo ${`there is no ${ADMIN_CONF}`} >&2; exit 0; }
      sed -nE 's/^ *client-(certificate|key)-data: //p' ${ADMIN_CONF} | base64 -d >client.pem
      server=$(sed -n 's/.*advertise-address.endpoint: //p' ${API_SERVER_MANIFEST} 2>/dev/null)
      common="--cacert "${CA_CERTIFICATE}" --cert client.pem --connect-to ::\${server:-127.0.0.1:6443}"`,
      ...requests.map(({ body }, index) => body !== undefined && sh`printf %s ${JSON.stringify(body)} >${index}`),
      sh`curl -q -sS --fail-early ${requests.map(curlArguments)}; true`,
    ]),
  parse({ stdout, stderr }, requests) {
    const parts = stdout.toString().split(SEPARATOR);
    const curlError = stderr
      .toString()
      .trim()
      .replace(/^curl: \(\d+\) /, '');
    return requests.map((_, index) => responseOf(Number(parts[2 * index + 1] ?? 0), parts[2 * index] ?? '', curlError));
  },
} satisfies Reader<ApiRequest, ApiResponse>;

function curlArguments({ path, method, body, contentType = 'application/json' }: ApiRequest, index: number): Script {
  const sending = body !== undefined && ['-H', `Content-Type: ${contentType}`, '--data-binary', `@${index}`];
  const options = ['--noproxy', '*', '--globoff', '--connect-timeout', 3, '--max-time', 60, '--user-agent', 'kprov'];
  // A change may be waiting for admission webhooks, but silence after a question means that the server is stuck.
  if (!method) options.push('--speed-limit', 1, '--speed-time', 10);
  // Every API server's certificate has the name "kubernetes".
  return sh`${index > 0 && '--next'} $common ${options} -w ${`${SEPARATOR}%{http_code}${SEPARATOR}`} -X ${method ?? 'GET'} ${sending} ${`https://kubernetes${path}`}`;
}

function responseOf(status: number, text: string, curlError: string): ApiResponse {
  const body = jsonIn(text);
  // Health checks answer in plain text, and a response that was cut short is reported below.
  if (body === undefined && text.startsWith('{')) status = 0;
  if (status >= 200 && status < 300) return { status, body, problem: undefined };
  if (status === 0) return { status, body: undefined, problem: `the API server does not answer: ${curlError}` };
  const failedChecks = text.match(/^\[-\].*/gm)?.join('; ');
  const [reason = failedChecks ?? text.trim()] = textsIn(valueAt(body, ['message']));
  return { status, body: undefined, problem: `the API server answers ${status}: ${reason}` };
}

/** For a GET or a dry run, which are all that a probe may send. */
export function ask<Body>(master: HostReader, request: string | ApiRequest): Promise<ApiResponse<Body>> {
  // eslint-disable-next-line @typescript-eslint/no-unsafe-type-assertion -- the server has validated it by its kind
  return master.read(api, typeof request === 'string' ? { path: request } : request) as Promise<ApiResponse<Body>>;
}

/** The first problem, apart from an object that does not exist. */
export function problemIn(...responses: readonly ApiResponse[]): string | undefined {
  return responses.find(({ status, problem }) => problem !== undefined && status !== 404)?.problem;
}

/** Undefined for an object that does not exist. */
export async function get<Body>(master: HostReader, path: string): Promise<Body | undefined> {
  const response = await ask<Body>(master, path);
  const problem = problemIn(response);
  if (problem !== undefined) throw new TaskFailure(problem);
  return response.body;
}

export async function list<Item>(master: HostReader, path: string): Promise<Item[]> {
  return itemsOf(await get<List<Item>>(master, path));
}

export function mergePatch(master: HostWriter, path: string, body: object, tolerated?: number[]): Promise<undefined> {
  return send(master, { method: 'PATCH', path, body, contentType: 'application/merge-patch+json' }, tolerated);
}

/** Unlike a merge patch, it changes single entries of lists. */
export function strategicPatch(master: HostWriter, path: string, body: object): Promise<undefined> {
  return send(master, { method: 'PATCH', path, body, contentType: 'application/strategic-merge-patch+json' });
}

/** kubectl as the cluster's admin, for what takes more than one request. */
export const KUBECTL = sh`kubectl --kubeconfig ${ADMIN_CONF} --cache-dir "$KPROV_TMP/kubectl"`;

/** Keeps curl's arguments far below the kernel's limit. */
const REQUESTS_PER_CURL = 200;

/** Makes changes in order, and leaves each outcome to the caller. */
export async function sendAll(master: HostWriter, requests: readonly ApiRequest[]): Promise<ApiResponse[]> {
  const responses: ApiResponse[] = [];
  for (let i = 0; i < requests.length; i += REQUESTS_PER_CURL) {
    const batch = requests.slice(i, i + REQUESTS_PER_CURL);
    responses.push(...api.parse(await master.attempt(api.script(batch)), batch));
  }
  return responses;
}

/** Makes a change. A status in `tolerated` is no failure. */
export async function send(master: HostWriter, request: ApiRequest, tolerated: number[] = []): Promise<undefined> {
  const [response] = await sendAll(master, [request]);
  if (response?.problem !== undefined && !tolerated.includes(response.status)) throw new TaskFailure(response.problem);
}

/** An object that is gone already is no failure. */
export function deletion(summary: string, path: string): Change {
  return { summary, apply: (master) => send(master, { method: 'DELETE', path }, [404]) };
}

/** It does not wait for a kubelet to agree. */
export function deleteOrphan(pod: Pod): Change {
  const path = `/api/v1/namespaces/${pod.metadata.namespace ?? ''}/pods/${pod.metadata.name}?gracePeriodSeconds=0`;
  return deletion(`delete the pod ${keyOf(pod)}, whose Node is gone`, path);
}

/** 401 comes from a live server that allows no anonymous requests. */
export function apiAnswersAt(address: string): Script {
  const curl = sh`curl -q -sk --noproxy '*' --max-time 4 -o /dev/null -w '%{http_code}' ${`https://${address}:6443/readyz`}`;
  return sh`case $(${curl}) in 200 | 401) ;; *) false ;; esac`;
}
