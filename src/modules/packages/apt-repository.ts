import { InputError } from '../../diagnostics/diagnostic.ts';
import { fields, Type, type Static } from '../../schema/types.ts';
import { changeAttributes, readTextFile, removeFile, writeTextFile, type TextFile } from '../files/write.ts';
import { defineModule, type Change } from '../module.ts';
import { echoed, flag, oneLine, presence, text } from '../schemas.ts';
import { applyChange } from '../system/apply-change.ts';
import { hidingPasswords, withoutCredentials } from '../system/credentials.ts';
import { splitLines, withEntry } from '../system/text-lines.ts';
import { APT_LISTS } from './apt.ts';
import { refreshAptLists } from './apt-manager.ts';
import { aptSourceFiles, assertNoKeyConflict, parseSources, SOURCES_FOLDER } from './apt-sources.ts';

const params = fields({
  repo: oneLine({ description: 'A line of sources.list, as in "deb [signed-by=KEY] URI SUITE COMPONENT".' }),
  state: presence('`absent` takes it out of every file.'),
  filename: Type.Optional(
    Type.String({
      pattern: '^\\w[\\w.-]*$',
      expected: 'letters, digits, dots and dashes',
      description: 'The name of the file for a new line, without .list. Default: made from the URI.',
    }),
  ),
  mode: text('The permissions of that file.'),
  update_cache: flag(true, 'Refreshes the package lists after adding the line, and takes it out again if that fails.'),
});

interface Wanted extends Static<typeof params> {
  path: string;
}

const normalized = (line: string): string => line.replace(/#.*/, '').trim().replace(/\s+/g, ' ');

function withoutLine(file: TextFile, repo: string): Change[] {
  const text = withEntry(file.text, (line) => normalized(line) === repo);
  return text.trim() === '' && file.path.startsWith(SOURCES_FOLDER) ? removeFile(file) : writeTextFile(file, text);
}

function refreshOrUndo({ repo, path }: Wanted): Change {
  return {
    summary: 'refresh the package lists',
    alters: [APT_LISTS],
    async apply(host) {
      const failure = await refreshAptLists(host);
      if (!failure) return undefined;
      for (const undo of withoutLine(await readTextFile(host, path), repo)) await applyChange(host, undo);
      throw failure;
    },
  };
}

export const aptRepository = defineModule({
  name: 'apt_repository',
  summary: 'Adds or removes an apt repository in the one-line form.',
  params,
  result: fields({
    repo: Type.String({ description: 'The line, without credentials.' }),
    ...echoed(params, ['state']),
  }),
  aliases: { 'update-cache': 'update_cache' },
  unsupported: {
    codename: "write the PPA's URI and key with deb822_repository",
    install_python_apt: 'leave it out: kprov needs no Python',
    update_cache_retries: 'leave it out: transient errors are retried',
    validate_certs: 'leave it out: it only concerns PPAs',
  },
  prepare(given): Wanted {
    const repo = normalized(given.repo);
    const [source] = parseSources({ path: '', text: repo });
    if (!source) {
      const hint = 'write "deb URI SUITE COMPONENT"; for a PPA, give its URI and key to deb822_repository';
      throw new InputError({ message: 'repo is not a line of sources.list', hint });
    }
    const fromUri = source.uri.replace(/^\w+:\/\//, '').match(/[a-z\d]+/gi) ?? [];
    return { ...given, repo, path: `${SOURCES_FOLDER}/${given.filename ?? fromUri.join('_')}.list` };
  },
  async probe({ repo, path }, host) {
    const [own, all] = await Promise.all([readTextFile(host, path), aptSourceFiles(host)]);
    const paths = all.filter(({ text }) => splitLines(text).map(normalized).includes(repo)).map((file) => file.path);
    const listing = await Promise.all(paths.map(async (other) => (other === path ? own : readTextFile(host, other))));
    return { own, listing, sources: all.flatMap(parseSources) };
  },
  diff(wanted, { own, listing, sources }) {
    const { repo, state, mode, update_cache } = wanted;
    const result = { repo: withoutCredentials(repo), state };
    if (state === 'absent') {
      return { changes: listing.flatMap((file) => withoutLine(file, repo)).map(hidingPasswords), result };
    }
    if (listing.length > 0) return { changes: listing.includes(own) ? changeAttributes(own, { mode }) : [], result };
    assertNoKeyConflict(parseSources({ path: own.path, text: repo }), sources);
    const text = withEntry(own.text, (line) => normalized(line.replace(/^\s*#/, '')) === repo, repo);
    const changes = writeTextFile(own, text, { mode, parents: true }).map(hidingPasswords);
    return { changes: update_cache ? [...changes, refreshOrUndo(wanted)] : changes, result };
  },
});
