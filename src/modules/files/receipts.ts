import { posix } from 'node:path';
import { lines, sh } from '../../remote/script.ts';
import { Type, type Static } from '../../schema/types.ts';
import { unlessThrown } from '../../unless-thrown.ts';
import { byLine, type HostReader, type HostWriter, type Reader } from '../module.ts';
import { checkedJson } from '../outside-data.ts';
import { replaceFile } from './atomic.ts';
import { fileChecksum, fileStatus, linkStatus, linkTarget } from './readers.ts';

/**
 * What unpacking an archive left on a host. With it, drift is seen without sending, downloading or decompressing
 * the archive again, none of which `plan` may do.
 */
export const Receipt = Type.Object({
  /** Identifies the archive's content. */
  archive: Type.String(),
  /** Each name, and its state as `describeEntries` words it. A folder's name ends in a slash. */
  entries: Type.Array(Type.Tuple([Type.String(), Type.String()])),
});
export type Receipt = Static<typeof Receipt>;

/** Under `become_user` the host's own state folder is not the user's to write. The name carries the format's version. */
const LOCATE_RECEIPTS = sh`receipts=$KPROV_STATE/unarchive-v1; [ -O /etc/passwd ] || receipts=$HOME/.local/state/kprov/unarchive-v1`;

/** The key is a file name. A receipt that cannot be understood counts as none. */
export const receipt: Reader<string, Receipt | undefined> = {
  paths: (key) => [`/var/lib/kprov/unarchive-v1/${key}`],
  script: (keys) => sh`${LOCATE_RECEIPTS}
    for key in ${keys}; do [ ! -f "$receipts/$key" ] || cat -- "$receipts/$key" || exit; echo; done`,
  parse: byLine((text) => unlessThrown(() => checkedJson(text, Receipt, 'the receipt'))),
};

export async function saveReceipt(host: HostWriter, key: string, content: Receipt): Promise<void> {
  const script = replaceFile(sh`"$receipts"/${key}`, undefined, sh`cat >"$temp"`, { parents: true, mode: '0600' });
  await host.run(lines([LOCATE_RECEIPTS, script]), { stdin: JSON.stringify(content) });
}

/** Of a folder only its presence counts, since other archives and tasks may share it. */
export function describeEntries(host: HostReader, root: string, names: readonly string[]): Promise<string[]> {
  return Promise.all(
    names.map(async (name) => {
      const path = posix.join(root, name.replace(/\/$/, ''));
      if (name.endsWith('/')) return (await host.read(fileStatus, path))?.type ?? 'absent';
      const [status, content, leadsTo] = await Promise.all([
        host.read(linkStatus, path),
        host.read(fileChecksum.sha256, path),
        host.read(linkTarget, path),
      ]);
      return status
        ? [status.type, status.mode.toString(8), status.uid, status.gid, leadsTo ?? content].join(' ')
        : 'absent';
    }),
  );
}
