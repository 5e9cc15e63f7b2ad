import { dirname } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { InputError, Problems, type Location } from '../diagnostics/diagnostic.ts';
import { readSource, resolvePath } from '../local/files.ts';
import { runProgram } from '../local/programs.ts';

export const SECRET_TAGS = ['!env', '!file', '!cmd', '!age'] as const;
type SecretTag = (typeof SECRET_TAGS)[number];

const COMMAND_SECONDS = 120;

export class Secret {
  /** Undefined until `Secrets.fetch` has run, which `validate` never does. */
  value: string | undefined;

  constructor(
    readonly tag: SecretTag,
    readonly argument: string,
    readonly at: Location,
  ) {}
}

/** Every secret that the loaded files name. */
export class Secrets {
  readonly #declared = new Map<string, Secret>();

  /** One secret named in several places is fetched once. */
  declare(tag: SecretTag, argument: string, at: Location): Secret {
    if (argument.trim() === '') throw new InputError({ message: `${tag} needs a value`, at });
    const key = JSON.stringify([tag, argument, dirname(at.file.path)]);
    const secret = this.#declared.get(key) ?? new Secret(tag, argument, at);
    this.#declared.set(key, secret);
    return secret;
  }

  /** Returns every value. Each is fetched once, and one at a time, since a command may ask for a password. */
  async fetch(): Promise<string[]> {
    const problems = new Problems();
    for (const secret of this.#declared.values()) {
      if (secret.value !== undefined) continue;
      try {
        const value = trimLoneLine(await textOf(secret));
        if (value.trim() === '') throw new InputError({ message: `${secret.tag} gives an empty value` });
        secret.value = value;
      } catch (error) {
        if (!(error instanceof InputError)) throw error;
        problems.add(...error.diagnostics.map((diagnostic) => ({ ...diagnostic, at: secret.at })));
      }
    }
    problems.throwIfAny();
    return [...this.#declared.values()].flatMap(({ value }) => value ?? []);
  }
}

async function textOf({ tag, argument, at }: Secret): Promise<string> {
  const folder = dirname(at.file.path);
  switch (tag) {
    case '!env': {
      const value = process.env[argument];
      if (typeof value === 'string') return wholeText(value, `the environment variable ${argument}`);
      const hint = argument.startsWith('$') ? 'write the name without "$"' : undefined;
      throw new InputError({ message: `the environment variable ${argument} is not set`, hint });
    }
    case '!file':
      return readSource(resolvePath(folder, argument)).text;
    case '!cmd':
      return wholeText(await outputOf(argument, folder), "the command's output");
    case '!age':
      return wholeText(await (await import('./age.ts')).decrypt(argument), 'the decrypted value');
  }
}

/** Decoding turns each byte that is not UTF-8 into U+FFFD, and so would silently change a key. */
export function wholeText(decoded: string, what: string): string {
  if (!decoded.includes('\uFFFD')) return decoded;
  throw new InputError({
    message: `${what} is not UTF-8 text`,
    hint: 'encode it with base64, and decode it on the host',
  });
}

/** A password ends before its line break, while a key of many lines keeps its last one. */
export function trimLoneLine(text: string): string {
  return /^(.*)\r?\n$/.exec(text)?.[1] ?? text;
}

async function outputOf(command: string, cwd: string): Promise<string> {
  const running = runProgram('/bin/sh', ['-c', command], { cwd, seconds: COMMAND_SECONDS });
  const { stdout } = await running.catch(async (error: unknown) => {
    // Ctrl-C reaches the command too, and its end may be noticed before the signal is.
    await sleep(100);
    const { killed, code, stderr = '' }: { killed?: boolean; code?: number | null; stderr?: string } = error ?? {};
    if (error instanceof RangeError) throw new InputError({ message: 'the command printed more than 1 MiB' });
    const outcome = killed ? `did not finish in ${COMMAND_SECONDS} s` : `exited with ${code ?? 'a signal'}`;
    throw new InputError({ message: `the command ${outcome}`, hint: stderr.trim() || undefined });
  });
  return stdout;
}
