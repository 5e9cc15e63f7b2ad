import type { Summary } from '../../engine/events.ts';
import { isFailure, stopsHost, type OutcomeEvent } from '../folding.ts';
import { countsOf, disruptionsByHosts, tasksByHosts } from '../summary-rows.ts';
import { duration, plural } from '../text.ts';
import { STYLES, type Layout } from './layout.ts';

/** What changed, and what was restarted or drained. A plan has just shown its changes, so it has only the latter. */
export function recap(outcomes: readonly OutcomeEvent[], planned: boolean, layout: Layout): string[] {
  const { hostNames } = layout;
  const changed = planned ? [] : outcomes.filter(({ status }) => status === 'changed');
  return [
    ...layout.table('Changed', ['yellow', 'bold'], tasksByHosts(changed, hostNames)),
    ...layout.table('Restarts and drains', ['magenta', 'bold'], disruptionsByHosts(outcomes, hostNames)),
  ];
}

/** Says on which hosts each failure came, where it was printed for the first one only. */
export function failedTasks(outcomes: readonly OutcomeEvent[], layout: Layout): string[] {
  const { hostNames } = layout;
  const ignored = outcomes.filter((outcome) => isFailure(outcome) && !stopsHost(outcome));
  return [
    ...layout.table('Failed, and went on', ['magenta', 'bold'], tasksByHosts(ignored, hostNames)),
    ...layout.table('Failed', STYLES.failed, tasksByHosts(outcomes.filter(stopsHost), hostNames)),
  ];
}

export interface RunResult {
  /** The command's name, capitalised. */
  title: string;
  summary: Summary;
  outcomes: readonly OutcomeEvent[];
  /** The hosts on which a task was blocked. */
  blocked: ReadonlySet<string>;
}

export function resultLines({ title, summary, outcomes, blocked }: RunResult, { paint, hostNames }: Layout): string[] {
  const counts = countsOf(summary).map(({ word, count, text }) => paint(count > 0 ? STYLES[word] : 'dim', text));
  const stopped = new Set(outcomes.filter(stopsHost).map(({ host }) => host));
  const heldBack = [...blocked].filter((host) => !stopped.has(host));
  return [
    `${paint('bold', `${summary.interrupted ? 'Interrupted' : title}:`)} ${counts.join(', ')} (${duration(summary.seconds)})`,
    ...(stopped.size > 0 ? [`Not finished on ${plural(stopped.size, 'host')}: ${hostNames.list(stopped)}`] : []),
    ...(heldBack.length > 0 ? [`Held back by a failure elsewhere: ${hostNames.list(heldBack)}`] : []),
  ];
}
