import type { Change } from '../module.ts';
import { namesOf, type PackageStep, type Steps, type BulkStep } from './request.ts';

export function describeTransaction({ install, remove }: Steps): string {
  if (remove.length > 0) return `remove ${namesOf(remove).join(', ')}`;
  const described = install.map(({ name, installed, target }) =>
    installed ? `${name} (${installed.version} -> ${target ?? 'newest'})` : [name, target].join(' ').trim(),
  );
  return `install ${described.join(', ')}`;
}

/** Empty for no steps. */
export function describeHolds(steps: readonly PackageStep[], held: boolean): string {
  return steps.length === 0 ? '' : `${held ? 'hold' : 'release the hold on'} ${namesOf(steps).join(', ')}`;
}

export function describeBulk(steps: readonly BulkStep[]): Pick<Change, 'summary' | 'diff'> {
  const counts = (['install', 'remove'] as const)
    .map((action) => ({ action, count: steps.filter((step) => step.action === action).length }))
    .filter(({ count }) => count > 0)
    .map(({ action, count }) => `${action === 'install' ? 'upgrade' : action} ${count} package${count > 1 ? 's' : ''}`);
  const listed = (action: BulkStep['action']): string =>
    steps.map((step) => (step.action === action ? `${[step.name, step.version].join(' ').trim()}\n` : '')).join('');
  return { summary: counts.join(' and '), diff: { before: listed('remove'), after: listed('install') } };
}

export function describeDownload(steps: readonly PackageStep[]): string {
  return `download ${steps.map(({ name, target }) => (target === undefined ? name : `${name} ${target}`)).join(', ')}`;
}
