import { createInterface } from 'node:readline/promises';
import { Writable } from 'node:stream';
import type { Prompter } from '../remote/link.ts';
import { printable } from '../report/text.ts';

/** Keeps other output away while a question is open. */
export type WhilePaused = <Answer>(ask: () => Promise<Answer>) => Promise<Answer>;

/** Undefined without a terminal to ask on. A question may be a server's, and so is made printable. */
export function terminalPrompter(whilePaused: WhilePaused = (asking) => asking()): Prompter | undefined {
  if (!process.stdin.isTTY || !process.stderr.isTTY) return undefined;
  return {
    confirm: (question) => whilePaused(() => confirm(printable(question))),
    secret: (question) => whilePaused(() => secret(printable(question.trimEnd()))),
  };
}

async function confirm(question: string): Promise<boolean> {
  return /^y(es)?$/i.test((await ask(`${question} [y/N] `, process.stderr)).trim());
}

async function secret(question: string): Promise<string> {
  process.stderr.write(`${question} `);
  const answer = await ask('', new Writable({ write: (_chunk, _encoding, done) => done() }));
  process.stderr.write('\n');
  return answer;
}

async function ask(question: string, output: NodeJS.WritableStream): Promise<string> {
  const terminal = createInterface({ input: process.stdin, output, terminal: true });
  terminal.on('SIGINT', () => process.kill(process.pid, 'SIGINT'));
  const ended = new Promise<string>((resolve) => terminal.on('close', () => resolve('')));
  return Promise.race([terminal.question(question), ended]).finally(() => terminal.close());
}
