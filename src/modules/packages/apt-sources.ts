import { TaskFailure, type HostReader } from '../module.ts';
import { configFiles, type ConfigFile } from '../system/config-files.ts';
import { withoutCredentials } from '../system/credentials.ts';

export const SOURCES_FOLDER = '/etc/apt/sources.list.d';

/** One suite of one repository, as a file lists it. */
export interface AptSource {
  file: string;
  /** Without credentials or a trailing slash. */
  uri: string;
  suite: string;
  /** Empty when the source names no key. */
  signedBy: string;
}

export function plainUri(uri: string): string {
  return withoutCredentials(uri).replace(/\/+$/, '');
}

export function aptSourceFiles(host: HostReader): Promise<ConfigFile[]> {
  return host.read(configFiles, ['/etc/apt/sources.list', `${SOURCES_FOLDER}/*.list`, `${SOURCES_FOLDER}/*.sources`]);
}

export async function aptSources(host: HostReader): Promise<AptSource[]> {
  return (await aptSourceFiles(host)).flatMap(parseSources);
}

/** Reads either format of sources.list(5), leaving out what is disabled. */
export function parseSources({ path, text }: ConfigFile): AptSource[] {
  const entries = path.endsWith('.sources')
    ? text.split(/\n\s*\n/).flatMap(parseStanza)
    : text.split('\n').flatMap(parseLine);
  return entries.map((entry) => ({ ...entry, file: path, uri: plainUri(entry.uri) }));
}

function parseLine(line: string): Omit<AptSource, 'file'>[] {
  const [, options = '', uri, suite = ''] = /^\s*deb(?:-src)?\s+(?:\[(.*?)\]\s*)?(\S+)\s+([^\s#]+)/.exec(line) ?? [];
  return uri === undefined ? [] : [{ uri, suite, signedBy: /signed-by=(\S+)/.exec(options)?.[1] ?? '' }];
}

function parseStanza(stanza: string): Omit<AptSource, 'file'>[] {
  const unfolded = stanza.replace(/^#.*\n?/gm, '').replace(/\n[ \t]+/g, ' ');
  const words = (field: string): string[] =>
    new RegExp(`^${field}:(.*)`, 'im').exec(unfolded)?.[1]?.match(/\S+/g) ?? [];
  if (/^(no|false)$/i.test(words('Enabled').join())) return [];
  const signedBy = words('Signed-By').join();
  return words('URIs').flatMap((uri) => words('Suites').map((suite) => ({ uri, suite, signedBy })));
}

/** apt refuses to read any source at all once two entries for one suite disagree on its key. */
export function assertNoKeyConflict(added: readonly AptSource[], others: readonly AptSource[]): void {
  const conflict = others.find((other) =>
    added.some(({ uri, suite, signedBy }) => uri === other.uri && suite === other.suite && signedBy !== other.signedBy),
  );
  if (!conflict) return;
  throw new TaskFailure(`${conflict.file} already lists ${conflict.uri} with another key, and apt would refuse both`, {
    hint: `remove that entry from ${conflict.file}, or name the same key in both`,
  });
}
