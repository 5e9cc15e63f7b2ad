import { hasFailed, type Event, type Summary } from '../../engine/events.ts';
import { criticalPath, endOf, placedTasks } from '../critical-path.ts';
import { diffLines, isOfNewFile, type DiffLine } from '../diff-lines.ts';
import { fold, isFailure, isNotable, stopsHost, type Fold } from '../folding.ts';
import type { HostNames } from '../host-names.ts';
import { countsOf, disruptionsByHosts, noticesByHosts, type Row } from '../summary-rows.ts';
import { duration, plural } from '../text.ts';
import { html, Markup } from './markup.ts';
import { STYLE } from './style.ts';
import { pathTable, timeline, type Chart } from './timeline.ts';

export interface RunRecord {
  /** The command's name, capitalised. */
  title: string;
  /** The inventory's file, and its `name` if it could be read. */
  subject: string;
  name?: string | undefined;
  began: Date;
  hostNames: HostNames;
  events: readonly Event[];
  /** What ended the run, if it has no summary. */
  error?: string | undefined;
}

/** One page that needs no other file and no script. Its policy would also stop any that got into it. */
export function reportPage(run: RunRecord): string {
  const { title, subject, name, began, hostNames, events, error } = run;
  const summary = events.findLast((event) => event.type === 'summary');
  const outcomes = events.filter((event) => event.type === 'task' || event.type === 'host');
  const notable = outcomes.filter(isNotable);
  const folds = fold(notable, hostNames);
  const anchors = new Map(folds.flatMap((one, index) => one.outcomes.map((outcome) => [outcome, `e${index}`])));
  const tasks = placedTasks(events);
  const seen = new Set(outcomes.map(({ host }) => host));
  const chart: Chart = {
    hosts: hostNames.names.filter((host) => seen.has(host)),
    tasks,
    path: criticalPath(tasks),
    seconds: tasks.reduce((last, task) => Math.max(last, endOf(task)), summary?.seconds ?? 0) || 1,
    stopped: new Set(outcomes.filter(stopsHost).map(({ host }) => host)),
    anchors,
  };
  const entries = (wanted: (one: Fold) => boolean): Markup[] =>
    folds.flatMap((one, index) => (wanted(one) ? entry(one, `e${index}`, hostNames) : []));
  const failed = (one: Fold): boolean => one.outcomes.some(isFailure);
  const notices = noticesByHosts(
    events.filter((event) => event.type === 'notice'),
    hostNames,
  );
  const [state, verdict] = verdictOf(summary);

  return html`<!doctype html>
    <html lang="en">
      <meta charset="utf-8" />
      <meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'" />
      <meta name="viewport" content="width=device-width, initial-scale=1" />
      <title>${title} of ${subject}: ${verdict}</title>
      ${new Markup(`<style>${STYLE}</style>`)}
      <header>
        <h1>${title} of ${subject} <span class="verdict ${state}">${verdict}</span></h1>
        <p>
          ${name && `${name} · `}${began.toISOString().replace(/T(.*)\..*/, ' $1 UTC')} ·
          ${plural(chart.hosts.length, 'host')} ${summary && html`· ${duration(summary.seconds)}`}
          ${summary && countsOf(summary).map(({ word, text }) => html` · <span class="${word}">${text}</span>`)}
        </p>
      </header>
      ${section('Error', error === undefined ? [] : [html`<pre>${error}</pre>`])}
      ${section('Failures', entries(failed))} ${section('Notes', table(notices, hostNames))}
      ${section('Timeline', tasks.length > 0 ? [LEGEND, timeline(chart)] : [])}
      ${section('Critical path', tasks.length > 0 ? [pathTable(chart)] : [])}
      ${section('Restarts and drains', table(disruptionsByHosts(notable, hostNames), hostNames))}
      ${section(
        'Changes',
        entries(({ word }) => word === 'changed'),
      )}
      ${section(
        'Messages',
        entries((one) => !failed(one) && one.word !== 'changed' && one.word !== 'unknown'),
      )}
      ${section(
        'Unknown until apply gets there',
        entries(({ word }) => word === 'unknown'),
      )}
    </html>`.source;
}

const LEGEND = html`<p class="legend">
  <i class="bar changed"></i> changed <i class="bar ok"></i> ok <i class="bar failed"></i> failed
  <i class="bar unknown"></i> unknown <i class="bar ok critical"></i> on the critical path
  <span>A gap is a wait, at first for logging in. A host's name opens its tasks.</span>
</p>`;

function verdictOf(summary: Summary | undefined): [state: string, text: string] {
  if (summary?.interrupted) return ['ignored', 'interrupted'];
  if (!summary || hasFailed(summary)) return ['failed', 'failed'];
  if (summary.mode === 'apply') return ['ok', 'succeeded'];
  return summary.changed > 0 ? ['changed', 'found changes'] : ['ok', 'found no changes'];
}

function section(title: string, content: readonly Markup[]): Markup | false {
  return (
    content.length > 0 &&
    html`<section aria-label="${title}">
      <h2>${title}</h2>
      ${content}
    </section>`
  );
}

function table(rows: readonly Row[], hostNames: HostNames): Markup[] {
  const cells = rows.map(
    ({ hosts, items }) =>
      html`<tr>
        <td>${hostNames.list(hosts)}</td>
        <td>${items.map((item) => html`<p>${item}</p>`)}</td>
      </tr>`,
  );
  return rows.length > 0
    ? [
        html`<table>
          ${cells}
        </table>`,
      ]
    : [];
}

function entry(one: Fold, id: string, hostNames: HostNames): Markup {
  const { word, task, hosts, changes, message, detail, hint, source } = one;
  const changeLines = changes.map(({ summary, diff, disruption }) => {
    const line = html`${summary}${disruption && html` <span class="disruption">${disruption}</span>`}`;
    if (!diff) return html`<p>${line}</p>`;
    const lines = html`<pre class="diff">${diffLines(diff).map(diffLine)}</pre>`;
    return html`<details ${!isOfNewFile(diff) && 'open'}>
      <summary>${line}</summary>
      ${lines}
    </details>`;
  });
  return html`<article id="${id}" class="of-${word}">
    <h3><span class="${word}">${word}</span> ${task} <small>${hostNames.list(hosts)}</small></h3>
    ${changeLines} ${message && html`<p class="message">${message}</p>`} ${detail && html`<pre>${detail}</pre>`}
    ${hint && html`<p><b>Hint:</b> ${hint}</p>`} ${source && html`<p><small>at ${source}</small></p>`}
  </article>`;
}

function diffLine({ kind, parts: [before, changed, after] }: DiffLine): Markup {
  return html`<span class="${kind}">${before}${changed && html`<mark>${changed}</mark>`}${after}</span>`;
}
