import { InputError } from '../../diagnostics/diagnostic.ts';
import { sh } from '../../remote/script.ts';
import { fields, Type, type Static } from '../../schema/types.ts';
import { defineModule, predict, TaskFailure, type Change, type HostWriter, type Verdict } from '../module.ts';
import { alike, flag, optionalFlag } from '../schemas.ts';
import {
  isStarted,
  SYNC_UNIT_LINKS,
  UNIT_FILES,
  UNIT_NAME,
  unitJournal,
  unitsEnabledBy,
  unitStatus,
  type UnitStatus,
} from './units.ts';

const params = fields({
  name: Type.Optional(
    Type.String({
      pattern: UNIT_NAME.source,
      expected: "one unit's name, such as ssh or getty@tty1.service",
      description: 'The unit. Without a suffix it is a service.',
    }),
  ),
  state: Type.Optional(
    Type.Enum(['started', 'stopped', 'restarted', 'reloaded'], {
      description: '`restarted` and `reloaded` always act, and start a unit that is stopped.',
    }),
  ),
  enabled: optionalFlag('Whether the unit starts at boot. For an `indirect` one, whether the units in its `Also=` do.'),
  masked: optionalFlag('Whether the unit is kept from being started at all.'),
  daemon_reload: flag(
    false,
    'Runs `systemctl daemon-reload` first, but only if a unit file has changed since the last reload.',
  ),
  no_block: flag(false, 'Does not wait for the unit to start or stop.'),
});

const UnitResult = fields({
  name: Type.String({ description: 'As given.' }),
  state: Type.Enum(['started', 'stopped'], { description: 'Afterwards.' }),
  enabled: optionalFlag('Afterwards. It is missing for a unit that is neither enabled nor disabled.'),
  status: fields(
    alike(
      ['Id', 'LoadState', 'ActiveState', 'SubState', 'UnitFileState', 'NRestarts', 'MainPID'],
      Type.String({ description: 'As `systemctl show` gave it before any change.' }),
    ),
  ),
});
type UnitResult = Static<typeof UnitResult>;

type Wanted = Static<typeof params>;

interface Observed {
  unit: UnitStatus;
  /** What enabling the unit links into the boot: itself, unless it is indirect. */
  linked: UnitStatus[];
  reloadDue: boolean;
}

/** One call of systemctl, and what it makes of the unit. */
interface Action {
  verb: string;
  flag?: string | false;
  outcome: Partial<UnitStatus>;
  /** The other units that it changes, as they will be. */
  others?: UnitStatus[];
}

/** systemd makes the generators' folder anew at each reload. Prints something if a reload is due. */
const FILES_NEWER_THAN_RELOAD = sh`[ -d /run/systemd/generator ] || echo unknown
find /etc/systemd /run/systemd/system /usr/local/lib/systemd /lib/systemd/system /etc/fstab /etc/crypttab /etc/init.d \
  /etc/containers/systemd -cnewer /run/systemd/generator -print -quit 2>/dev/null; true`;

const DAEMON_RELOAD: Change = { summary: 'reload systemd', alters: ['/'], apply: sh`systemctl daemon-reload` };

/** Undefined for a unit that has no such switch: a static, generated, indirect or transient one. */
function isEnabled({ unitFile, source, isWanted }: UnitStatus): boolean | undefined {
  if (unitFile === 'generated' && source.includes('/init.d/')) return isWanted;
  if (unitFile === 'enabled') return true;
  return /^(disabled|linked|masked|enabled-runtime|bad|$)/.test(unitFile) ? false : undefined;
}

/** Undefined if none of the units has a switch. */
function areEnabled(units: UnitStatus[]): boolean | undefined {
  const switches = units.flatMap((unit) => isEnabled(unit) ?? []);
  return switches.length > 0 ? switches.every(Boolean) : undefined;
}

