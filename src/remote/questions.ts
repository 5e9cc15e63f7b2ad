import { setTimeout as sleep } from 'node:timers/promises';
import PQueue from 'p-queue';
import { memoize } from '../memoize.ts';
import type { Prompter } from './link.ts';

/** Host keys that turn up within this time of each other share a question. */
const GATHER_MS = 400;

/** What many hosts want to know from one person: asked one at a time, and once. */
export class Questions {
  readonly #queue = new PQueue({ concurrency: 1 });
  readonly #secrets = new Map<string, Promise<string | undefined>>();
  readonly #answers = new Map<string, Promise<boolean>>();
  readonly #trusted = new Set<string>();
  #batch: { keys: string[]; answer: Promise<boolean> } | undefined;

  constructor(private readonly prompter: Prompter | undefined) {}

  get canAsk(): boolean {
    return this.prompter !== undefined;
  }

  /** Undefined without a terminal. Whoever asks the same question gets the same answer. */
  secret(question: string): Promise<string | undefined> {
    return memoize(this.#secrets, question, () => this.oneTimeSecret(question));
  }

  oneTimeSecret(question: string): Promise<string | undefined> {
    return this.#queue.add(async () => this.prompter?.secret(question));
  }

  /** `key` is a line that names a host and its fingerprint. */
  askToTrust(key: string): Promise<boolean> {
    return memoize(this.#answers, key, () => {
      this.#batch ??= this.#openBatch();
      this.#batch.keys.push(key);
      return this.#batch.answer;
    });
  }

  isTrusted(key: string): boolean {
    return this.#trusted.has(key);
  }

  #openBatch(): { keys: string[]; answer: Promise<boolean> } {
    const keys: string[] = [];
    const answer = this.#queue.add(async () => {
      let seen: number;
      do {
        seen = keys.length;
        await sleep(GATHER_MS);
      } while (keys.length > seen);
      this.#batch = undefined;
      const [subject, object] = keys.length === 1 ? ['This host is', 'its key'] : ['These hosts are', 'their keys'];
      const question = [`${subject} not in known_hosts:`, ...keys.sort().map((key) => `  ${key}`), `Trust ${object}?`];
      const yes = (await this.prompter?.confirm(question.join('\n'))) ?? false;
      if (yes) for (const key of keys) this.#trusted.add(key);
      return yes;
    });
    return { keys, answer };
  }
}
