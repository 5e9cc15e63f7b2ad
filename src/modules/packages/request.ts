import { InputError } from '../../diagnostics/diagnostic.ts';
import { patternList } from '../../remote/patterns.ts';

export interface Installed {
  version: string;
  held: boolean;
}

export interface WantedPackage {
  name: string;
  /** May hold `*`. */
  version: string | undefined;
  /** Undefined leaves a hold as it is. */
  held: boolean | undefined;
}

export interface PackageRequest {
  packages: WantedPackage[];
  state: 'present' | 'absent' | 'latest';
}

export interface PackageState {
  installed: Installed | undefined;
  /** It is not installed, yet removing it would take something away. */
  remains?: boolean;
  /** dpkg was cut short on it, and its hold is still there. */
  halfDoneAndHeld?: boolean;
  /** It is not installed, and another package stands in for it. */
  provided?: boolean;
  /** The version that upgrading would bring. Only looked up for `latest`. */
  newer?: string | undefined;
}

export interface PackageStep extends WantedPackage {
  installed: Installed | undefined;
  /** The version to show as the outcome, where it is known. */
  target?: string | undefined;
}

export interface Steps {
  install: PackageStep[];
  remove: PackageStep[];
  hold: PackageStep[];
  release: PackageStep[];
}

/** What upgrading or removing all that is due would do to one package. */
export interface BulkStep {
  action: 'install' | 'remove';
  name: string;
  version: string | undefined;
}

const ENTRY = /^(\w(?:[\w+.:-]*[\w+])?)(?:=([\w+.:~^*-]+))?$/;
/** dnf's own way to write a version, which only the `*` tells from a name such as java-17-openjdk. */
const DASHED_ENTRY = /^(\w[\w+.-]*?)-(\d[\w+.:~^-]*\*[\w+.:~^*-]*)$/;

export function parsePackages(entries: readonly string[], hold: boolean | string[] | undefined): WantedPackage[] {
  const packages = entries.flatMap((entry) => entry.split(',')).map((entry) => parseEntry(entry.trim()));
  const unlisted = Array.isArray(hold) ? hold.find((held) => !packages.some(({ name }) => name === held)) : undefined;
  if (unlisted !== undefined) throw new InputError({ message: `hold lists "${unlisted}", which is not in name` });
  return packages.map((entry) => ({
    ...entry,
    held: Array.isArray(hold) ? hold.includes(entry.name) || undefined : hold,
  }));
}

function parseEntry(entry: string): Omit<WantedPackage, 'held'> {
  const [, name, version] = ENTRY.exec(entry) ?? DASHED_ENTRY.exec(entry) ?? [];
  if (name !== undefined) return { name, version };
  throw new InputError({
    message: `"${entry}" is not a package`,
    hint: 'write NAME or NAME=VERSION, with * only in the version, as in kubeadm=1.34.3-*',
  });
}

export type VersionTest = (wanted: string, installed: string) => boolean;

export const matchesVersion: VersionTest = (wanted, installed) => patternList([wanted])(installed);

/** A hold yields to a named version and to removal, but not to `latest`. */
export function decideSteps(
  { packages, state }: PackageRequest,
  found: readonly PackageState[],
  matches: VersionTest,
): Steps {
  const steps: Steps = { install: [], remove: [], hold: [], release: [] };
  for (const [i, wanted] of packages.entries()) {
    const { installed, remains, provided, newer } = found[i] ?? { installed: undefined };
    const step = { ...wanted, installed, target: newer ?? wanted.version };
    const fits =
      installed !== undefined && (wanted.version === undefined || matches(wanted.version, installed.version));
    if (state === 'absent') {
      if (fits || remains) steps.remove.push(step);
      continue;
    }
    if (provided) continue;
    const wasHeld = installed?.held ?? false;
    const held = wanted.held ?? wasHeld;
    const mayUpgrade = !(wasHeld && held) || wanted.version !== undefined;
    const moves = !fits || (newer !== undefined && mayUpgrade);
    if (moves) steps.install.push(step);
    if (held && !wasHeld) steps.hold.push(step);
    if (wasHeld && !held) steps.release.push(step);
  }
  return steps;
}

export function namesOf(steps: readonly WantedPackage[]): string[] {
  return steps.map(({ name }) => name);
}
