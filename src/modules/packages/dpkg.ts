import { sh } from '../../remote/script.ts';
import { byLine, predict, type Prediction, type Reader } from '../module.ts';
import type { Installed } from './request.ts';

export interface DebRecord extends Installed {
  /** `partial` is what an interrupted dpkg leaves, and `configuration` what removing without purging does. */
  presence: 'complete' | 'partial' | 'configuration';
}

export const DPKG_DATABASE = ['/var/lib/dpkg'];

const FORMAT = '${Package} ${Architecture} ${db:Status-Abbrev} ${Version}\\n';
/** By the second letter of dpkg's status. Pending triggers (`W`, `t`) leave a package usable. */
const PRESENCE: Record<string, DebRecord['presence']> = {
  i: 'complete',
  W: 'complete',
  t: 'complete',
  c: 'configuration',
};

/** Keys are `name` or `name:architecture`. Undefined when nothing of the package is on the host. */
export const debRecord = {
  paths: () => DPKG_DATABASE,
  // Status 1 only says that some name is unknown.
  script: (names) => sh`dpkg-query -W -f ${FORMAT} -- ${names.map((name) => name.split(':')[0])} || [ $? = 1 ]`,
  parse({ stdout }, names) {
    const found = new Map<string, DebRecord>();
    const rows = stdout.toString().matchAll(/^(\S+) (\S*) (.)([^n]). (\S*)$/gm);
    for (const [, name = '', architecture = '', selection, state = '', version = ''] of rows) {
      const record = { version, held: selection === 'h', presence: PRESENCE[state] ?? 'partial' };
      found.set(`${name}:${architecture}`, record);
      if (found.get(name)?.presence !== 'complete') found.set(name, record);
    }
    return names.map((name) => found.get(name) ?? found.get(name.replace(/:.*/, ':all')));
  },
} satisfies Reader<string, DebRecord | undefined>;

export function fullyInstalled(record: DebRecord | undefined): Installed | undefined {
  return record?.presence === 'complete' ? { version: record.version, held: record.held } : undefined;
}

/** Undefined for a package that is not fully installed. */
export const debStatus: Reader<string, Installed | undefined> = {
  ...debRecord,
  parse: (output, names) => debRecord.parse(output, names).map(fullyInstalled),
};

export function predictDeb(name: string, installed: Installed): Prediction[] {
  return [predict(debStatus, name, installed), predict(debRecord, name, { ...installed, presence: 'complete' })];
}

/** The installed package that stands in for a name that no real package has. It runs apt only if there is one. */
export const debProvider: Reader<string, string | undefined> = {
  paths: () => DPKG_DATABASE,
  script: (names) => sh`provided=$(dpkg-query -W -f '\${db:Status-Status} \${Package} \${Provides},\n') || exit
  for name in ${names}; do
    case $provided in *" $name"[\ ,]*) ;; *) echo; continue ;; esac
    provider=$(echo "$provided" | tr , ' ' | grep '^installed ' | grep -F -m 1 " $name " | cut -d ' ' -f 2)
    if [ -n "$provider" ] && apt-cache -o Dir::Cache::pkgcache= -o Dir::Cache::srcpkgcache= policy "$name" |
      grep -q 'Candidate: (none)'; then echo "$provider"; else echo; fi
  done`,
  parse: byLine((provider) => provider || undefined),
};
