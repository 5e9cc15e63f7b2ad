import { sh } from '../../remote/script.ts';
import { fields, Type } from '../../schema/types.ts';
import { defineModule, TaskFailure } from '../module.ts';

/** The packages after whose update dnf's needs-restarting plugin, which a host may lack, advises a reboot. */
const CORE_RPMS = [
  ...['kernel', 'kernel-core', 'kernel-rt', 'linux-firmware', 'microcode_ctl'],
  ...['glibc', 'systemd', 'dbus', 'dbus-broker', 'dbus-daemon'],
];

/**
 * Prints a line for each reason. Debian writes /run/reboot-required for a kernel only where unattended-upgrades is
 * installed. The boot is dated back from now, since a host without a battery sets its clock later.
 */
const REASONS = sh`set -e
  started=$(systemctl show --value -p UserspaceTimestampMonotonic)
  booted=$(($(date +%s) - $(cut -d . -f 1 /proc/uptime) + started / 1000000))
  [ ! -e /run/reboot-required ] || echo /run/reboot-required exists
  [ ! -d /boot ] || find /boot -maxdepth 1 -type f -name 'vmlinu[xz]-*' -newerct "@$booted" -printf '%f is new\n'
  if command -v rpm >/dev/null; then
    rpm -qa --qf '%{INSTALLTIME} %{NAME}\n' ${CORE_RPMS} | while read -r time name; do
      [ "$time" -le "$booted" ] || echo "$name is new"
    done
  fi`;

export const rebootPending = defineModule({
  name: 'os_patch_reboot_pending',
  summary: 'Tells whether the host has installed something that takes effect only at a reboot.',
  params: fields({}),
  result: fields({ pending: Type.Boolean(), reason: Type.String() }),
  reports: true,
  probe: (_, host) => host.query(REASONS),
  diff(_, { status, stdout, stderr }) {
    if (status !== 0) throw new TaskFailure('cannot tell whether a reboot is pending', { detail: stderr.toString() });
    const reasons = [...new Set(stdout.toString().match(/.+/g))];
    return { result: { pending: reasons.length > 0, reason: reasons.join(', ') } };
  },
});
