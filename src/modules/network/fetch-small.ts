import type { HostReader } from '../module.ts';
import { curl, shownUrl, SILENCE_SECONDS } from './curl.ts';
import { queryDownload } from './retry.ts';

export type Fetched = { content: Buffer } | { problem: string };

/** Still long enough for the resolver to get past one silent name server. */
const OPTIONAL_SILENCE_SECONDS = 8;

/**
 * Has the host fetch something that a probe needs, such as a key or a manifest.
 * What the caller can do without is `optional`: it gets one brief attempt, so that a dead server delays no run.
 */
export async function fetchSmall(host: HostReader, url: string, { optional = false } = {}): Promise<Fetched> {
  const options = { location: true, fail: true, 'max-time': 100, 'max-filesize': 16 * 2 ** 20 };
  const timeout = optional ? OPTIONAL_SILENCE_SECONDS : SILENCE_SECONDS;
  const script = curl({ url, timeout, validate_certs: true }, options);
  const { status, stdout, stderr } = await (optional
    ? host.query(script, { outside: true })
    : queryDownload(host, { what: shownUrl(url), script }));
  if (status === 0) return { content: stdout };
  return { problem: status === 127 ? 'curl is not installed' : (stderr.toString().split('\n')[0] ?? '') };
}
