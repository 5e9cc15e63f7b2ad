import { basename, dirname } from 'node:path/posix';
import { InputError } from '../../diagnostics/diagnostic.ts';
import { lines, sh } from '../../remote/script.ts';
import { fields, Type, type Static } from '../../schema/types.ts';
import { newStatus, unmetAttributes, withAttributes } from '../files/attributes.ts';
import { ancestors, resolvePath } from '../files/paths.ts';
import { predictStatus } from '../files/predictions.ts';
import { fileStatus, MAX_READ_BYTES, tooLargeToRead, type FileStatus } from '../files/readers.ts';
import {
  assertFileOrAbsent,
  readTarget,
  readTextFile,
  writeTextFile,
  type FileTarget,
  type TextFile,
} from '../files/write.ts';
import { defineModule, predict, TaskFailure, type Change, type HostReader } from '../module.ts';
import { accountName, userAccount, type Account } from './accounts.ts';
import { changeAs, textSeenBy, withRightsOf } from './as-account.ts';
import { withoutCredentials } from './credentials.ts';
import { fetchSmall } from '../network/fetch-small.ts';
import { echoed, flag, oneLine, presence, text } from '../schemas.ts';
import { editKeys, isRemark, parseKeyLine, type KeyLine } from './key-lines.ts';
import { splitLines } from './text-lines.ts';

const params = fields({
  user: accountName('Whose keys they are.'),
  key: Type.String({ description: 'Public keys, one to a line, or an https URL that the host fetches them from.' }),
  state: presence('Whether the keys may log in.'),
  exclusive: flag(
    false,
    'Removes every key that is not in `key` from the file. In a loop, each item removes the keys of the items before it.',
  ),
  key_options: Type.Optional(
    oneLine({ description: 'Restrictions to put before each key, as in no-pty,from="10.*".' }),
  ),
  comment: Type.Optional(oneLine({ description: 'Replaces the comment after each key.' })),
  path: text("The file. Default: .ssh/authorized_keys in the user's home."),
  manage_dir: flag(
    true,
    "Creates the file's folder if it is missing. New or not, the folder gets the user as its owner, and mode 0700.",
  ),
  follow: flag(false, 'Accepts a file that is a link, and writes what it leads to.'),
});

type Wanted = Static<typeof params>;

interface Observed {
  account: Account;
  keys: KeyLine[];
  file: TextFile;
  folder: FileTarget;
  /** Nobody but root could put a link in place of the file, or of a folder above it. */
  fileIsSafe: boolean;
  /** The same of the folders above the file's own, other than the home. */
  wayIsSafe: boolean;
}

const isUrl = (key: string): boolean => /^https:\/\/\S+$/.test(key.trim());

/** Undefined unless there are keys and nothing else: with `exclusive`, an empty answer would lock everyone out. */
function parseKeys(text: string, { key_options, comment }: Wanted): KeyLine[] | undefined {
  const given = splitLines(text).filter((line) => !isRemark(line));
  const keys = given.flatMap((line) => parseKeyLine(line) ?? []);
  if (keys.length === 0 || keys.length < given.length) return undefined;
  return keys.map((key) => ({ ...key, options: key_options ?? key.options, comment: comment ?? key.comment }));
}

async function wantedKeys(wanted: Wanted, host: HostReader): Promise<KeyLine[]> {
  const answer = isUrl(wanted.key) ? await fetchSmall(host, wanted.key.trim()) : { content: wanted.key };
  const keys = 'content' in answer ? parseKeys(answer.content.toString(), wanted) : undefined;
  if (keys) return keys;
  const problem = 'problem' in answer ? answer.problem : 'what it serves is not a list of public keys';
  throw new TaskFailure(`the keys at ${withoutCredentials(wanted.key)} cannot be fetched: ${problem}`);
}

const isRootsAlone = (status: FileStatus | undefined): boolean =>
  !status || (status.uid === 0 && !(status.mode & 0o022));

async function probe(wanted: Wanted, host: HostReader): Promise<Observed | undefined> {
  const { user, manage_dir } = wanted;
  const [account, keys] = await Promise.all([host.read(userAccount, user), wantedKeys(wanted, host)]);
  if (!account) return undefined;
  const path = await resolvePath(host, wanted.path ?? `${account.home}/.ssh/authorized_keys`);
  const above = ancestors(dirname(path));
  const [target, folder, statuses] = await Promise.all([
    readTarget(host, path),
    readTarget(host, dirname(path)),
    Promise.all(above.map((ancestor) => host.read(fileStatus, ancestor))),
  ]);
  if (target.isLink && !wanted.follow) throw new TaskFailure(`${path} is a link`, { hint: 'remove it, or set follow' });
  assertFileOrAbsent(target);
  const wayIsSafe = above.every((ancestor, i) => isRootsAlone(statuses[i]) || dirname(folder.path) === account.home);
  const isGuarded = !manage_dir && !target.isLink && [...statuses, folder.status].every(isRootsAlone);
  const fileIsSafe = account.uid === 0 || isGuarded;
  if (fileIsSafe) return { account, keys, folder, fileIsSafe, wayIsSafe, file: await readTextFile(host, path) };
  if ((target.status?.size ?? 0) > MAX_READ_BYTES) throw tooLargeToRead(path);
  const text = target.status && (await host.read(textSeenBy, { user, path }));
  return { account, keys, folder, fileIsSafe, wayIsSafe, file: { ...target, text } };
}

