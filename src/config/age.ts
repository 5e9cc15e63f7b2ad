import { existsSync, mkdirSync, writeFileSync } from 'node:fs';
import { homedir } from 'node:os';
import { dirname, join } from 'node:path';
import { armor, Decrypter, Encrypter, generateIdentity, identityToRecipient } from 'age-encryption';
import { InputError } from '../diagnostics/diagnostic.ts';
import { readSource } from '../local/files.ts';
import { messageOf } from '../message-of.ts';

export function keyFile(): string {
  const { KPROV_AGE_KEY_FILE: named, XDG_CONFIG_HOME: configHome } = process.env;
  return named || join(configHome || join(homedir(), '.config'), 'kprov', 'age.key');
}

function identities(): string[] {
  const inline = process.env['KPROV_AGE_KEY'];
  if (!inline && !existsSync(keyFile())) {
    const hint = 'set KPROV_AGE_KEY or KPROV_AGE_KEY_FILE, or make a new key with "kprov secret keygen"';
    throw new InputError({ message: `there is no age key at ${keyFile()}`, hint });
  }
  const found = (inline || readSource(keyFile()).text).match(/^AGE-SECRET-KEY-[A-Z\d-]+/gm);
  if (!found) throw new InputError({ message: `${inline ? 'KPROV_AGE_KEY' : keyFile()} holds no age secret key` });
  return found;
}

/** Never replaces a key. Returns the public half. */
export async function createKey(): Promise<string> {
  if (existsSync(keyFile())) throw new InputError({ message: `${keyFile()} already exists` });
  const identity = await generateIdentity();
  const recipient = await identityToRecipient(identity);
  mkdirSync(dirname(keyFile()), { recursive: true, mode: 0o700 });
  writeFileSync(keyFile(), `# public key: ${recipient}\n${identity}\n`, { flag: 'wx', mode: 0o600 });
  return recipient;
}

/** With no recipients, it encrypts to the user's own keys. */
export async function encrypterFor(recipients: readonly string[]): Promise<Encrypter> {
  const encrypter = new Encrypter();
  const readers = recipients.length > 0 ? recipients : await Promise.all(identities().map(identityToRecipient));
  for (const [index, recipient] of readers.entries()) {
    try {
      encrypter.addRecipient(recipient);
    } catch {
      // The text is not repeated, in case it is a secret key.
      throw new InputError({ message: `recipient ${index + 1} is not an age public key, which starts with age1` });
    }
  }
  return encrypter;
}

/** Gives age's own armored format. */
export async function encrypt(text: string, recipients: readonly string[]): Promise<string> {
  return armor.encode(await (await encrypterFor(recipients)).encrypt(text));
}

export function ownDecrypter(): Decrypter {
  const decrypter = new Decrypter();
  const keys = identities();
  try {
    for (const identity of keys) decrypter.addIdentity(identity);
  } catch {
    // The library's message would quote the key.
    throw new InputError({ message: 'the age secret key is damaged' });
  }
  return decrypter;
}

export async function decrypt(armored: string): Promise<string> {
  const decrypter = ownDecrypter();
  try {
    return await decrypter.decrypt(armor.decode(armored), 'text');
  } catch (error) {
    throw new InputError({ message: `cannot decrypt the value: ${messageOf(error)}` });
  }
}