function bootAction({ enabled }: Wanted, { unit, linked }: Observed): Action | undefined {
  if (enabled === false && unit.unitFile === 'enabled-runtime') {
    return { verb: 'disable', flag: '--runtime', outcome: { unitFile: 'disabled' } };
  }
  const wrong = linked.filter((each) => enabled !== undefined && isEnabled(each) === !enabled);
  if (wrong.length === 0) return undefined;
  const unitFile = enabled ? 'enabled' : 'disabled';
  return {
    verb: enabled ? 'enable' : 'disable',
    outcome: wrong.some(({ id }) => id === unit.id) ? { unitFile } : {},
    others: wrong.filter(({ id }) => id !== unit.id).map((other) => ({ ...other, unitFile })),
  };
}

function runAction({ state, no_block }: Wanted, unit: UnitStatus): Action | undefined {
  const flag = no_block && '--no-block';
  if (state === undefined || state === (isStarted(unit) ? 'started' : 'stopped')) return undefined;
  if (state === 'stopped') return { verb: 'stop', flag, outcome: { active: 'inactive', sub: 'dead' } };
  const verb = !isStarted(unit) ? 'start' : state === 'reloaded' ? 'reload' : 'restart';
  return { verb, flag, outcome: { active: 'active', sub: 'running' } };
}

function maskAction({ masked }: Wanted, unit: UnitStatus): Action | undefined {
  if (masked !== true || unit.unitFile === 'masked') return undefined;
  return { verb: 'mask', outcome: { load: 'masked', unitFile: 'masked' } };
}

async function perform(host: HostWriter, { verb, flag }: Action, unit: UnitStatus): Promise<undefined> {
  const starts = verb === 'start' || verb === 'restart';
  const links = ['enable', 'disable', 'mask'].includes(verb) && sh`&& ${SYNC_UNIT_LINKS}`;
  // systemd refuses a unit that has started too often of late, even in the middle of a restart, until it is reset.
  const { status, stdout, stderr } = await host.attempt(sh`date +%s
    ${starts && sh`systemctl reset-failed -- ${unit.id} 2>/dev/null`}
    systemctl ${verb} ${flag} -- ${unit.id} ${starts && sh`&& ! systemctl is-failed --quiet -- ${unit.id}`} ${links}`);
  if (status === 0) return undefined;
  const journal = await host.attempt(unitJournal(unit.id, parseInt(stdout.toString())));
  const detail = journal.stdout.toString().trim() || stderr.toString().trim();
  throw new TaskFailure(`${unit.id} failed to ${verb}`, { detail });
}

function assertReachable({ state, enabled, masked }: Wanted, unit: UnitStatus): void {
  if (unit.load === 'not-found' && masked !== true && (state !== undefined || enabled !== undefined)) {
    throw new TaskFailure(`there is no unit ${unit.id}`, { hint: 'install its package or write its file first' });
  }
  if (unit.load === 'masked' && needsToRun({ state, enabled })) {
    throw new TaskFailure(`${unit.id} is masked`, { hint: 'add masked: false' });
  }
}

function needsToRun({ state, enabled }: Pick<Wanted, 'state' | 'enabled'>): boolean {
  return enabled === true || (state !== undefined && state !== 'stopped');
}

