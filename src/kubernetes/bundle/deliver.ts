import { upload, withScratchFolder } from '../../modules/files/transfer.ts';
import type { Change } from '../../modules/module.ts';
import { lines, sh, type Script } from '../../remote/script.ts';
import { megabytes, type BundleMember } from './format.ts';

const UNPACK_SECONDS = 3600;

/** Sends the member to the host, checks it there, and runs `use`, which finds it at `$member`. */
export function deliver(member: BundleMember, what: string, use: Script): Change {
  const place = { locate: sh`folder=$KPROV_STATE/; mkdir -p "$folder"`, purpose: member.name };
  return {
    summary: `${what} from the bundle (${megabytes(member.size)})`,
    apply: (host) =>
      withScratchFolder(host, place, async (scratch) => {
        const path = `${scratch}/${member.name}`;
        host.progress(`sending ${member.name}`);
        await upload(host, member, path);
        const check = sh`member=${path}
          [ "$(sha256sum <"$member")" = ${`${member.sha256}  -`} ] ||
            { echo ${member.name} changed on its way to the host >&2; exit 1; }`;
        await host.run(lines([check, use]), { timeout: UNPACK_SECONDS });
        return undefined;
      }),
  };
}
