/** The inventory's hosts, as the output names them. */
export class HostNames {
  readonly names: readonly string[];
  readonly #entries: ReadonlyMap<string, { place: number; address: string }>;

  constructor(hosts: Iterable<{ name: string; address: string }>) {
    this.#entries = new Map([...hosts].map(({ name, address }, place) => [name, { place, address }]));
    this.names = [...this.#entries.keys()];
  }

  /** In the inventory's order and with its ranges: `cp1, w[1:200]`. What exceeds `width` is only counted. */
  list(hosts: Iterable<string>, width = Infinity): string {
    const placeOf = (name: string): number => this.#entries.get(name)?.place ?? -1;
    const names = [...new Set(hosts)].sort((a, b) => placeOf(a) - placeOf(b));
    const ranges = rangesOf(names);
    const whole = ranges.map(({ text }) => text).join(', ');
    if (whole.length <= width || ranges.length === 1) return whole;
    let [shown, rest] = ['', names.length];
    for (const { text, count } of ranges) {
      if (shown && `${shown}, ${text} and ${rest - count} more`.length > width) break;
      shown += shown ? `, ${text}` : text;
      rest -= count;
    }
    return `${shown} and ${rest} more`;
  }

  /** Puts placeholders for the host's own name and address, so that what many hosts say of themselves compares equal. */
  generic(text: string, host: string): string {
    const address = this.#entries.get(host)?.address ?? host;
    return replaceWord(address === host ? text : replaceWord(text, address, '‹address›'), host, '‹host›');
  }
}

function replaceWord(text: string, word: string, replacement: string): string {
  return text.replaceAll(word, (_, at: number) =>
    /[\p{L}\p{N}‹]/u.test(text.charAt(at - 1) + text.charAt(at + word.length)) ? word : replacement,
  );
}

/** Three or more names in a row whose last number counts up become one range. */
function rangesOf(names: readonly string[]): { text: string; count: number }[] {
  const runs: { names: string[]; spell: (number: string) => string; first: string; last: string }[] = [];
  for (const name of names) {
    const run = runs.at(-1);
    const next = run?.last && String(Number(run.last) + 1).padStart(run.first.length, '0');
    if (run && next && run.spell(next) === name) {
      run.names.push(name);
      run.last = next;
    } else {
      const [, before = '', first = '', after = ''] = /^(.*?)(\d+)(\D*)$/.exec(name) ?? [];
      runs.push({ names: [name], spell: (number) => before + number + after, first, last: first });
    }
  }
  return runs.flatMap(({ names: run, spell, first, last }) =>
    run.length < 3 ? run.map((text) => ({ text, count: 1 })) : { text: spell(`[${first}:${last}]`), count: run.length },
  );
}