/** Root only makes the folder and hands it over, neither of which follows a link. */
function folderChanges({ account, folder: { path, status, isLink }, wayIsSafe }: Observed): Change[] {
  const attributes = { owner: account.name, mode: '0700' };
  if (isLink || (status && !unmetAttributes(status, attributes))) return [];
  const make = sh`[ -d ${path} ] || mkdir -m 700 -- ${path}`;
  // The user could put a link there at any moment, and uutils' `chown -h` would follow it.
  const handOver = sh`${make}
    (cd -P -- ${dirname(path)} && expected=\${PWD%/}/${basename(path)} && cd -P -- "$expected" &&
      [ "$PWD" = "$expected" ] && chown -- ${`+${account.uid}:+${account.gid}`} .)`;
  return [
    {
      summary: status ? `make ${path} private to ${account.name}` : `create ${path}`,
      predicts: predictStatus(path, withAttributes(status ?? newStatus('directory'), attributes)),
      apply: lines([wayIsSafe && handOver, withRightsOf(account.name, lines([make, sh`chmod 700 -- ${path}`]))]),
    },
  ];
}

function describeEdit(before: string, after: string, { name }: Account): string {
  const others = (text: string, known: ReadonlySet<string>): string[] =>
    splitLines(text)
      .filter((line) => !known.has(line))
      .flatMap((line) => parseKeyLine(line) ?? [])
      .map(({ type, blob, comment }) => comment || `${type} ...${blob.slice(-8)}`);
  const parts = Object.entries({
    add: others(after, new Set(splitLines(before))),
    remove: others(before, new Set(splitLines(after))),
  })
    .filter(([, keys]) => keys.length > 0)
    .map(([verb, keys]) => `${verb} ${keys.join(', ')}`);
  return `change the keys of ${name}: ${parts.join('; ') || 'remove a repeated line'}`;
}

function fileChanges(wanted: Wanted, { account, keys, file, fileIsSafe }: Observed): Change[] {
  const [before, user] = [file.text ?? '', account.name];
  const after = editKeys(before, { ...wanted, keys });
  if (after === before && wanted.state === 'absent') return [];
  // A file that is only root's to write, as an administrator may want it, stays so.
  const keepsAttributes = file.status && (fileIsSafe ? account.uid !== 0 : !wanted.manage_dir && after === before);
  const attributes = keepsAttributes ? {} : { owner: user, group: String(account.gid), mode: '0600' };
  return writeTextFile(file, after, attributes).map((plain) => {
    const change = {
      ...plain,
      summary: after === before ? plain.summary : describeEdit(before, after, account),
      predicts: [...(plain.predicts ?? []), predict(textSeenBy, { user, path: file.path }, after)],
    };
    return fileIsSafe ? change : changeAs(user, change);
  });
}

export const authorizedKey = defineModule({
  name: 'authorized_key',
  summary: 'Adds or removes the SSH keys that may log in as a user.',
  params,
  result: fields({
    keyfile: Type.String({ description: "The file's absolute path." }),
    ...echoed(params, ['user', 'state', 'exclusive']),
  }),
  unsupported: { validate_certs: "add the server's CA to the host" },
  prepare(wanted): Wanted {
    const sample = parseKeyLine(`${wanted.key_options ?? ''} ssh-ed25519 AAAAC3`);
    if (sample?.blob !== 'AAAAC3') throw new InputError({ message: 'key_options has a space or an open quote' });
    if (isUrl(wanted.key) || parseKeys(wanted.key, wanted)) return wanted;
    throw new InputError({
      message: 'key is neither public keys nor an https URL',
      hint: 'give the text of a .pub file',
    });
  },
  probe,
  diff(wanted, observed) {
    if (!observed && wanted.state === 'absent') return {};
    if (!observed)
      throw new TaskFailure(`there is no user ${wanted.user}`, { hint: 'create it with the user module first' });
    const folder = wanted.manage_dir && wanted.state === 'present' ? folderChanges(observed) : [];
    const { user, state, exclusive } = wanted;
    const result = { user, state, exclusive, keyfile: observed.file.path };
    return { changes: [...folder, ...fileChanges(wanted, observed)], result };
  },
});
