import { posix } from 'node:path';
import { InputError } from '../../diagnostics/diagnostic.ts';
import { sh } from '../../remote/script.ts';
import { fields, Type, type Static } from '../../schema/types.ts';
import { prefetch } from '../prefetch.ts';
import { defineModule, TaskFailure, type Change, type HostReader } from '../module.ts';
import { flag, hostPath, text } from '../schemas.ts';
import { describeAttributes, newStatus, setAttributes, unmetAttributes, withAttributes } from './attributes.ts';
import { durably } from './durable.ts';
import { assertFolderOrAbsent, makeFolders, missingFolders } from './folders.ts';
import { assertReplaceable, isSameFile, makeHardLink, makeSymlink, type Place } from './links.ts';
import { ATTRIBUTE_PARAMS, checkWriteOptions, UNSUPPORTED_ATTRIBUTES } from './params.ts';
import { ancestors, resolvePath, tidyPath } from './paths.ts';
import { modifiedNow, predictAbsent, predictStatus } from './predictions.ts';
import { fileStatus, linkStatus, linkTarget, type FileStatus } from './readers.ts';
import { statusResult, StatusResult } from './results.ts';
import { describeCorrections, listTree, setManyAttributes, type TreeEntry } from './tree.ts';
import { changeAttributes, readTarget, unlink, writeBytes, type FileTarget } from './write.ts';

/** What a path such as `/etc/{{ name }}` comes to when the variable is empty. */
const SYSTEM_FOLDER =
  /^\/(bin|boot|dev|etc|home|lib|lib64|opt|proc|root|run|sbin|sys|tmp|usr|usr\/(s?bin|lib)|var|var\/lib)?$/;

const time = (which: string): Type.TOptional<Type.TEnum<['now', 'preserve']>> =>
  Type.Optional(Type.Enum(['now', 'preserve'], { description: `For \`touch\`: the ${which} time. Default: \`now\`.` }));

const params = fields({
  path: hostPath('The path to manage.'),
  state: Type.Optional(
    Type.Enum(['file', 'directory', 'link', 'hard', 'touch', 'absent'], {
      description: 'What the path should be. `file` creates nothing. Default: what it is now.',
    }),
  ),
  src: Type.Optional(hostPath('For `link` and `hard`: what the link leads to.')),
  ...ATTRIBUTE_PARAMS,
  recurse: flag(false, 'Give the attributes to everything in the folder too. Links in it are not followed.'),
  force: flag(false, 'Make a link even if `src` does not exist, or in the place of a file or an empty folder.'),
  follow: flag(true, 'Give the attributes to what a link leads to, and not to the link.'),
  modification_time: time('modification'),
  access_time: time('access'),
});
type Params = Static<typeof params>;

interface Observed extends Place, FileTarget {
  /** `src` as the link should hold it, and its status. */
  src: string | undefined;
  source: FileStatus | undefined;
  missing: string[];
  below: TreeEntry[];
}

export const file = defineModule({
  name: 'file',
  summary: 'Manages a folder, a link or the attributes of a file, or removes a path.',
  params,
  result: fields({
    path: Type.String({ description: 'The absolute path.' }),
    dest: text('The same, unless it is absent.'),
    src: text('What a link leads to.'),
    ...StatusResult.properties,
  }),
  aliases: { dest: 'path', name: 'path' },
  unsupported: {
    ...UNSUPPORTED_ATTRIBUTES,
    modification_time_format: 'run `touch -d` with `command`',
    access_time_format: 'run `touch -d` with `command`',
  },
  selectors: ({ state, recurse }) => ({ path: (state === 'absent' || recurse) && 'tree' }),
  prepare(given): Params {
    const wanted = { ...given, state: given.state ?? (given.recurse ? 'directory' : undefined) };
    checkWriteOptions(given);
    const message = mistakeIn(wanted);
    if (message !== undefined) throw new InputError({ message });
    return wanted;
  },
  probe: observe,
  diff(wanted, observed) {
    const { path, own, status, src, source } = observed;
    const danger = dangerTo(path, wanted);
    if (danger !== undefined) throw new TaskFailure(danger);
    const changes = changesFor(wanted, observed);
    if (wanted.state === 'absent') return { changes, result: { path, ...statusResult(undefined) } };
    const kind = wanted.state === 'directory' ? 'directory' : 'file';
    const after = withAttributes((src === undefined ? status : source) ?? own ?? newStatus(kind), wanted);
    const link = src !== undefined && ({ src, state: wanted.state === 'hard' ? 'hard' : 'link' } as const);
    return { changes, result: { path, dest: path, ...statusResult(after), ...link } };
  },
});

function mistakeIn(wanted: Params): string | undefined {
  const { path, state, src, recurse, modification_time, access_time } = wanted;
  if (recurse && state !== 'directory') return '"recurse" needs `state: directory`';
  if (src !== undefined && state !== 'link' && state !== 'hard' && state !== 'absent')
    return '"src" needs `state: link` or `state: hard`';
  if (src === undefined && state === 'hard') return '`state: hard` needs "src"';
  if (state !== 'touch' && [modification_time, access_time].includes('now')) return '`now` needs `state: touch`';
  if (state === 'absent' && /^~?$/.test(tidyPath(path).slice(1))) return `refusing to remove "${path}"`;
  return path.startsWith('/') ? dangerTo(path, wanted) : undefined;
}

function dangerTo(path: string, { state, recurse }: Params): string | undefined {
  const real = tidyPath(posix.normalize(path));
  if (state === 'absent' && SYSTEM_FOLDER.test(real)) return `refusing to remove ${real}, which the system needs`;
  return recurse && real === '/' ? 'refusing to change everything below /' : undefined;
}

