import type { Event, ProgressSnapshot, HostProgress } from '../../engine/events.ts';
import { groupsOf } from '../../groups-of.ts';
import { describe, stopsHost } from '../folding.ts';
import type { HostNames } from '../host-names.ts';
import { duration, plural, type Painter, type Style } from '../text.ts';
import { TextFitter, type StyledText } from './text-fitter.ts';

const SPINNER = { frames: '⠋⠙⠹⠸⠼⠴⠦⠧⠇⠏', ms: 125 };
const MOST_ROWS = 16;

/** In the order in which rows are kept when the window is short. */
const KINDS = {
  failed: { mark: '✗', style: 'red' },
  working: { mark: '▸', style: 'cyan' },
  waiting: { mark: '·', style: 'dim' },
  blocked: { mark: '–', style: 'dim' },
  done: { mark: '✓', style: 'green' },
} as const;

/** What one host, or several, are doing. */
interface HostRow {
  kind: keyof typeof KINDS;
  hosts: string[];
  share: number;
  text: string;
  /** More about it, which may differ between the hosts of a row. */
  more?: string | undefined;
  seconds?: number | undefined;
}

interface Size {
  columns: number;
  rows: number;
}

/** The live view: a line for the run, and a row for each host or, with many, for those that do the same. */
export class LiveView {
  readonly #fitter = new TextFitter();
  readonly #progressMessages = new Map<string, { task: string; message: string }>();
  readonly #failures = new Map<string, { task: string; message: string }>();
  readonly #blocked = new Set<string>();
  #waits = new Map<string, number>();
  #changed = 0;

  constructor(
    private readonly options: { title: string; planned: boolean; hostNames: HostNames; paint: Painter; began: number },
  ) {}

