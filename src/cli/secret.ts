import { text } from 'node:stream/consumers';
import { stringify } from 'yaml';
import { createKey, decrypt, encrypt, keyFile } from '../config/age.ts';
import { trimLoneLine, wholeText } from '../config/secrets.ts';
import { InputError } from '../diagnostics/diagnostic.ts';
import { indented } from '../report/text.ts';
import { EXIT } from './exit.ts';
import { terminalPrompter } from './prompter.ts';

export async function keygenCommand(): Promise<number> {
  const recipient = await createKey();
  process.stderr.write(
    `Wrote ${keyFile()}. Keep a copy: nothing else can open what is encrypted to it. Its public key:\n`,
  );
  process.stdout.write(`${recipient}\n`);
  return EXIT.success;
}

/** The value is never an argument, which the process list and the shell's history would keep. */
export async function encryptCommand(name: string | undefined, flags: { recipient?: string[] }): Promise<number> {
  const value = (await terminalPrompter()?.secret('Value:')) ?? trimLoneLine(await text(process.stdin));
  if (value === '')
    throw new InputError({ message: 'there is nothing to encrypt', hint: 'give the value on standard input' });
  const armored = (await encrypt(wholeText(value, 'the value'), flags.recipient ?? [])).trimEnd();
  process.stdout.write(
    `${name === undefined ? '' : `${stringify(name, { lineWidth: 0 }).trimEnd()}: `}!age |\n${indented(armored, '  ')}\n`,
  );
  return EXIT.success;
}

export async function decryptCommand(): Promise<number> {
  const armored = /-----BEGIN AGE.*?-----END AGE ENCRYPTED FILE-----/s.exec(await text(process.stdin))?.[0];
  if (armored === undefined) throw new InputError({ message: 'standard input holds no !age value' });
  process.stdout.write(wholeText(await decrypt(armored.replace(/^[ \t]+|\r/gm, '')), 'the decrypted value'));
  return EXIT.success;
}
