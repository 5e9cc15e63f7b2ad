import { sh } from '../../remote/script.ts';
import { fields, Type } from '../../schema/types.ts';
import { fileContent } from '../files/readers.ts';
import { readTextFile, writeTextFile } from '../files/write.ts';
import { defineModule, NO_RESULT, predict, type Change, type Reader } from '../module.ts';
import { FSTAB, parseEntry, unescapeField } from './fstab.ts';
import { commentOut, splitLines } from './text-lines.ts';
import { SYNC_UNIT_LINKS, UNIT_FILES } from './units.ts';

const SWAPS = '/proc/swaps';
/** Services that turn swap on by themselves: Raspberry Pi OS's, and those of zram-tools, zram-config and zram. */
const SERVICES = ['dphys-swapfile', 'zramswap', 'zram-config', 'zram-swap', 'systemd-swap'];

interface BootUnit {
  name: string;
  /** A generator makes it anew at each boot, or a package links it, so only a mask keeps it off. */
  needsMask: boolean;
}

/**
 * The units that bring swap back at boot, other than fstab's: whatever a target wants and is not masked.
 * Reading the links takes no process, where `systemctl list-unit-files` takes a good part of a second.
 */
const bootUnits: Reader<null, BootUnit[]> = {
  paths: () => ['/etc/systemd/system', ...UNIT_FILES],
  script: () => sh`for folder in /etc/systemd/system /run/systemd/generator* /usr/lib/systemd/system; do
    for link in "$folder"/*.wants/*.swap "$folder"/*.requires/*.swap ${SERVICES.map((name) => sh`"$folder"/*.wants/${name}.service`)}; do
      unit=\${link##*/}
      [ -L "$link" ] && [ ! "/etc/systemd/system/$unit" -ef /dev/null ] || continue
      grep -qsx SourcePath=/etc/fstab "$link" || printf '%s\n' "$link"
    done
  done`,
  parse({ stdout }, keys) {
    const units = new Map<string, BootUnit>();
    for (const link of splitLines(stdout.toString())) {
      const name = link.slice(link.lastIndexOf('/') + 1);
      units.set(name, { name, needsMask: !link.startsWith('/etc/') });
    }
    return keys.map(() => [...units.values()]);
  },
};

function isSwapAtBoot(line: string): boolean {
  const entry = parseEntry(line);
  return entry?.fstype === 'swap' && !entry.opts.split(',').includes('noauto');
}

function keepOff({ name, needsMask }: BootUnit): Change {
  const verb = needsMask ? 'mask' : 'disable';
  return {
    summary: `${verb} ${name}`,
    predicts: [predict(bootUnits, null, [])],
    apply: sh`systemctl ${verb} -- ${name}; ${SYNC_UNIT_LINKS}`,
  };
}

export const swap = defineModule({
  name: 'swap',
  summary: 'Turns swap off, now and for later boots.',
  params: fields({
    state: Type.Enum(['absent'], {
      description:
        'Comments out the swap entries in fstab, and switches off swap units, zram and dphys-swapfile. No file is deleted.',
    }),
  }),
  result: NO_RESULT,
  probe: (_, host) =>
    Promise.all([host.read(fileContent, SWAPS), readTextFile(host, FSTAB), host.read(bootUnits, null)]),
  diff(_, [swaps, fstab, units]) {
    const [heading = '', ...rows] = splitLines(swaps?.toString());
    const devices = rows.map((row) => unescapeField(row.split(/\s/)[0] ?? ''));
    const inFstab = splitLines(fstab.text).some(isSwapAtBoot);
    const changes = units.map(keepOff);
    if (inFstab) {
      changes.push(...writeTextFile(fstab, commentOut(fstab.text, isSwapAtBoot)));
      changes.push({ summary: 'reload systemd', predicts: [], apply: sh`systemctl daemon-reload` });
    }
    if (devices.length > 0) {
      const predicts = [predict(fileContent, SWAPS, Buffer.from(`${heading}\n`))];
      changes.push({ summary: `turn off swap on ${devices.join(', ')}`, predicts, apply: sh`swapoff -a` });
    }
    // Once fstab names no swap, systemd may find a swap partition by its type and make a unit for it.
    return { changes, again: inFstab };
  },
});
