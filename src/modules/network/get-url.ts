import { posix } from 'node:path';
import { unescape } from 'node:querystring';
import { lines, sh, type Script } from '../../remote/script.ts';
import { fields, Type, type Static } from '../../schema/types.ts';
import { replaceFile } from '../files/atomic.ts';
import { ATTRIBUTE_PARAMS, BACKUP_PARAM, checkWriteOptions, UNSUPPORTED_ATTRIBUTES } from '../files/params.ts';
import { resolvePath, tidyPath } from '../files/paths.ts';
import { fileChecksum, fileStatus } from '../files/readers.ts';
import { BackupResult, backupResult, statusResult, StatusResult } from '../files/results.ts';
import { assertFileOrAbsent, changeAttributes, readTarget, statusAfterWrite, type FileTarget } from '../files/write.ts';
import { defineModule, TaskFailure, type Change, type HostReader } from '../module.ts';
import { flag, hostPath, integer, text } from '../schemas.ts';
import { findInList, parseChecksum, type Checksum, type ChecksumList } from './checksum.ts';
import {
  checkRequest,
  download,
  DOWNLOAD_SECONDS,
  REQUEST_PARAMS,
  shownUrl,
  SILENCE_SECONDS,
  UNSUPPORTED_IN_REQUESTS,
} from './curl.ts';
import { attemptDownload, queryDownload } from './retry.ts';

const PROTOCOLS = ['https', 'http', 'ftp', 'file'];

const params = fields({
  ...REQUEST_PARAMS,
  dest: hostPath("The file to write. A folder gets it under the last part of the URL's path."),
  checksum: text('`sha256:DIGEST`, or `sha256:URL` of a list. A file that matches is kept; a download must match.'),
  force: flag(false, 'Without a checksum: download on every run, and replace the file if it differs.'),
  timeout: integer(SILENCE_SECONDS, 1, 'Seconds that the server may stay silent.'),
  ...ATTRIBUTE_PARAMS,
  backup: BACKUP_PARAM,
});

const DownloadResult = fields({
  dest: Type.String({ description: 'The absolute path of the file.' }),
  url: Type.String({ description: 'As given.' }),
  status_code: Type.Optional(Type.Integer({ description: 'The HTTP status of a download, or -1 if no answer came.' })),
  response: text("curl's error, if the download failed."),
  ...StatusResult.properties,
  ...BackupResult.properties,
});

type Wanted = Omit<Static<typeof params>, 'checksum'> & { checksum: Checksum | ChecksumList | undefined };

interface Observed {
  target: FileTarget;
  isCurrent: boolean;
  /** What a download must match. */
  expected: Checksum | undefined;
}

export const getUrl = defineModule({
  name: 'get_url',
  summary: 'Downloads a file on the host, with curl.',
  params,
  result: DownloadResult,
  aliases: { username: 'url_username', password: 'url_password' },
  unsupported: {
    ...UNSUPPORTED_ATTRIBUTES,
    ...UNSUPPORTED_IN_REQUESTS,
    sha256sum: 'write `checksum: sha256:DIGEST`',
    tmp_dest: 'remove it: the download goes to a private file beside "dest"',
  },
  prepare(given): Wanted {
    checkWriteOptions(given);
    checkRequest(given, PROTOCOLS);
    const checksum = given.checksum ? parseChecksum(given.checksum) : undefined;
    if (checksum && 'url' in checksum) checkRequest({ ...given, url: checksum.url }, PROTOCOLS);
    return { ...given, checksum };
  },
  async probe(wanted, host): Promise<Observed> {
    const { target, present } = await findDestination(wanted, host);
    const expected = wanted.checksum && (await resolveChecksum(wanted, wanted.checksum, host));
    if (!target.status) return { target, expected, isCurrent: false };
    if (expected) return { target, expected, isCurrent: present === expected.digest };
    return { target, expected, isCurrent: !wanted.force || present === (await digestOfUrl(wanted, host)) };
  },
  diff(wanted, { target, isCurrent, expected }) {
    const about = { dest: target.path, url: wanted.url };
    if (!isCurrent) return { changes: [fetchInto(target, wanted, expected)], result: about };
    const status = statusAfterWrite(target, target.status?.size ?? 0, wanted);
    return {
      changes: changeAttributes(target, wanted),
      result: { ...about, ...statusResult(status), msg: 'file already exists' },
    };
  },
});

