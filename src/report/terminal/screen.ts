const ERASE = { restOfLine: '\x1b[K', restOfScreen: '\x1b[J' };
const WRAPPING = { off: '\x1b[?7l', on: '\x1b[?7h' };

/**
 * Lines that stay, and below them a frame that is drawn over and over. Between frames the cursor rests at the frame's
 * top. A redraw then needs no count of the rows that the last one took, which any resize would make wrong.
 */
export class Screen {
  #isFramed = false;
  #questions = 0;
  #withheld = '';

  constructor(private readonly stream: NodeJS.WritableStream) {}

  /** Takes the frame away, until the next is drawn. */
  print(lines: readonly string[]): void {
    if (lines.length === 0) return;
    const text = `${lines.join('\n')}\n`;
    if (this.#questions > 0) this.#withheld += text;
    else this.stream.write(this.#erasure() + text);
  }

  /** The lines must be fewer than the window's rows. */
  draw(lines: readonly string[]): void {
    if (this.#questions > 0) return;
    this.#isFramed = true;
    this.stream.write(frameOf(lines));
  }

  /** Leaves the terminal to `ask`. What is printed meanwhile comes after the answer. */
  async whilePaused<Answer>(ask: () => Promise<Answer>): Promise<Answer> {
    this.stream.write(this.#erasure());
    this.#questions++;
    try {
      return await ask();
    } finally {
      if (this.#questions > 0 && --this.#questions === 0) this.#release();
    }
  }

  /** Takes the frame away, and waits for no answer any longer. */
  close(): void {
    if (this.#questions > 0) this.#withheld = `\n${this.#withheld}`;
    this.#questions = 0;
    this.#release();
  }

  #release(): void {
    this.stream.write(this.#erasure() + this.#withheld);
    this.#withheld = '';
  }

  #erasure(): string {
    if (!this.#isFramed) return '';
    this.#isFramed = false;
    return frameOf([]);
  }
}

/** The first row is blank, to hold the cursor and whatever is typed. */
function frameOf(lines: readonly string[]): string {
  const rows = ['', ...lines].map((line) => line + ERASE.restOfLine).join('\n');
  const back = `\x1b[${Math.max(1, lines.length)}A`;
  return `\r${WRAPPING.off}${rows}${lines.length === 0 ? '\n' : ''}${ERASE.restOfScreen}${WRAPPING.on}\r${back}`;
}
