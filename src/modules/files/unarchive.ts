import { posix } from 'node:path';
import { fields, Type, type Static } from '../../schema/types.ts';
import { defineModule, TaskFailure, type Controller, type HostReader, type HostWriter } from '../module.ts';
import { checkRequest, shownUrl, SILENCE_SECONDS } from '../network/curl.ts';
import { flag, hostPath, list, optional } from '../schemas.ts';
import { unmetAttributes } from './attributes.ts';
import { ATTRIBUTE_PARAMS, checkWriteOptions, UNSUPPORTED_ATTRIBUTES } from './params.ts';
import { pathExists, resolvePath } from './paths.ts';
import { digest } from './predictions.ts';
import { fileChecksum, fileStatus } from './readers.ts';
import { describeEntries, receipt, saveReceipt, type Receipt } from './receipts.ts';
import { localDigest, onController } from './sources.ts';
import { unpack, type Archive } from './unpack.ts';

const params = fields({
  src: hostPath("A tar or zip archive in the role's `files`; with `remote_src`, a path on the host or a URL."),
  dest: hostPath('The folder to unpack into, which must exist.'),
  remote_src: flag(false, '`src` is on the host, or is a URL that the host downloads.'),
  creates: Type.Optional(hostPath('Do nothing if this path exists.')),
  include: list('Unpack only these members.'),
  exclude: list('Leave out the members that match these patterns.'),
  extra_opts: list('More arguments for tar or unzip, such as `--strip-components=1`.'),
  list_files: flag(false, 'List what the archive holds in `files` of the result.'),
  validate_certs: flag(true, "Check the server's certificate when `src` is a URL."),
  ...ATTRIBUTE_PARAMS,
});

const UnarchiveResult = fields(
  optional({
    dest: Type.String({ description: 'The absolute path of the folder.' }),
    src: Type.String({ description: 'As given.' }),
    files: Type.Array(Type.String(), {
      description: "With `list_files`: the archive's names. A folder's ends in `/`.",
    }),
    msg: Type.String({ description: 'Says that `creates` exists.' }),
  }),
);
type UnarchiveResult = Static<typeof UnarchiveResult>;

/** `archive` is undefined when `src` is a path on the host. */
type Wanted = Static<typeof params> & { archive: Archive | undefined };

interface Observed {
  dest: string;
  archive: Archive;
  /** Names the receipt. */
  key: string;
  identity: string;
  /** Undefined unless this very archive was unpacked here. */
  last: Receipt | undefined;
  drifted: string[];
}

export const unarchive = defineModule({
  name: 'unarchive',
  summary: 'Unpacks a tar or zip archive on the host, and again when the archive or the unpacked files change.',
  params,
  result: UnarchiveResult,
  unsupported: {
    ...UNSUPPORTED_ATTRIBUTES,
    copy: 'write `remote_src: true` for `copy: false`',
    decrypt: 'remove it: archives are sent as they are',
    io_buffer_size: 'remove it',
    keep_newer: 'leave out the files that the host may change with "exclude"',
  },
  selectors: () => ({ dest: 'destination', include: 'destination' }),
  prepare(given, controller): Wanted {
    checkWriteOptions(given);
    return { ...given, archive: knownArchive(given, controller) };
  },
  probe: async (wanted, host) => ((await pathExists(host, wanted.creates)) ? undefined : observe(wanted, host)),
  diff(wanted, observed) {
    if (!observed) return { result: { msg: `skipped, since ${wanted.creates ?? ''} exists` } };
    const { dest, archive, key, identity, last, drifted } = observed;
    const result = (names: string[]): UnarchiveResult => ({
      dest,
      src: wanted.src,
      ...(wanted.list_files && { files: names }),
    });
    if (last && drifted.length === 0) return { result: result(last.entries.map(([name]) => name)) };

    const shown = archive.on === 'web' ? shownUrl(wanted.src) : wanted.src;
    const others = drifted.length > 1 ? ` and ${drifted.length - 1} more` : '';
    const apply = async (host: HostWriter): Promise<UnarchiveResult> => {
      const names = await unpack(host, archive, dest, wanted);
      const states = await describeEntries(host, dest, names);
      await saveReceipt(host, key, { archive: identity, entries: names.map((name, i) => [name, states[i] ?? '']) });
      return result(names);
    };
    const summary = `unpack ${shown} into ${dest}${last ? ` to restore ${drifted[0] ?? ''}${others}` : ''}`;
    return { changes: [{ summary, alters: [dest], apply }] };
  },
});

function knownArchive(
  { src, remote_src, validate_certs }: Static<typeof params>,
  controller: Controller,
): Archive | undefined {
  if (!remote_src) {
    const path = controller.find(src, 'files');
    return { on: 'controller', path, size: onController(path).size };
  }
  if (!src.includes('://')) return undefined;
  const request = { url: src, validate_certs, timeout: SILENCE_SECONDS };
  checkRequest(request, ['https', 'http', 'ftp']);
  return { on: 'web', request };
}

async function observe(wanted: Wanted, host: HostReader): Promise<Observed> {
  const dest = await resolvePath(host, wanted.dest);
  const { src, include, exclude, extra_opts, mode, owner, group } = wanted;
  const key = digest(Buffer.from(JSON.stringify([dest, src, include, exclude, extra_opts, mode, owner, group])));
  const [folder, found, { archive, identity }] = await Promise.all([
    host.read(fileStatus, dest),
    host.read(receipt, key),
    identify(wanted, host),
  ]);
  if (folder?.type !== 'directory') {
    throw new TaskFailure(`${dest} is not an existing folder`, {
      hint: 'make it first with `file` and `state: directory`',
    });
  }
  const last = found?.archive === identity ? found : undefined;
  return { dest, archive, key, identity, last, drifted: last ? await findDrift(host, dest, last, wanted) : [] };
}

/** A URL is taken to give the same archive every time. */
async function identify({ archive, src }: Wanted, host: HostReader): Promise<Pick<Observed, 'archive' | 'identity'>> {
  if (archive)
    return { archive, identity: archive.on === 'web' ? 'url' : await localDigest(archive.path, archive.size) };
  const path = await resolvePath(host, src);
  const [status, identity] = await Promise.all([host.read(fileStatus, path), host.read(fileChecksum.sha256, path)]);
  if (!status || identity === undefined)
    throw new TaskFailure(`${path} ${status ? 'is not a readable file' : 'does not exist'} on the host`);
  return { archive: { on: 'host', path, size: status.size }, identity };
}

async function findDrift(host: HostReader, dest: string, { entries }: Receipt, wanted: Wanted): Promise<string[]> {
  const names = entries.map(([name]) => name);
  const hasWrongAttributes = async (name: string): Promise<boolean> => {
    const status = name.endsWith('/') ? await host.read(fileStatus, posix.join(dest, name.slice(0, -1))) : undefined;
    return status !== undefined && unmetAttributes(status, wanted) !== undefined;
  };
  const [states, wrong] = await Promise.all([
    describeEntries(host, dest, names),
    Promise.all(names.map(hasWrongAttributes)),
  ]);
  return entries.filter(([, state], i) => state !== states[i] || wrong[i]).map(([name]) => name);
}
