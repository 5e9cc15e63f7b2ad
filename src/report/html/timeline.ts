import { groupsOf } from '../../groups-of.ts';
import { endOf, type Placed } from '../critical-path.ts';
import { describe, isNotable, type OutcomeEvent } from '../folding.ts';
import { duration, plural } from '../text.ts';
import { html, type Markup } from './markup.ts';

/** A task with nothing to say is drawn from this share of the run, and one on the critical path is listed from that. */
const LEAST_SHARE = { drawn: 0.002, listed: 0.01 };
/** With more hosts, rows are thin and have no text. */
const ROOMY_HOSTS = 24;

export interface Chart {
  hosts: readonly string[];
  tasks: readonly Placed[];
  path: readonly Placed[];
  seconds: number;
  /** The hosts that did not finish. */
  stopped: ReadonlySet<string>;
  /** The id of the element that describes an outcome. */
  anchors: ReadonlyMap<OutcomeEvent, string>;
}

export function timeline(chart: Chart): Markup {
  const { hosts, tasks, path, seconds, stopped, anchors } = chart;
  const critical = new Set(path);
  const percent = (time: number): string => `${((100 * time) / seconds).toFixed(2)}%`;
  const isDrawn = (task: Placed): boolean => isNotable(task) || task.seconds >= seconds * LEAST_SHARE.drawn;
  const linkOf = (task: Placed): Markup | false => anchors.has(task) && html` href="#${anchors.get(task)}"`;

  const bar = (task: Placed, text: string): Markup => {
    const kind = `bar ${describe(task).word}${critical.has(task) ? ' critical' : ''}`;
    const place = `left:${percent(task.began)};width:${percent(task.seconds)}`;
    const title = `${task.host}: ${task.task}, ${task.status}, ${duration(task.seconds, 2)}`;
    // prettier-ignore
    return html`<a class="${kind}" style="${place}" title="${title}"${linkOf(task)}>${task.seconds > seconds / 25 && text}</a>`;
  };
  const item = (task: Placed): Markup =>
    // prettier-ignore
    html`<tr><td class="number">${duration(task.began)}<td class="number">${duration(task.seconds, 2)}<td class="${describe(task).word}">${task.status}<td><a${linkOf(task)}>${task.task}</a>`;
  const byHost = groupsOf(tasks.filter(isDrawn), ({ host }) => host);
  const row = (host: string): Markup => {
    const own = (byHost.get(host) ?? []).toSorted((a, b) => a.began - b.began);
    const lanes = lanesOf(own).map(
      (lane) => html`<span class="lane">${lane.map((task) => bar(task, task.task))}</span>`,
    );
    return html`<details class="host">
      <summary class="row">
        <span class="name ${stopped.has(host) && 'failed'}">${host}</span><span class="track">${lanes}</span>
      </summary>
      <table>
        <tr>
          <th class="number">Began</th>
          <th class="number">Took</th>
          <th></th>
          <th>Task</th>
        </tr>
        ${own.map(item)}
      </table>
    </details>`;
  };

  const ticks = ticksOf(seconds).map((time) => html`<span style="left:${percent(time)}">${time} s</span>`);
  const pathBars = path.filter(isDrawn).map((task) => bar(task, `${task.task} (${task.host})`));
  return html`<div class="chart ${hosts.length > ROOMY_HOSTS && 'dense'}">
    <div class="top">
      <div class="row"><span></span><span class="axis">${ticks}</span></div>
      <div class="row path">
        <b class="name">Critical path</b><span class="track"><span class="lane">${pathBars}</span></span>
      </div>
    </div>
    ${hosts.map(row)}
  </div>`;
}

export function pathTable({ path, seconds }: Chart): Markup {
  const long = path.filter((task) => task.seconds >= seconds * LEAST_SHARE.listed);
  const rest = seconds - long.reduce((sum, task) => sum + task.seconds, 0);
  const row = (host: string, task: string, time: number): Markup =>
    html`<tr>
      <td>${host}</td>
      <td>${task}</td>
      <td class="number">${duration(time)}</td>
      <td class="share"><span style="width:${((100 * time) / seconds).toFixed(1)}%"></span></td>
    </tr>`;
  return html`<table class="critical-path">
    ${long.map(({ host, task, seconds: time }) => row(host, task, time))}
    ${row('', `${plural(path.length - long.length, 'shorter task')}, logging in, and other waits`, Math.max(0, rest))}
  </table>`;
}

/** Tasks that overlap on one host go to different lanes. Times are rounded, so a slight overlap is none. */
function lanesOf(tasks: readonly Placed[]): Placed[][] {
  const lanes: { free: number; tasks: Placed[] }[] = [{ free: 0, tasks: [] }];
  for (const task of tasks) {
    const lane = lanes.find(({ free }) => free <= task.began + 0.005) ?? { free: 0, tasks: [] };
    if (!lanes.includes(lane)) lanes.push(lane);
    lane.tasks.push(task);
    lane.free = endOf(task);
  }
  return lanes.map((lane) => lane.tasks);
}

/** At most ten round numbers. */
function ticksOf(seconds: number): number[] {
  const unit = 10 ** Math.floor(Math.log10(seconds / 10));
  const step = unit * ([1, 2, 5].find((factor) => seconds / (unit * factor) <= 10) ?? 10);
  return Array.from({ length: Math.ceil((0.96 * seconds) / step) }, (_, index) => Number((index * step).toFixed(3)));
}
