import { statSync } from 'node:fs';
import { writeFile } from 'node:fs/promises';
import type { Inventory } from '../../config/inventory.ts';
import { InputError, positionOf } from '../../diagnostics/diagnostic.ts';
import type { Event, Listener } from '../../engine/events.ts';
import { assertWritable, replaceFile } from '../../local/new-file.ts';
import { HostNames } from '../host-names.ts';
import { inline } from '../text.ts';
import { reportPage } from './page.ts';

/** Gathers a run's events, to write them as one page. */
export class ReportFile {
  readonly #began = new Date();
  readonly #events: Event[] = [];
  #name: string | undefined;
  #hostNames = new HostNames([]);

  /** Refuses a path that will not do, before any work is done. */
  constructor(
    private readonly path: string,
    private readonly title: string,
    private readonly subject: string,
  ) {
    // A report replaces the file, which must not be an inventory that was taken for its name.
    if (!/\.html?$/i.test(path))
      throw new InputError({ message: `a report cannot be called ${path}`, hint: 'end its name in .html' });
    assertWritable(path, () => {
      if (statSync(path, { throwIfNoEntry: false })?.isDirectory())
        throw new InputError({ message: `${path} is a folder` });
    });
  }

  about({ name, hosts }: Inventory): void {
    this.#name = name;
    this.#hostNames = new HostNames(hosts.values());
  }

  readonly listener: Listener = (event) => {
    if (event.type !== 'progress' && !(event.type === 'task' && event.status === 'skipped')) this.#events.push(event);
  };

  /** Takes what ended the run early, if anything did. A failure to write must not hide that, so it is only printed. */
  async write(error?: unknown): Promise<boolean> {
    const { title, subject } = this;
    const run = {
      title,
      subject,
      name: this.#name,
      began: this.#began,
      hostNames: this.#hostNames,
      events: this.#events,
    };
    const page = reportPage({ ...run, error: error === undefined ? undefined : textOf(error) });
    try {
      await replaceFile(this.path, (draft) => writeFile(draft, page, { flag: 'wx', mode: 0o600 }));
      return true;
    } catch (failure) {
      process.stderr.write(`kprov: ${inline(textOf(failure))}\n`);
      return false;
    }
  }
}

function textOf(error: unknown): string {
  if (!(error instanceof InputError)) return error instanceof Error ? error.message : 'internal error';
  return error.diagnostics.map(({ message, at }) => (at ? `${positionOf(at)}: ${message}` : message)).join('\n');
}
