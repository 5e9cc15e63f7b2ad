import { lines, sh, type Part, type Script } from '../../remote/script.ts';
import type { Exit } from '../../remote/shell.ts';
import type { HostReader, HostWriter, Paths, RunOptions } from '../module.ts';
import retryLoop from './retry.sh';

// The one retry policy for all downloads. It reads the error messages of curl, apt, dnf, containerd and Helm.

/** Seconds before each retry. */
const BACKOFF = [0.5, 1, 2, 4, 8, 8];
/** An attempt that times out takes long, so fewer of those are made. */
const MAX_TIMEOUTS = 3;

// These must mean the same to JavaScript and to `grep -E`. dnf quotes curl's exit status too.
const curlStatus = (statuses: string): string => `[Cc]url(:| error) \\((${statuses})\\)`;
const STATUS = '(408|429|5[0-9][0-9])';
const HTTP_ERROR = `(error:|[Cc]ode:?|response) ${STATUS}($|[^0-9])| ${STATUS} +[A-Z][a-zA-Z]`;
const TIMEOUT = `${curlStatus('28')}|timed out|i/o timeout|handshake timeout|[Tt]imeout awaiting|Client.Timeout|No data came`;

/** Whatever is not here is permanent: a 404, a refused login, a certificate or signature that is not trusted. */
const TRANSIENT: readonly (readonly [pattern: string, cause: string])[] = [
  [HTTP_ERROR, 'the server is busy or failing'],
  ['toomanyrequests|Too Many Requests|Service Unavailable|Bad Gateway', 'the server is busy or failing'],
  [`${curlStatus('5|6')}|Temporary failure|server misbehaving`, 'the name lookup failed'],
  [TIMEOUT, 'it timed out'],
  [
    `${curlStatus('7')}|(Could not|Unable to) connect|[Cc]onnection refused|[Nn]o route to host|[Nn]etwork is unreachable`,
    'the server cannot be reached',
  ],
  [
    `${curlStatus('16|18|52|55|92')}|reset by peer|[Bb]roken pipe|(: |unexpected )(EOF|eof)|SSL_ERROR_SYSCALL|stream error|GOAWAY`,
    'the connection broke',
  ],
  [
    'Connection failed|Error reading from server|non-properly terminated|Error in the pu(ll|sh) function|system call error',
    'the connection broke',
  ],
  // containerd can take a failed answer for the manifest, if the registry sends no digest with it.
  ['content size of zero|unexpected commit (size|digest)|short read', 'the registry sent incomplete data'],
  ['Mirror sync in progress', 'the mirror is being updated'],
];

/** Why the download may succeed at another attempt. It quotes nothing, since an error may hold a signed URL. */
export function transientCause(errors: string): string | undefined {
  return TRANSIENT.find(([pattern]) => new RegExp(pattern, 'm').test(errors))?.[1];
}

/**
 * Calls `attempt` until its errors are not transient or the retries are used up, and returns the last outcome.
 * The attempt runs `backoff` on the host first. That also makes each script distinct, so no cached read answers it.
 */
export async function retrying<Outcome>(
  host: HostReader,
  what: string,
  attempt: (backoff: Script | undefined) => Promise<Outcome>,
  errorsOf: (outcome: Outcome) => string,
): Promise<Outcome> {
  let outcome = await attempt(undefined);
  let timeouts = 0;
  for (const [retry, seconds] of BACKOFF.entries()) {
    const errors = errorsOf(outcome);
    const cause = transientCause(errors);
    if (cause === undefined || (new RegExp(TIMEOUT).test(errors) && ++timeouts === MAX_TIMEOUTS)) break;
    host.notice(`could not download ${what}: ${cause}; retry ${retry + 1} of ${BACKOFF.length} in ${seconds} s`);
    outcome = await attempt(sh`: ${retry}; sleep ${seconds}`);
  }
  return outcome;
}

export interface Download {
  /** Follows "could not download", and is shown. */
  what: string;
  /** Must be safe to run again. */
  script: Script;
  /** The part of a failed script's output that is about downloads. The default is all of stderr. */
  errorsOf?: (exit: Exit) => string;
}

function retryScript(host: HostReader, download: Download, run: (script: Script) => Promise<Exit>): Promise<Exit> {
  const { what, script, errorsOf = ({ stderr }: Exit): string => stderr.toString() } = download;
  return retrying(
    host,
    what,
    (backoff) => run(backoff ? lines([backoff, script]) : script),
    (exit) => (exit.status === 0 ? '' : errorsOf(exit)),
  );
}

/** `host.query`, with retries. `paths` are those of the host that the answer also depends on. */
export function queryDownload(host: HostReader, download: Download, paths?: Paths): Promise<Exit> {
  return retryScript(host, download, (script) => host.query(script, { outside: true, paths }));
}

/** `host.attempt`, with retries. */
export function attemptDownload(host: HostWriter, download: Download, options?: RunOptions): Promise<Exit> {
  return retryScript(host, download, (script) => host.attempt(script, options));
}

/**
 * The same policy as a loop on the host, for a download that is only a part of a script, or runs in the background.
 * It prints a line for each retry, in place of the command's output, and a final failure on stderr.
 */
export function retryingOnHost(what: Part, command: Script): Script {
  const transient = TRANSIENT.map(([pattern]) => pattern).join('|');
  const loop = retryLoop(sh`${what}`, transient, TIMEOUT, MAX_TIMEOUTS, BACKOFF.join(' '), sh`"$@"`);
  return sh`(download() (${command}); ${loop})`;
}
