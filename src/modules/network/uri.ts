import { InputError } from '../../diagnostics/diagnostic.ts';
import { sh, type Script } from '../../remote/script.ts';
import { fields, isMap, mapOf, Type, type Static } from '../../schema/types.ts';
import { parseJson } from '../../template/numerals.ts';
import { unlessThrown } from '../../unless-thrown.ts';
import { pathExists } from '../files/paths.ts';
import { defineModule, TaskFailure, type HostReader } from '../module.ts';
import { flag, hostPath, integer, optional, text } from '../schemas.ts';
import { checkRequest, curl, REQUEST_PARAMS, REQUIRE_CURL, shownUrl, UNSUPPORTED_IN_REQUESTS } from './curl.ts';
import { parseResponse, RESPONSE_OPTIONS, withHeadersOnStderr, type Response } from './response.ts';

const READING_METHODS = ['GET', 'HEAD'];
const CONTENT_TYPES = {
  raw: undefined,
  json: 'application/json',
  'form-urlencoded': 'application/x-www-form-urlencoded',
};

const params = fields({
  ...REQUEST_PARAMS,
  method: Type.String({
    default: 'GET',
    pattern: '^[A-Za-z]+$',
    expected: 'an HTTP method such as GET or POST',
    description: '`plan` sends GET and HEAD too, unless a change comes before them. Any other counts as a command.',
  }),
  body: Type.Optional(Type.Unknown({ description: 'Text, or data to encode as `body_format` says.' })),
  body_format: Type.Enum(['raw', 'json', 'form-urlencoded'], {
    default: 'raw',
    description: 'How to encode the body. It sets Content-Type unless `headers` does.',
  }),
  status_code: Type.Array(Type.Integer(), { default: [200], description: 'The statuses that mean success.' }),
  return_content: flag(false, 'Put the body in `content` of the result. A JSON body is always in `json`.'),
  follow_redirects: Type.Enum(['safe', 'all', 'none', 'urllib2'], {
    default: 'safe',
    description: '`safe` and `urllib2` follow the redirects of GET and HEAD only.',
  }),
  timeout: integer(30, 1, 'Seconds that the server may stay silent.'),
  unix_socket: text('A socket on the host to connect to instead of the address.'),
  creates: Type.Optional(hostPath('Send nothing if this path exists.')),
  removes: Type.Optional(hostPath('Send nothing unless this path exists.')),
});
type Params = Static<typeof params>;
type Wanted = Params & { script: Script };

const UriResult = fields(
  optional({
    status: Type.Integer({ description: 'The HTTP status, or -1 if no answer came.' }),
    msg: Type.String({ description: 'The status in words, or why nothing was sent.' }),
    url: Type.String({ description: 'The address after any redirects.' }),
    redirected: Type.Boolean(),
    cookies: mapOf(Type.String(), { description: 'The cookies that the server set.' }),
    cookies_string: Type.String({ description: 'The same as a Cookie header.' }),
    content: Type.String({ description: 'The body, with `return_content` or after a failure.' }),
    json: Type.Unknown({ description: 'The body, if it is JSON.' }),
  }),
  { additionalProperties: Type.String({ description: 'Each header, under a name such as `content_type`.' }) },
);

export const uri = defineModule({
  name: 'uri',
  summary: 'Sends an HTTP request from the host, with curl.',
  params,
  result: UriResult,
  writtenAsJson: ['body'],
  aliases: { user: 'url_username', password: 'url_password' },
  unsupported: {
    ...UNSUPPORTED_IN_REQUESTS,
    dest: 'download to a file with `get_url`',
    src: 'pass the text as "body"',
    remote_src: 'read the file with `slurp` and pass its text as "body"',
    force: 'send `Cache-Control: no-cache` in "headers"',
  },
  reports: true,
  prepare(given): Wanted {
    checkRequest(given, ['https', 'http']);
    const wanted = { ...given, method: given.method.toUpperCase() };
    return { ...wanted, script: requestScript(wanted) };
  },
  async probe(wanted, host): Promise<{ skipReason?: string | undefined; response?: Response }> {
    const skipReason = await reasonToSendNothing(wanted, host);
    if (skipReason !== undefined || !READING_METHODS.includes(wanted.method)) return { skipReason };
    return { response: parseResponse(await host.query(wanted.script, { outside: true })) };
  },
  diff(wanted, { skipReason, response }) {
    if (skipReason !== undefined) return { result: { msg: skipReason } };
    if (response) return { result: resultOrFailure(wanted, response) };
    return {
      changes: [
        {
          summary: `${wanted.method} ${shownUrl(wanted.url)}`,
          command: { certain: (wanted.creates ?? wanted.removes) !== undefined },
          apply: async (host) => resultOrFailure(wanted, parseResponse(await host.attempt(wanted.script))),
        },
      ],
    };
  },
});