function fileName(url: string): string {
  const name = posix.basename(unescape(new URL(url).pathname.replace(/^.*\//, '')));
  return /^\.{0,2}$/.test(name) ? 'index.html' : name;
}

async function findDestination(
  wanted: Wanted,
  host: HostReader,
): Promise<{ target: FileTarget; present: string | undefined }> {
  const algorithm = wanted.checksum?.algorithm ?? (wanted.force ? 'sha256' : undefined);
  const read = (path: string): Promise<[FileTarget, string | undefined]> =>
    Promise.all([readTarget(host, path), algorithm && host.read(fileChecksum[algorithm], path)]);
  const dest = await resolvePath(host, wanted.dest);
  const atDest = wanted.dest.endsWith('/') ? undefined : await read(dest);
  const isFolder = !atDest || atDest[0].status?.type === 'directory';
  const [target, present] = isFolder ? await read(tidyPath(`${dest}/${fileName(wanted.url)}`)) : atDest;
  assertFileOrAbsent(target);
  return { target, present };
}

async function resolveChecksum(wanted: Wanted, checksum: Checksum | ChecksumList, host: HostReader): Promise<Checksum> {
  if ('digest' in checksum) return checksum;
  const { algorithm, url } = checksum;
  // Credentials are for the server that has the file.
  const isSameServer = new URL(url).origin === new URL(wanted.url).origin;
  const request = isSameServer ? { ...wanted, url } : { ...wanted, url, headers: undefined, url_username: undefined };
  const digest = findInList(await ask(host, url, download(request)), algorithm, fileName(wanted.url));
  if (digest === undefined)
    throw new TaskFailure(`${shownUrl(url)} has no ${algorithm} checksum for ${fileName(wanted.url)}`);
  return { algorithm, digest };
}

/** Stores nothing, since `plan` runs it too. */
async function digestOfUrl(wanted: Wanted, host: HostReader): Promise<string> {
  const script = sh`{ status=$({ { (${download(wanted)}); echo $? >&4; } | sha256sum >&5; } 4>&1); } 5>&1; exit "$status"`;
  return (await ask(host, wanted.url, script)).slice(0, 64);
}

async function ask(host: HostReader, url: string, script: Script): Promise<string> {
  const { status, stdout, stderr } = await queryDownload(host, { what: shownUrl(url), script });
  if (status !== 0) throw downloadFailure(url, stderr);
  return stdout.toString();
}

function downloadFailure(url: string, stderr: Buffer): TaskFailure {
  const detail = stderr.toString().trim();
  const status_code = Number(/returned error: (\d{3})/.exec(detail)?.[1] ?? -1);
  return new TaskFailure(`cannot download ${shownUrl(url)}`, { detail, result: { status_code, response: detail } });
}

function fetchInto(
  target: FileTarget,
  wanted: Wanted,
  expected: Checksum | undefined,
): Change<Partial<Static<typeof DownloadResult>>> {
  const fill = lines([sh`(${download(wanted)}) >"$temp"`, expected && verification(expected)]);
  const script = sh`set -e; ${replaceFile(target.path, target.status, fill, wanted)}`;
  const what = shownUrl(wanted.url);
  return {
    summary: `download ${what} to ${target.path}`,
    alters: [target.path],
    async apply(host) {
      const { status, stdout, stderr } = await attemptDownload(host, { what, script }, { timeout: DOWNLOAD_SECONDS });
      if (status !== 0) throw downloadFailure(wanted.url, stderr);
      const written = await host.read(fileStatus, target.path);
      return { status_code: 200, msg: 'OK', ...statusResult(written), ...backupResult(stdout.toString()) };
    },
  };
}

function verification({ algorithm, digest }: Checksum): Script {
  return sh`found=$(${`${algorithm}sum`} <"$temp"); found=\${found%% *}
[ "$found" = ${digest} ] || { echo its ${algorithm} checksum is "$found," not ${digest} >&2; exit 1; }`;
}
