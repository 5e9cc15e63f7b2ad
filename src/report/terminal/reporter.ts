import type { WriteStream } from 'node:tty';
import type { Event, Mode, Notice, ProgressSnapshot, Summary } from '../../engine/events.ts';
import { fold, isFailure, isNotable, withoutDiffs, type OutcomeEvent } from '../folding.ts';
import type { HostNames } from '../host-names.ts';
import { noticesByHosts } from '../summary-rows.ts';
import { painterFor } from '../text.ts';
import { Layout } from './layout.ts';
import type { LiveView } from './live-view.ts';
import { planParagraphs } from './plan.ts';
import { failedTasks, recap, resultLines } from './recap.ts';
import { Screen } from './screen.ts';
import { FoldedScrollback, PlainScrollback } from './scrollback.ts';

export type Output = NodeJS.WritableStream & Partial<Pick<WriteStream, 'isTTY' | 'columns' | 'rows'>>;

export interface TerminalOptions {
  mode: Mode;
  /** The command's name, capitalised. */
  title: string;
  hostNames: HostNames;
  /** Also show diffs, and the tasks that change nothing. */
  verbose: boolean;
}

/** Shows a run to a person: with a live view on a terminal, and otherwise in plain lines. */
export async function terminalReporter(stream: Output, options: TerminalOptions): Promise<TerminalReporter> {
  const { CI, TERM } = process.env;
  const isLive = stream.isTTY && TERM !== 'dumb' && ['', '0', 'false'].includes(CI ?? '');
  if (!isLive) return new TerminalReporter(stream, options, undefined);
  const { LiveView } = await import('./live-view.ts');
  const setting = { ...options, planned: options.mode === 'plan', paint: painterFor(stream), began: performance.now() };
  return new TerminalReporter(stream, options, new LiveView(setting));
}

class TerminalReporter {
  /** Only a live view wants them. */
  readonly onSnapshot: ((snapshot: ProgressSnapshot) => void) | undefined;
  readonly #screen: Screen;
  readonly #layout: Layout;
  readonly #plain: PlainScrollback;
  readonly #folded: FoldedScrollback;
  readonly #shown: OutcomeEvent[] = [];
  readonly #notices: Notice[] = [];
  readonly #blocked = new Set<string>();
  #hasPrinted = false;
  #hasEnded = false;

  constructor(
    private readonly stream: Output,
    private readonly options: TerminalOptions,
    private readonly liveView: LiveView | undefined,
  ) {
    const { mode, hostNames, verbose } = options;
    const planned = mode === 'plan';
    this.#screen = new Screen(stream);
    this.#layout = new Layout({
      paint: painterFor(stream),
      hostNames,
      columns: () => (liveView ? stream.columns : undefined),
      planned,
      verbose,
      folded: planned || liveView !== undefined,
    });
    this.#plain = new PlainScrollback(this.#layout);
    this.#folded = new FoldedScrollback(this.#layout);
    this.onSnapshot = liveView && ((snapshot) => this.#draw(liveView, snapshot));
  }

  readonly onEvent = (event: Event): void => {
    this.liveView?.note(event);
    switch (event.type) {
      case 'task':
      case 'host':
        return this.#outcome(event);
      case 'notice':
        // Those that come together, as at an interruption, are folded.
        if (this.#notices.push(event) === 1) setImmediate(() => this.#printNotices());
        return;
      case 'progress':
        return this.#print(this.liveView ? [] : this.#plain.progress(event));
      case 'summary':
        return this.end(event);
    }
  };

  /** Pauses the output while a question is asked. */
  readonly whilePaused = <Answer>(ask: () => Promise<Answer>): Promise<Answer> => {
    this.#print(this.#folded.release());
    this.#printNotices();
    return this.#screen.whilePaused(ask);
  };

  /** Prints the rest. A run that an error ends has no summary. */
  end(summary?: Summary): void {
    if (this.#hasEnded) return;
    this.#hasEnded = true;
    this.#screen.close();
    this.#print(this.#folded.release());
    this.#printNotices();
    const [outcomes, layout] = [this.#shown, this.#layout];
    const { mode, title, verbose } = this.options;
    const paragraphs = [
      ...(mode === 'plan' ? planParagraphs(outcomes, layout, verbose) : []),
      recap(outcomes, mode === 'plan', layout),
      ...(mode === 'plan' ? [] : this.#failures()),
      summary ? resultLines({ title, summary, outcomes, blocked: this.#blocked }, layout) : [],
    ];
    for (const lines of paragraphs) this.#print(this.#hasPrinted && lines.length > 0 ? ['', ...lines] : lines);
  }

  #outcome(given: OutcomeEvent): void {
    if (given.status === 'blocked') this.#blocked.add(given.host);
    if (given.type === 'task') this.#plain.ended(given.host, given.task);
    const { mode, verbose } = this.options;
    if (!verbose && !isNotable(given)) return;
    const outcome = verbose || mode === 'plan' ? given : withoutDiffs(given);
    this.#shown.push(outcome);
    if (mode === 'plan') return;
    if (!this.liveView) this.#print(this.#plain.outcome(outcome));
    else if (!isFailure(outcome)) this.#folded.add(outcome, performance.now());
  }

  /** The live view has named each failure in a row. Printed in full only now, it does not scroll away. */
  #failures(): string[][] {
    const layout = this.#layout;
    if (!this.liveView) return [failedTasks(this.#shown, layout)];
    return fold(this.#shown.filter(isFailure), layout.hostNames).map((one) => layout.entry(one, one.hosts));
  }

  #printNotices(): void {
    const layout = this.#layout;
    for (const { hosts, items } of noticesByHosts(this.#notices.splice(0), layout.hostNames))
      this.#print(items.map((message) => layout.note(hosts, message)));
  }

  #draw(liveView: LiveView, snapshot: ProgressSnapshot): void {
    const now = performance.now();
    this.#print(this.#folded.settled(snapshot, now));
    // A terminal that does not know its size says 0.
    const size = { columns: this.stream.columns || 80, rows: this.stream.rows || 24 };
    this.#screen.draw(liveView.frame(snapshot, size, now));
  }

  #print(lines: readonly string[]): void {
    this.#hasPrinted ||= lines.length > 0;
    this.#screen.print(lines);
  }
}