async function reasonToSendNothing({ creates, removes }: Params, host: HostReader): Promise<string | undefined> {
  const [created, remains] = await Promise.all([pathExists(host, creates), pathExists(host, removes)]);
  if (created === true) return `skipped, since ${creates ?? ''} exists`;
  return remains === false ? `skipped, since ${removes ?? ''} does not exist` : undefined;
}

function requestScript(given: Params): Script {
  const { method, follow_redirects: redirects } = given;
  const isReading = READING_METHODS.includes(method);
  // An empty body gives the Content-Length that servers require of these methods.
  const body = encodeBody(given) ?? (['POST', 'PUT', 'PATCH'].includes(method) ? '' : undefined);
  if (method === 'HEAD' && body !== undefined) throw new InputError({ message: 'a HEAD request has no "body"' });
  const type = CONTENT_TYPES[given.body_format];
  const hasType = Object.keys(given.headers ?? {}).some((name) => name.toLowerCase() === 'content-type');
  const headers = type === undefined || hasType ? given.headers : { ...given.headers, 'Content-Type': type };
  const options = {
    ...RESPONSE_OPTIONS,
    ...(method === 'HEAD' ? { head: true, output: '/dev/null' } : { request: method }),
    location: redirects === 'all' || (redirects !== 'none' && isReading),
    // The method stays the same after a redirect, so its body must too.
    post301: true,
    post302: true,
    post303: true,
    'unix-socket': given.unix_socket,
  };
  return sh`${REQUIRE_CURL}; ${withHeadersOnStderr(curl({ ...given, headers }, options, body))}`;
}

function encodeBody({ body, body_format: format }: Params): string | undefined {
  if (body == null) return undefined;
  if (typeof body === 'string') return body;
  if (format === 'json' || typeof body !== 'object') return JSON.stringify(body);
  if (format === 'raw') throw new InputError({ message: '"body" is not text', hint: 'add `body_format: json`' });
  const pairs: unknown[] = isMap(body) ? Object.entries(body) : [body].flat();
  const form = new URLSearchParams();
  for (const pair of pairs) {
    if (!Array.isArray(pair) || pair.length !== 2)
      throw new InputError({ message: 'a form is a map, or a list of pairs' });
    for (const value of [pair[1] as unknown].flat()) {
      if (value != null) form.append(String(pair[0]), typeof value === 'string' ? value : JSON.stringify(value));
    }
  }
  return form.toString();
}

function resultOrFailure(
  wanted: Params,
  { status, message, url, redirected, headers, cookies, body }: Response,
): Static<typeof UriResult> {
  const isWanted = wanted.status_code.includes(status);
  const result = {
    ...headers,
    status,
    msg: message,
    url: redirected ? url : wanted.url,
    redirected,
    cookies,
    cookies_string: Object.entries(cookies)
      .map(([name, value]) => `${name}=${value}`)
      .join('; '),
    ...((wanted.return_content || !isWanted) && { content: body }),
    ...(/[/+]json\b/.test(headers.content_type ?? '') && unlessThrown(() => ({ json: parseJson(body) }))),
  };
  if (isWanted) return result;
  const request = `${wanted.method} ${shownUrl(wanted.url)}`;
  if (status === -1) throw new TaskFailure(`${request} got no answer`, { detail: message, result });
  throw new TaskFailure(`${request} gave status ${status}, not ${wanted.status_code.join(' or ')}`, { result });
}
