import { diffLines, isOfNewFile, type DiffLine } from '../diff-lines.ts';
import type { Description } from '../folding.ts';
import type { HostNames } from '../host-names.ts';
import type { Row } from '../summary-rows.ts';
import { indented, inline, plural, printable, type Painter, type Style } from '../text.ts';

export const STYLES: Record<Description['word'], Style> = {
  ok: 'green',
  changed: 'yellow',
  skipped: 'dim',
  failed: ['red', 'bold'],
  unreachable: ['red', 'bold'],
  unknown: 'cyan',
  blocked: 'dim',
  ignored: 'magenta',
};
const DIFF_STYLES = { added: 'green', removed: 'red', hunk: 'cyan', context: 'dim', remark: 'dim' } as const;
const WORD_WIDTH = 'unreachable'.length;
const HOSTS_WIDTH = { padded: 24, most: 60 };
const NEW_FILE_LINES = 8;

export interface LayoutOptions {
  paint: Painter;
  hostNames: HostNames;
  /** Of a terminal. Text is wrapped to fit it. */
  columns: () => number | undefined;
  /** Changes are yet to be made. */
  planned: boolean;
  /** Leave nothing out. Otherwise a long list of hosts is cut, and on a terminal a long new file. */
  verbose: boolean;
  /** Whether a heading may name several hosts. */
  folded: boolean;
}

/** Formats a run's output as lines. Whatever it is given may come from a host. */
export class Layout {
  readonly paint: Painter;
  readonly hostNames: HostNames;
  readonly #hostsWidth: number;

  constructor(private readonly options: LayoutOptions) {
    const { paint, hostNames, folded } = options;
    [this.paint, this.hostNames] = [paint, hostNames];
    const longest = hostNames.names.reduce((most, { length }) => Math.max(most, length), 0);
    this.#hostsWidth = folded ? Math.min(hostNames.list(hostNames.names).length, HOSTS_WIDTH.padded) : longest;
  }

  heading(word: string, style: Style, hosts: readonly string[], text: string): string {
    const names = this.#names(hosts).padEnd(this.#hostsWidth);
    return `${this.paint(style, word.padEnd(WORD_WIDTH))} ${names}  ${text}`.trimEnd();
  }

  note(hosts: readonly string[], message: string): string {
    if (hosts.length === 0) {
      const text = indented(this.#wrapped(inline(message), WORD_WIDTH + 1), ' '.repeat(WORD_WIDTH + 1));
      return this.paint('cyan', 'note') + text.slice('note'.length);
    }
    const line = this.heading('note', 'cyan', hosts, inline(message));
    if (line.length <= (this.options.columns() ?? Infinity)) return line;
    return `${this.heading('note', 'cyan', hosts, '')}\n${indented(this.#wrapped(inline(message), 4), '    ')}`;
  }

  entry(description: Description, hosts: readonly string[]): string[] {
    const { paint, options } = this;
    const { word, task, changes, message, detail, hint, source } = description;
    const failed = word === 'failed' || word === 'unreachable' || word === 'ignored';
    const body = [
      ...changes.flatMap(({ summary, diff, disruption }) => [
        disruption ? paint(['magenta', 'bold'], `! ${inline(summary)}`) : this.#wrapped(summary, 4),
        ...(diff ? [indented(this.#diff(diff), '  ')] : []),
      ]),
      ...(message ? [this.#wrapped(message, 4)] : []),
      ...(failed && detail ? [indented(this.#wrapped(detail, 6), paint('dim', '| '))] : []),
      ...(failed && hint ? [this.#wrapped(`hint: ${hint}`, 4).replace('hint', paint('cyan', 'hint'))] : []),
      ...(source ? [paint('dim', `at ${inline(source)}`)] : []),
    ];
    const said = word === 'changed' && options.planned ? 'change' : word;
    const heading = this.heading(said, STYLES[word], hosts, task && paint('bold', inline(task)));
    return [heading, ...body.map((text) => indented(text, '    '))];
  }

  /** A title over rows of hosts and what concerns them. Nothing if there are no rows. */
  table(title: string, style: Style, rows: readonly Row[]): string[] {
    if (rows.length === 0) return [];
    const cells = rows.map(({ hosts, items }) => [this.#names(hosts), items] as const);
    const width = cells.reduce((most, [{ length }]) => Math.max(most, Math.min(length, HOSTS_WIDTH.padded)), 0);
    const margin = `\n${' '.repeat(width + 4)}`;
    const lines = cells.map(([hosts, items]) => {
      const room = (this.options.columns() ?? Infinity) - margin.length;
      const text = packed(items.map(inline), room).join(`,${margin}`);
      return `  ${hosts.padEnd(width)}${hosts.length > width ? margin : '  '}${text}`;
    });
    return [this.paint(style, title), ...lines];
  }

  #names(hosts: readonly string[]): string {
    return this.hostNames.list(hosts, this.options.verbose ? Infinity : HOSTS_WIDTH.most);
  }

  #diff(diff: string): string {
    const { paint } = this;
    const { verbose, columns } = this.options;
    const lines = diffLines(diff);
    const isCut = !verbose && columns() !== undefined && isOfNewFile(diff) && lines.length > NEW_FILE_LINES + 2;
    const painted = ({ kind, parts: [before, changed, after] }: DiffLine): string =>
      paint(DIFF_STYLES[kind], before + (changed && paint('inverse', changed)) + after);
    const rest = paint('dim', `and ${plural(lines.length - NEW_FILE_LINES, 'more line')}, which -v shows`);
    return (isCut ? [...lines.slice(0, NEW_FILE_LINES).map(painted), rest] : lines.map(painted)).join('\n');
  }

  /** Breaks lines between words. A longer word is left for the terminal to break, so that it can be copied. */
  #wrapped(text: string, margin: number): string {
    const columns = this.options.columns();
    if (!columns) return printable(text);
    const room = Math.max(20, columns - margin - 1);
    return printable(text).replace(new RegExp(`^.{${room + 1},}`, 'gm'), (line) =>
      (line.match(new RegExp(`.{1,${room}}(?: |$)|[^ ]+ ?`, 'g')) ?? []).map((part) => part.trimEnd()).join('\n'),
    );
  }
}

/** As many items to a line as fit, with commas between them. */
function packed(items: readonly string[], room: number): string[] {
  const lines: string[] = [];
  for (const item of items) {
    const longer = `${lines.at(-1) ?? ''}, ${item}`;
    if (lines.length > 0 && longer.length < room) lines[lines.length - 1] = longer;
    else lines.push(item);
  }
  return lines;
}
