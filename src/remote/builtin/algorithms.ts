import type { Algorithms, ServerHostKeyAlgorithm } from 'ssh2';
import { Unreachable } from '../link.ts';
import { NeedsOpenSsh } from '../login.ts';
import type { SshSettings } from '../settings.ts';

/** In OpenSSH's order, and like it without RSA signatures over SHA-1. */
const HOST_KEY_ALGORITHMS: ServerHostKeyAlgorithm[] = [
  'ssh-ed25519',
  'ecdsa-sha2-nistp256',
  'ecdsa-sha2-nistp384',
  'ecdsa-sha2-nistp521',
  'rsa-sha2-512',
  'rsa-sha2-256',
];

/** ssh2's algorithms, without those that the configuration rules out. Host keys of the `recorded` types come first. */
export function allowedAlgorithms(settings: SshSettings, recorded: string[]): Algorithms {
  const { hostkeyalgorithms, kexalgorithms, ciphers, macs } = settings.options;
  const rank = (algorithm: string): number => (recorded.includes(algorithm.replace(/^rsa-.*/, 'ssh-rsa')) ? 0 : 1);
  const allowed = hostkeyalgorithms?.[0]?.split(',');
  const serverHostKey = HOST_KEY_ALGORITHMS.filter((name) => allowed?.includes(name) ?? true);
  if (serverHostKey.length === 0) throw new NeedsOpenSsh(settings, 'any of the configured HostKeyAlgorithms');
  serverHostKey.sort((a, b) => rank(a) - rank(b));
  // eslint-disable-next-line @typescript-eslint/no-unsafe-type-assertion -- ssh2's types lack its manual's patterns
  return { serverHostKey, kex: only(kexalgorithms), cipher: only(ciphers), hmac: only(macs) } as Algorithms;
}

/** Keeps ssh2's own order, which puts its fastest ciphers first. */
function only([list]: string[] = []): unknown {
  const names = list?.replace(/[^\w,]/g, '\\$&').replaceAll(',', '|');
  return { remove: names === undefined ? [] : [new RegExp(`^(?!(${names})$)`)] };
}

/** `blob` is a host key as SSH sends it. An RSA key has its type, its exponent and then its modulus. */
export function checkKeySize(settings: SshSettings, blob: Buffer): void {
  if (blob.toString('latin1', 4, 4 + blob.readUInt32BE()) !== 'ssh-rsa') return;
  const modulus = blob.subarray(15 + blob.readUInt32BE(11) + 4);
  const bits = BigInt(`0x0${modulus.toString('hex')}`).toString(2).length;
  const required = Number(settings.options.requiredrsasize?.[0] ?? 0);
  if (bits >= required) return;
  throw new Unreachable(
    `the RSA host key of ${settings.endpoint} has ${bits} bits, and RequiredRSASize is ${required}`,
    'give the host a new key',
  );
}
