import type { WriteStream } from 'node:tty';
import type { Event, Mode, Notice, ProgressSnapshot, Summary } from '../../engine/events.ts';
import { noticesByHosts } from '../digest.ts';
import { fold, isFailure, isNotable, withoutDiffs, type Outcome } from '../folding.ts';
import type { Roster } from '../roster.ts';
import { painterFor } from '../text.ts';
import type { Board } from './board.ts';
import { failedTasks, recap, verdict } from './ending.ts';
import { Layout } from './layout.ts';
import { review } from './review.ts';
import { Screen } from './screen.ts';
import { FoldedTrail, PlainTrail } from './trail.ts';

export type Output = NodeJS.WritableStream & Partial<Pick<WriteStream, 'isTTY' | 'columns' | 'rows'>>;

export interface TerminalOptions {
  mode: Mode;
  /** The command's name, capitalised. */
  title: string;
  roster: Roster;
  /** Also show diffs, and the tasks that change nothing. */
  verbose: boolean;
}

/** Shows a run to a person: with a live view on a terminal, and otherwise in plain lines. */
export async function terminalReporter(stream: Output, options: TerminalOptions): Promise<TerminalReporter> {
  const { CI, TERM } = process.env;
  const isLive = stream.isTTY && TERM !== 'dumb' && ['', '0', 'false'].includes(CI ?? '');
  if (!isLive) return new TerminalReporter(stream, options, undefined);
  const { Board } = await import('./board.ts');
  const setting = { ...options, planned: options.mode === 'plan', paint: painterFor(stream), began: performance.now() };
  return new TerminalReporter(stream, options, new Board(setting));
}

class TerminalReporter {
  /** Only a live view wants them. */
  readonly onSnapshot: ((snapshot: ProgressSnapshot) => void) | undefined;
  readonly #screen: Screen;
  readonly #layout: Layout;
  readonly #plain: PlainTrail;
  readonly #folded: FoldedTrail;
  readonly #shown: Outcome[] = [];
  readonly #notices: Notice[] = [];
  readonly #blocked = new Set<string>();
  #hasPrinted = false;
  #hasEnded = false;

  constructor(
    private readonly stream: Output,
    private readonly options: TerminalOptions,
    private readonly board: Board | undefined,
  ) {
    const { mode, roster, verbose } = options;
    const planned = mode === 'plan';
    this.#screen = new Screen(stream);
    this.#layout = new Layout({
      paint: painterFor(stream),
      roster,
      columns: () => (board ? stream.columns : undefined),
      planned,
      verbose,
      folded: planned || board !== undefined,
    });
    this.#plain = new PlainTrail(this.#layout);
    this.#folded = new FoldedTrail(this.#layout);
    this.onSnapshot = board && ((snapshot) => this.#draw(board, snapshot));
  }

  readonly onEvent = (event: Event): void => {
    this.board?.note(event);
    switch (event.type) {
      case 'task':
      case 'host':
        return this.#outcome(event);
      case 'notice':
        // Those that come together, as at an interruption, are folded.
        if (this.#notices.push(event) === 1) setImmediate(() => this.#printNotices());
        return;
      case 'progress':
        return this.#print(this.board ? [] : this.#plain.progress(event));
      case 'summary':
        return this.end(event);
    }
  };

  /** Leaves the terminal to a question. */
  readonly aside = <Answer>(ask: () => Promise<Answer>): Promise<Answer> => {
    this.#print(this.#folded.release());
    this.#printNotices();
    return this.#screen.aside(ask);
  };

  /** Says all that is left to say. A run that an error ends has no summary. */
  end(summary?: Summary): void {
    if (this.#hasEnded) return;
    this.#hasEnded = true;
    this.#screen.close();
    this.#print(this.#folded.release());
    this.#printNotices();
    const [outcomes, layout] = [this.#shown, this.#layout];
    const { mode, title, verbose } = this.options;
    const paragraphs = [
      ...(mode === 'plan' ? review(outcomes, layout, verbose) : []),
      recap(outcomes, mode === 'plan', layout),
      ...(mode === 'plan' ? [] : this.#failures()),
      summary ? verdict({ title, summary, outcomes, blocked: this.#blocked }, layout) : [],
    ];
    for (const lines of paragraphs) this.#print(this.#hasPrinted && lines.length > 0 ? ['', ...lines] : lines);
  }

  #outcome(given: Outcome): void {
    if (given.status === 'blocked') this.#blocked.add(given.host);
    if (given.type === 'task') this.#plain.ended(given.host, given.task);
    const { mode, verbose } = this.options;
    if (!verbose && !isNotable(given)) return;
    const outcome = verbose || mode === 'plan' ? given : withoutDiffs(given);
    this.#shown.push(outcome);
    if (mode === 'plan') return;
    if (!this.board) this.#print(this.#plain.outcome(outcome));
    else if (!isFailure(outcome)) this.#folded.add(outcome, performance.now());
  }

  /** The live view has named each failure in a row. Told in full only now, it does not scroll away. */
  #failures(): string[][] {
    const layout = this.#layout;
    if (!this.board) return [failedTasks(this.#shown, layout)];
    return fold(this.#shown.filter(isFailure), layout.roster).map((one) => layout.entry(one, one.hosts));
  }

  #printNotices(): void {
    const layout = this.#layout;
    for (const { hosts, items } of noticesByHosts(this.#notices.splice(0), layout.roster))
      this.#print(items.map((message) => layout.note(hosts, message)));
  }

  #draw(board: Board, snapshot: ProgressSnapshot): void {
    const now = performance.now();
    this.#print(this.#folded.settled(snapshot, now));
    // A terminal that does not know its size says 0.
    const size = { columns: this.stream.columns || 80, rows: this.stream.rows || 24 };
    this.#screen.draw(board.frame(snapshot, size, now));
  }

  #print(lines: readonly string[]): void {
    this.#hasPrinted ||= lines.length > 0;
    this.#screen.print(lines);
  }
}
