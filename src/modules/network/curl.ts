import { InputError } from '../../diagnostics/diagnostic.ts';
import { lines, sh, type Script } from '../../remote/script.ts';
import { mapOf, Type, type Static, type TObject } from '../../schema/types.ts';
import { requireProgram } from '../files/programs.ts';
import { flag, text } from '../schemas.ts';
import { USE_PROXY } from './proxy.ts';

export const REQUEST_PARAMS = {
  url: Type.String({ description: 'The address, as the host reaches it.' }),
  headers: Type.Optional(mapOf(Type.String(), { description: 'Headers to send.' })),
  url_username: text('The user for HTTP authentication.'),
  url_password: text('The password for HTTP authentication.'),
  force_basic_auth: flag(false, 'Send the credentials at once, without waiting to be asked for them.'),
  validate_certs: flag(true, "Check the server's certificate."),
  ca_path: text('A file on the host with the certificates to trust.'),
  client_cert: text("A file on the host with the client's certificate, in PEM."),
  client_key: text('A file on the host with the key of that certificate.'),
  use_proxy: flag(true, "Honour the environment's proxy variables, or `kubernetes_http_proxy`."),
  http_agent: text('The User-Agent header.'),
};

export const UNSUPPORTED_IN_REQUESTS = {
  ciphers: "remove it: the host's TLS settings apply",
  decompress: 'remove it: compression is not asked for',
  unredirected_headers: 'remove it: Authorization and Cookie never follow a redirect to another host',
  use_gssapi: 'run `curl --negotiate` with `command`',
  use_netrc: 'give "url_username" and "url_password"',
};

export interface CurlRequest extends Partial<Static<TObject<typeof REQUEST_PARAMS>>> {
  url: string;
  /** Seconds that the server may stay silent. */
  timeout: number;
  validate_certs: boolean;
}

/** curl's long options. Those that are false or undefined are left out. */
export type CurlOptions = Record<string, string | number | boolean | undefined | readonly string[]>;

export function checkRequest({ url, headers = {} }: CurlRequest, protocols: readonly string[]): void {
  if (!URL.canParse(url) || !protocols.some((protocol) => url.toLowerCase().startsWith(`${protocol}://`))) {
    throw new InputError({ message: `the URL must start with ${protocols.map((name) => `${name}://`).join(' or ')}` });
  }
  for (const [name, value] of Object.entries(headers)) {
    if (!/^[\w!#$%&'*+.^`|~-]+$/.test(name) || /[\r\n]/.test(value)) {
      throw new InputError({ message: `the header "${name}" must be one word, with a value of one line` });
    }
  }
}

/** Without credentials and query, which may be secret. */
export function shownUrl(url: string): string {
  const { protocol, host, pathname } = new URL(url);
  return `${protocol}//${host}${pathname}`;
}

export const REQUIRE_CURL = requireProgram('curl');

/** One pipeline that prints the response's body. Its settings reach curl on pipes, so no process list shows them. */
export function curl(request: CurlRequest, options: CurlOptions, body?: string): Script {
  const config = formatConfig({
    url: request.url,
    globoff: true,
    silent: true,
    'show-error': true,
    'proto-redir': '=http,https',
    'connect-timeout': request.timeout,
    'speed-time': request.timeout,
    'speed-limit': 1,
    // "Name;" is how curl is told to send a header that is empty.
    header: Object.entries(request.headers ?? {}).map(([name, value]) =>
      value === '' ? `${name};` : `${name}: ${value}`,
    ),
    user: request.url_username === undefined ? undefined : `${request.url_username}:${request.url_password ?? ''}`,
    anyauth: request.url_username !== undefined && request.force_basic_auth !== true,
    insecure: !request.validate_certs,
    cacert: request.ca_path,
    cert: request.client_cert?.replace(/[\\:]/g, '\\$&'),
    key: request.client_key,
    noproxy: request.use_proxy === false && '*',
    'user-agent': request.http_agent,
    ...options,
  });
  if (body === undefined) return sh`printf %s ${config} | { ${USE_PROXY}; curl -q -K -; }`;
  return sh`printf %s ${config} | { ${USE_PROXY}; printf %s ${body} | curl -q -K /dev/fd/3 --data-binary @-; } 3<&0`;
}

/** Prints the content, following redirects, and fails on any status but success. */
export function download(request: CurlRequest): Script {
  return lines([REQUIRE_CURL, curl(request, { location: true, fail: true })]);
}

/** Seconds that a server may stay silent. That includes the name lookup, where each silent name server costs five. */
export const SILENCE_SECONDS = 30;

/** Seconds that a download may take in all. A stalled one ends much sooner. */
export const DOWNLOAD_SECONDS = 3600;

function formatConfig(options: CurlOptions): string {
  const escapes: Record<string, string> = { '\n': 'n', '\r': 'r' };
  const quoted = (value: string): string => `"${value.replace(/["\\\n\r]/g, (mark) => `\\${escapes[mark] ?? mark}`)}"`;
  return Object.entries(options)
    .flatMap(([name, values]) =>
      [values].flat().map((value) => {
        if (value === undefined || value === false) return '';
        return value === true ? `${name}\n` : `${name} = ${quoted(String(value))}\n`;
      }),
    )
    .join('');
}