async function observe({ state, recurse, ...given }: Params, host: HostReader): Promise<Observed> {
  const path = await resolvePath(host, given.path);
  const isLinking = state === 'link' || state === 'hard';
  const needsResolving = given.src !== undefined && (state === 'hard' || given.src.startsWith('~'));
  const src = !isLinking ? undefined : needsResolving ? await resolvePath(host, given.src ?? '') : given.src;
  // What a link leads to, and which folders are missing, would each take another round trip.
  if (isLinking) prefetch(host, fileStatus, path);
  if (state === 'directory') for (const above of ancestors(path)) prefetch(host, linkStatus, above);
  const [own, target, leadsTo, source, below] = await Promise.all([
    host.read(linkStatus, path),
    state === 'absent' ? undefined : readTarget(host, path),
    isLinking ? host.read(linkTarget, path) : undefined,
    src === undefined
      ? undefined
      : host.read(fileStatus, tidyPath(src.startsWith('/') ? src : `${posix.dirname(path)}/${src}`)),
    recurse ? listTree(host, path) : [],
  ]);
  const missing = state === 'directory' && !own ? await missingFolders(host, path) : [];
  return { path, own, status: target?.status, isLink: own?.type === 'link', leadsTo, src, source, missing, below };
}

function changesFor(wanted: Params, observed: Observed): Change[] {
  const { path, own, status } = observed;
  switch (wanted.state) {
    case 'absent':
      return own ? [remove(path, own)] : [];
    case 'directory':
      assertFolderOrAbsent(observed);
      if (!status) return makeFolders(observed.missing, () => wanted);
      return [...attributeChanges(wanted, observed), ...attributeChangesBelow(wanted, observed)];
    case 'link':
    case 'hard':
      return linkChanges(wanted, observed);
    case 'touch':
      return status
        ? [...attributeChanges(wanted, observed), ...touch(wanted, observed, withAttributes(status, wanted))]
        : [writeBytes(observed, Buffer.of(), wanted)];
    case 'file':
    case undefined:
      if (!(wanted.follow ? status : own)) {
        throw new TaskFailure(`${path} does not exist`, {
          hint: 'to make it, use `state: touch` or `state: directory`',
        });
      }
      if (wanted.state === 'file' && status?.type === 'directory') throw new TaskFailure(`${path} is a folder`);
      return attributeChanges(wanted, observed);
  }
}

function remove(path: string, { type }: FileStatus): Change {
  if (type !== 'directory') return unlink(path);
  return {
    summary: `remove the folder ${path} and all in it`,
    predicts: predictAbsent(path),
    alters: [path],
    apply: durably([path], sh`rm -rf --one-file-system -- ${path}`),
  };
}

function touch({ access_time, modification_time }: Params, { path, isLink }: FileTarget, status: FileStatus): Change[] {
  const flags = [access_time !== 'preserve' && '-a', modification_time !== 'preserve' && '-m'];
  const predicts = modification_time === 'preserve' ? [] : predictStatus(path, modifiedNow(status), isLink);
  return flags.some(Boolean)
    ? [{ summary: `touch ${path}`, predicts, alters: [], apply: durably([path], sh`touch ${flags} -- ${path}`) }]
    : [];
}

function linkChanges(wanted: Params, observed: Observed): Change[] {
  const { path, own, src, source } = observed;
  if (src === undefined) {
    if (own?.type !== 'link') throw new TaskFailure(`${path} is not a link`, { hint: 'give "src" to make one' });
    return attributeChanges(wanted, observed);
  }
  if (wanted.state === 'hard' ? isSameFile(own, source) : observed.leadsTo === src)
    return attributeChanges(wanted, observed);

  if (!source && (wanted.state === 'hard' || !wanted.force)) {
    const hint = wanted.state === 'link' ? 'add `force: true` to link to it anyway' : undefined;
    throw new TaskFailure(`${src} does not exist`, { hint });
  }
  if (isSameFile(own, source)) throw new TaskFailure(`${path} and ${src} are the same, so the link would replace it`);
  assertReplaceable(observed, wanted.force);
  const isLink = wanted.state === 'link';
  return [
    ...(isLink ? makeSymlink(observed, src, source) : [makeHardLink(observed, src)]),
    ...attributeChanges(wanted, { ...observed, isLink, status: source, own: isLink ? newStatus('link') : source }),
  ];
}

function attributeChanges(wanted: Params, observed: Observed): Change[] {
  const { path, own } = observed;
  if (wanted.follow || own?.type !== 'link') return changeAttributes(observed, wanted);
  const unmet = unmetAttributes(own, wanted);
  if (!unmet) return [];
  return [
    {
      summary: `change the link ${path}: ${describeAttributes(own, unmet)}`,
      alters: [{ path, part: 'status', follow: false }],
      apply: durably([path], setAttributes(path, unmet, true)),
    },
  ];
}

function attributeChangesBelow(wanted: Params, { path, below }: Observed): Change[] {
  const wrong = below.flatMap(({ name, status }) => {
    const unmet = unmetAttributes(status, wanted);
    return unmet ? { path: `${path}/${name}`, status, unmet } : [];
  });
  const [first] = wrong;
  if (!first) return [];
  return [
    {
      summary: describeCorrections(first, wrong.length, ` below ${path}`),
      alters: wrong.map((entry) => ({ path: entry.path, part: 'status', follow: false })),
      apply: durably(wrong.map((entry) => entry.path).toReversed(), setManyAttributes(wrong.toReversed(), true)),
    },
  ];
}