function convergeUnit(wanted: Wanted, name: string, observed: Observed): Verdict<UnitResult> {
  const { unit, linked, reloadDue } = observed;
  if (wanted.masked === false && unit.load === 'masked') {
    const runtime = unit.unitFile === 'masked-runtime' && '--runtime';
    const unmask = {
      summary: `unmask ${unit.id}`,
      apply: sh`systemctl unmask ${runtime} -- ${unit.id}; ${SYNC_UNIT_LINKS}`,
    };
    return { changes: [unmask], again: true };
  }
  if (unit.load === 'not-found' && reloadDue) return { changes: [DAEMON_RELOAD], again: true };
  assertReachable(wanted, unit);

  const boot = unit.load === 'not-found' ? undefined : bootAction(wanted, observed);
  const run = runAction(wanted, unit);
  const reloads = reloadDue || (unit.needsDaemonReload && (wanted.daemon_reload || run?.outcome.active === 'active'));
  let after = reloads ? { ...unit, needsDaemonReload: false } : unit;
  const changes: Change[] = reloads ? [{ ...DAEMON_RELOAD, predicts: [predict(unitStatus, name, after)] }] : [];
  for (const action of [boot, run, maskAction(wanted, unit)]) {
    if (!action) continue;
    after = { ...after, ...action.outcome };
    changes.push({
      summary: `${action.verb} ${unit.id}`,
      disruption: action.verb === 'restart' ? 'restart' : undefined,
      predicts: [
        predict(unitStatus, name, after),
        ...(action.others ?? []).map((other) => predict(unitStatus, other.id, other)),
      ],
      // A service may write anything, and start or stop others.
      alters: ['/'],
      apply: (host) => perform(host, action, unit),
    });
  }
  const hasNoSwitch = wanted.enabled !== undefined && areEnabled(linked) === undefined;
  const enabled = isEnabled(after) ?? (boot ? wanted.enabled : areEnabled(linked));
  return {
    changes,
    message: hasNoSwitch ? `${unit.id} is ${unit.unitFile}, so it is neither enabled nor disabled` : undefined,
    result: { name, state: isStarted(after) ? 'started' : 'stopped', enabled, status: shown(unit) },
  };
}

function shown(unit: UnitStatus): UnitResult['status'] {
  return {
    Id: unit.id,
    LoadState: unit.load,
    ActiveState: unit.active,
    SubState: unit.sub,
    UnitFileState: unit.unitFile,
    NRestarts: String(unit.restarts),
    MainPID: String(unit.pid),
  };
}

export const systemd = defineModule({
  name: 'systemd',
  otherNames: ['service', 'systemd_service'],
  summary: 'Starts, stops, enables and masks systemd units.',
  params,
  result: UnitResult,
  aliases: { service: 'name', unit: 'name', 'daemon-reload': 'daemon_reload' },
  unsupported: {
    arguments: 'put them in a drop-in of the unit',
    daemon_reexec: 'run systemctl daemon-reexec with command',
    force: 'remove the link that is in the way with file',
    pattern: 'leave it out: systemd knows whether the unit runs',
    scope: 'run systemctl --user with command and become_user',
    sleep: 'stop and start the unit in two tasks',
    use: 'leave it out: only systemd is supported',
  },
  prepare(wanted): Wanted {
    const { name, state, enabled, masked, daemon_reload } = wanted;
    if (name === undefined && (!daemon_reload || (state ?? enabled ?? masked) !== undefined)) {
      throw new InputError({ message: 'name is needed for anything but daemon_reload' });
    }
    if (masked === true && needsToRun(wanted)) {
      throw new InputError({ message: 'a masked unit can be neither started nor enabled' });
    }
    return wanted;
  },
  async probe({ name, enabled, daemon_reload }, host) {
    const [unit, newer] = await Promise.all([
      name === undefined ? undefined : host.read(unitStatus, name),
      daemon_reload ? host.query(FILES_NEWER_THAN_RELOAD, { paths: UNIT_FILES }) : undefined,
    ]);
    const isIndirect = unit?.unitFile === 'indirect' && enabled !== undefined;
    const linked = isIndirect ? await unitsEnabledBy(host, unit) : undefined;
    return { unit, reloadDue: newer !== undefined && newer.stdout.length > 0, ...(linked && { linked }) };
  },
  diff(wanted, { unit, linked, reloadDue }) {
    if (unit && wanted.name !== undefined) {
      return convergeUnit(wanted, wanted.name, { unit, linked: linked ?? [unit], reloadDue });
    }
    return { changes: reloadDue ? [DAEMON_RELOAD] : [] };
  },
});
