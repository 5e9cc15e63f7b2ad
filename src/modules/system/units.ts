import { sh, type Script } from '../../remote/script.ts';
import { syncExisting } from '../files/durable.ts';
import { TaskFailure, type HostReader, type Paths, type Reader } from '../module.ts';

export interface UnitStatus {
  /** The unit's own name, also when it was asked for by an alias. */
  id: string;
  /** `loaded`, `not-found`, `masked`, `bad-setting` or `error`. */
  load: string;
  /** `active`, `activating`, `reloading`, `deactivating`, `inactive` or `failed`. */
  active: string;
  sub: string;
  /** `enabled`, `disabled`, `static`, `generated`, `masked` and so on; empty without a file. */
  unitFile: string;
  /** How often systemd has restarted it by itself. */
  restarts: number;
  needsDaemonReload: boolean;
  /** The file that a generator made the unit from, if any. */
  source: string;
  /** Whether some other unit pulls it in. */
  isWanted: boolean;
  pid: number;
}

/** Neither a pattern nor a bare template. */
export const UNIT_NAME = /^[\w:.\\-]+(@[\w:\\-][\w:.@\\-]*)?$/;

const PROPERTIES =
  'Id,LoadState,ActiveState,SubState,UnitFileState,NRestarts,NeedDaemonReload,SourcePath,WantedBy,MainPID';

/** What systemd makes its units from. */
export const UNIT_FILES: Paths = [
  ...['/etc', '/run', '/lib', '/usr/lib', '/usr/local/lib', '/etc/containers'].map((root) => `${root}/systemd`),
  ...['/etc/fstab', '/etc/crypttab', '/etc/init.d'],
].map((path) => ({ path, input: true }));

/** Keys name one unit each: a pattern or a bare template would fail the whole batch. */
export const unitStatus: Reader<string, UnitStatus> = {
  paths: (unit) => [`/run/systemd/units/${unit.replace(/\.service$/, '')}`, ...UNIT_FILES],
  script: (units) => sh`systemctl show --property ${PROPERTIES} -- ${units}`,
  parse({ stdout }, units) {
    const blocks = stdout.toString().trim().split('\n\n');
    if (blocks.length !== units.length) throw new TaskFailure(`systemctl did not describe each of ${units.join(', ')}`);
    return blocks.map(parseUnit);
  },
};

function parseUnit(block: string): UnitStatus {
  const property = (name: string): string => new RegExp(`^${name}=(.*)$`, 'm').exec(block)?.[1] ?? '';
  return {
    id: property('Id'),
    load: property('LoadState'),
    active: property('ActiveState'),
    sub: property('SubState'),
    unitFile: property('UnitFileState'),
    restarts: Number(property('NRestarts')),
    needsDaemonReload: property('NeedDaemonReload') === 'yes',
    source: property('SourcePath'),
    isWanted: property('WantedBy') !== '',
    pid: Number(property('MainPID')),
  };
}

/**
 * The units that `systemctl enable` links for an `indirect` one: those in its `Also=`, and itself if it names a target.
 * Like systemctl, this passes over those that are missing or masked.
 */
export async function unitsEnabledBy(host: HostReader, unit: UnitStatus, seen = [unit.id]): Promise<UnitStatus[]> {
  const { stdout } = await host.query(sh`systemctl cat -- ${unit.id}`, { paths: UNIT_FILES });
  const text = stdout.toString().replaceAll('\\\n', ' ');
  const [, name = '', prefix = '', instance = ''] = /^(([^@]*)@?(.*))\.\w+$/.exec(unit.id) ?? [];
  const specifiers: Record<string, string> = { '%n': unit.id, '%N': name, '%p': prefix, '%i': instance };
  const names = (text.match(/(?<=^[ \t]*Also[ \t]*=).*/gm) ?? [])
    .flatMap((line) => line.replace(/%./g, (specifier) => specifiers[specifier] ?? specifier).split(/\s+/))
    .filter((other) => UNIT_NAME.test(other) && !seen.includes(other));
  const others = await Promise.all(
    names.map(async (other) => {
      const status = await host.read(unitStatus, other);
      if (status.unitFile === 'indirect') return unitsEnabledBy(host, status, [...seen, ...names]);
      return status.load === 'not-found' || status.load === 'masked' ? [] : [status];
    }),
  );
  const namesTarget = /^[ \t]*(Wanted|Required|Upheld)By[ \t]*=[ \t]*\S/m.test(text);
  return [...(namesTarget ? [{ ...unit, unitFile: 'disabled' }] : []), ...others.flat()];
}

/** A unit that is starting, or waiting to be restarted, counts as started. */
export function isStarted({ active }: UnitStatus): boolean {
  return ['active', 'activating', 'reloading', 'refreshing'].includes(active);
}

/** Prints what the unit and systemd logged about it since `since`, in seconds since 1970. */
export function unitJournal(unit: string, since: number): Script {
  return sh`journalctl --sync; journalctl --quiet --no-pager -o cat -n 20 --since ${`@${since}`} --unit ${unit}`;
}

/** systemctl does not sync the links with which it enables and masks units. */
export const SYNC_UNIT_LINKS = syncExisting([sh`/etc/systemd/system/*.wants /etc/systemd/system`]);
