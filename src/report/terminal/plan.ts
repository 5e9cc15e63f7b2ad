import { fold, type OutcomeEvent } from '../folding.ts';
import { tasksByHosts } from '../summary-rows.ts';
import type { Layout } from './layout.ts';

/** With more unknown tasks than this, as on bare hosts, they are only listed, since their reasons repeat. */
const EXPLAINED_UNKNOWNS = 6;

/** A plan in paragraphs, one for each thing that it would do. */
export function planParagraphs(outcomes: readonly OutcomeEvent[], layout: Layout, verbose: boolean): string[][] {
  const { hostNames } = layout;
  const folds = fold(outcomes, hostNames);
  // A command that would run is unknown too, and is what a reviewer most wants to see.
  const open = folds.filter(({ word, message = '' }) => word === 'unknown' && !message.includes('would run '));
  const listed = new Set(verbose || open.length <= EXPLAINED_UNKNOWNS ? [] : open);
  const later = tasksByHosts(
    [...listed].flatMap((one) => one.outcomes),
    hostNames,
  );
  return [
    ...folds.filter((one) => !listed.has(one)).map((one) => layout.entry(one, one.hosts)),
    layout.table('Unknown until apply gets there (-v says why)', ['cyan', 'bold'], later),
  ];
}