  note(event: Event): void {
    if (event.type === 'summary' || event.host === undefined) return;
    const { host } = event;
    if (event.type === 'progress') this.#progressMessages.set(host, event);
    if (event.type !== 'task' && event.type !== 'host') return;
    this.#progressMessages.delete(host);
    this.#waits.delete(host);
    if (event.status === 'changed') this.#changed++;
    if (event.status === 'blocked') this.#blocked.add(host);
    if (stopsHost(event) && !this.#failures.has(host))
      this.#failures.set(host, { task: describe(event).task || event.status, message: event.message ?? '' });
  }

  frame(snapshot: ProgressSnapshot, { columns, rows: height }: Size, now: number): string[] {
    const { hosts } = snapshot;
    const idle = hosts.filter(({ state, task }) => state !== 'ended' && task === undefined);
    this.#waits = new Map(idle.map(({ host }) => [host, this.#waits.get(host) ?? now]));
    const tasks = new Map(hosts.map(({ host, task }) => [host, task]));
    const each = hosts.map((hostProgress) => this.#rowOf(hostProgress, snapshot.phase, tasks, now));
    // The blank row above the frame, its heading, and some of what came before it must fit too.
    const room = Math.max(0, Math.min(MOST_ROWS, height - 4));
    const all = each.length <= room ? each : merged(each);
    const shown = all.length <= room ? all : all.slice(0, Math.max(0, room - 1));
    const rest = all.slice(shown.length).flatMap((row) => row.hosts).length;
    const lines: StyledText[][] = [
      this.#heading(snapshot, each, columns, now),
      ...this.#table(shown, columns, all !== each),
    ];
    if (rest > 0 && room > 0) lines.push([['dim', `  and ${plural(rest, 'more host')}`]]);
    return lines.map((spans) => this.#fitter.fitted(spans, columns - 1, this.options.paint));
  }

  #rowOf(
    hostProgress: HostProgress,
    phase: ProgressSnapshot['phase'],
    tasks: Map<string, string | undefined>,
    now: number,
  ): HostRow {
    const { host, state, task, done, total, waitsFor } = hostProgress;
    const base = { hosts: [host], share: state === 'ended' ? 1 : done / Math.max(1, total) };
    const [progress, failure] = [this.#progressMessages.get(host), this.#failures.get(host)];
    if (task !== undefined) {
      const more = progress?.task === task ? progress.message : undefined;
      return { ...base, kind: 'working', text: task, more, seconds: hostProgress.seconds };
    }
    if (failure) return { ...base, share: 1, kind: 'failed', text: failure.task, more: failure.message };
    if (this.#blocked.has(host) && state === 'ended')
      return { ...base, kind: 'blocked', text: 'held back by a failure elsewhere' };
    if (state === 'ended') return { ...base, kind: 'done', text: phase === 'connect' ? 'connected' : 'done' };
    const seconds = (now - (this.#waits.get(host) ?? now)) / 1000;
    if (phase === 'connect') return { ...base, kind: 'working', text: 'connecting', more: progress?.message, seconds };
    const more = waitsFor && tasks.get(waitsFor);
    return { ...base, kind: 'waiting', text: `waits for ${waitsFor ?? 'a slot'}`, more, seconds };
  }

  #heading({ phase, round }: ProgressSnapshot, rows: readonly HostRow[], columns: number, now: number): StyledText[] {
    const { title, planned, began } = this.options;
    const share = rows.reduce((sum, row) => sum + row.share, 0) / Math.max(1, rows.length);
    const doing = { connect: 'Connecting', observe: 'Reading the hosts', converge: title }[phase];
    const failed = this.#failures.size;
    return [
      ['cyan', `${SPINNER.frames.charAt(Math.floor(now / SPINNER.ms) % SPINNER.frames.length)} `],
      ['bold', `${doing}${round > 1 ? `, round ${round}` : ''}  `],
      ...bar(share, Math.min(40, Math.floor(columns / 4)), 'cyan'),
      [undefined, ` ${Math.floor(share * 100)}%  ${duration((now - began) / 1000, 0)}`],
      ['yellow', this.#changed > 0 ? `  ${this.#changed} ${planned ? 'to change' : 'changed'}` : ''],
      ['red', failed > 0 ? `  ${plural(failed, 'host')} failed` : ''],
    ];
  }

  #table(rows: readonly HostRow[], columns: number, isMerged: boolean): StyledText[][] {
    const room = Math.floor(isMerged ? Math.min(40, columns * 0.3) : columns / 3);
    const names = rows.map(({ hosts }) => this.#fitter.clipped(this.options.hostNames.list(hosts, room), room));
    const times = rows.map(({ seconds = 0 }) => (seconds >= 1 ? duration(Math.floor(seconds), 0) : ''));
    // The names in merged rows change all the time, and the columns must not move with them.
    const nameWidth = isMerged ? room : Math.max(...names.map((name) => this.#fitter.width(name)));
    const timeWidth = Math.max(4, ...times.map(({ length }) => length));
    return rows.map(({ kind, share, text, more }, index) => {
      const [name = '', time = ''] = [names[index], times[index]];
      const { mark, style } = KINDS[kind];
      return [
        [style, `${mark} `],
        [undefined, name + ' '.repeat(nameWidth - this.#fitter.width(name) + 2)],
        ...bar(share, Math.min(20, Math.floor(columns / 10)), style),
        ['dim', ` ${time.padStart(timeWidth)}  `],
        [kind === 'working' ? undefined : style, text],
        [kind === 'failed' ? undefined : 'dim', more ? `: ${more}` : ''],
      ];
    });
  }
}

/** One row for the hosts that do the same, with the time of the one that has been at it longest. */
function merged(rows: readonly HostRow[]): HostRow[] {
  const order = Object.keys(KINDS);
  return [...groupsOf(rows, ({ kind, text }) => `${kind} ${text}`).values()]
    .map((same) => ({
      ...same.reduce((longest, row) => ((row.seconds ?? 0) > (longest.seconds ?? 0) ? row : longest)),
      hosts: same.flatMap(({ hosts }) => hosts),
    }))
    .sort((a, b) => order.indexOf(a.kind) - order.indexOf(b.kind) || a.share - b.share);
}

function bar(share: number, width: number, style: Style): StyledText[] {
  const filled = Math.floor(share * width);
  return [
    [style, '━'.repeat(filled)],
    ['dim', '┄'.repeat(width - filled)],
  ];
}
