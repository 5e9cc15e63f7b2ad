import { sh, type Script } from '../../remote/script.ts';
import type { Exit } from '../../remote/shell.ts';
import { TaskFailure } from '../module.ts';
import type { CurlOptions } from './curl.ts';

export interface Response {
  /** -1 when no answer came. */
  status: number;
  message: string;
  url: string;
  redirected: boolean;
  /** By names such as `content_type`. */
  headers: Record<string, string>;
  cookies: Record<string, string>;
  body: string;
}

/** Names that mean something else in a task's result, which a server must not be able to set. */
const RESERVED = ['changed', 'failed', 'skipped', 'unreachable', 'results', 'attempts', 'json', 'content'];

/** The body is followed by one line about the transfer. */
export const RESPONSE_OPTIONS: CurlOptions = {
  'dump-header': '/dev/fd/4',
  'write-out': '\n%{http_code} %{num_redirects} %{url_effective}',
};

/** The headers pass through a pipe of the script's own, since another user could not open the job's stderr again. */
export function withHeadersOnStderr(request: Script): Script {
  return sh`{ headers=$({ ${request}; } 4>&1 >&5) || exit; } 5>&1; printf '%s\n' "$headers" >&2`;
}

export function parseResponse({ status: exit, stdout, stderr }: Exit): Response {
  const text = stderr.toString().trim();
  if (exit === 127) throw new TaskFailure(text);
  if (exit !== 0) return { status: -1, message: text, url: '', redirected: false, headers: {}, cookies: {}, body: '' };

  const end = stdout.lastIndexOf('\n');
  const [code, redirects, url = ''] = stdout
    .subarray(end + 1)
    .toString()
    .split(' ');
  const lastAnswer = text.split(/^(?=HTTP\/)/m).at(-1) ?? '';
  const headers = new Map<string, string>();
  for (const [, field = '', value = ''] of lastAnswer.matchAll(/^([\w-]+):[ \t]*(.*)$/gm)) {
    const name = field.toLowerCase().replaceAll('-', '_');
    if (!RESERVED.includes(name)) headers.set(name, [headers.get(name) ?? [], value].flat().join(', '));
  }
  const cookies = [...text.matchAll(/^set-cookie:\s*([^=;\s]+)=([^;\r\n]*)/gim)];
  return {
    status: Number(code),
    // Loading Node's HTTP with this file would slow every start.
    message: process.getBuiltinModule('node:http').STATUS_CODES[Number(code)] ?? '',
    url,
    redirected: redirects !== '0',
    headers: Object.fromEntries(headers),
    cookies: Object.fromEntries(cookies.map(([, name = '', value = '']) => [name, value])),
    body: stdout.subarray(0, end).toString(),
  };
}
