// What the logs of Kubernetes' programs say, without their formats.

export interface LogLine {
  /** In milliseconds, by the host's clock. */
  at: number;
  text: string;
}

const QUOTE_LENGTH = 600;
const GIST_LENGTH = 300;

const FATAL =
  /^F\d{4} |^(Error|error|panic|fatal error): |"command failed"|"level":"(fatal|panic)"|level=(fatal|panic)|\[FATAL\]|^flag provided but not defined|^invalid (boolean )?value /;
const ERROR = /^E\d{4} |"level":"(error|warn)".*"error":|level=error|\[ERROR\]/;

/** What a program says when something that it depends on is not up yet, or is slow. */
const TRANSIENT =
  /connection (refused|reset)|deadline exceeded|i\/o timeout|timed out|(handshake|client\.) ?timeout|no route to host|network is unreachable|(could not|couldn't|failed to) connect|leader ?election lost|lost lease|leader changed|PostStartHook|unable to handle the request|is forbidden|unauthorized|context canceled|cannot fetch cluster info|not yet been registered|failed to sync \w+ cache|\bEOF\b/i;

export function isTransient(text: string): boolean {
  return TRANSIENT.test(text);
}

/** The line that says why a program ended. A usage text or a stack trace may follow it. */
export function errorIn(lines: readonly string[]): string | undefined {
  const kept = lines.filter((line) => line.trim() !== '');
  const fatal = kept.findLast((line) => FATAL.test(line));
  return fatal ?? kept.slice(-3).findLast((line) => ERROR.test(line)) ?? kept.at(-1);
}

/** Safe to show: without control characters, bootstrap tokens or a URL's password, and of bounded length. */
export function quoted(text: string, length = QUOTE_LENGTH): string {
  const clean = text
    .replace(/\p{Cc}+/gu, ' ')
    .replace(/\b([a-z0-9]{6})\.[a-z0-9]{16}\b/g, '$1.***')
    .replace(/(:\/\/[^\s/:@]*):[^\s/@]+@/g, '$1:***@')
    .trim();
  // Go wraps errors from the inside out, so the end says most.
  return clean.length > length ? `${clean.slice(0, length / 3)} ... ${clean.slice((-2 * length) / 3)}` : clean;
}

export function unescaped(text: string): string {
  return text.replace(/\\+n/g, ' ').replace(/\\+"/g, '"');
}

/** The line without its time, source and quoting. */
export function gistOf(line: string): string {
  const value = (key: string): string | undefined =>
    new RegExp(`(?:\\b${key}=|"${key}":)"((?:[^"\\\\]|\\\\.)*)"`).exec(line)?.[1];
  const bare = line.replace(/^[IWEF]\d{4} [\d:.]+ +\d+ \S+\] /, '');
  const message = /^"([^"]*)"/.exec(bare)?.[1] ?? value('msg');
  const error = value('err') ?? value('error');
  const parts = message === undefined ? [bare] : [error && message === 'command failed' ? undefined : message, error];
  return quoted(unescaped(parts.filter(Boolean).join(': ')), GIST_LENGTH);
}

/** The same for two lines that differ only in times, ids and counts. */
export function shapeOf(text: string): string {
  return text.replace(/[\da-f]*\d[\da-f]*/g, '#');
}

/** From a file under /var/log/pods. */
export function containerLines(log: string): LogLine[] {
  const matches = [...log.matchAll(/^(\d{4}-\S+) std(?:out|err) [FP] (.*)/gm)];
  return matches.map(([, time = '', text = '']) => ({ at: Date.parse(time), text }));
}
