import { lines, sh } from '../../remote/script.ts';
import type { Change, HostReader } from '../module.ts';
import { armor, publicKeys, type PublicKey } from './openpgp.ts';
import { RPM_DATABASE } from './rpm.ts';

export interface ImportedKey extends PublicKey {
  /** The version and release of its gpg-pubkey entry. */
  entry: string;
}

/** The keys that rpm checks packages against. */
export async function importedKeys(host: HostReader): Promise<ImportedKey[]> {
  const script = sh`rpm -q gpg-pubkey --qf 'entry %{VERSION}-%{RELEASE}\n%{DESCRIPTION}\n'`;
  const { stdout } = await host.query(script, { paths: RPM_DATABASE });
  return stdout
    .toString()
    .split(/^entry /m)
    .flatMap((text) => publicKeys(Buffer.from(text)).map((key) => ({ ...key, entry: text.replace(/\n.*/s, '') })));
}

/** rpm and dnf take a key whose id they know for imported, so a copy that expires sooner must be removed first. */
export function importKey(key: PublicKey, imported: readonly ImportedKey[]): Change[] {
  const copies = imported.filter(({ fingerprint }) => fingerprint === key.fingerprint);
  if (copies.length > 0 && copies.every(({ expires }) => expires >= key.expires)) return [];
  const removals = copies.map(({ entry }) => sh`rpm --erase --allmatches ${`gpg-pubkey-${entry}`}`);
  return [
    {
      summary: `${copies.length > 0 ? 'renew' : 'import'} the key ${key.fingerprint} in rpm's database`,
      alters: RPM_DATABASE,
      apply: lines([
        sh`key=$KPROV_TMP/key.$$.asc; printf %s ${armor(key.packets)} >"$key"`,
        ...removals,
        sh`rpm --import "$key"`,
      ]),
    },
  ];
}
