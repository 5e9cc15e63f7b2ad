import { InputError } from '../../diagnostics/diagnostic.ts';
import { fields, Type, type Static } from '../../schema/types.ts';
import { readTextFile, removeFile, writeTextFile, type TextFile } from '../files/write.ts';
import { defineModule, type HostReader } from '../module.ts';
import { list, oneLine, optionalFlag, presence, text } from '../schemas.ts';
import { hidingPasswords, withoutCredentials } from '../system/credentials.ts';
import { aptSources, assertNoKeyConflict, parseSources, SOURCES_FOLDER } from './apt-sources.ts';
import { armoredKey, publicKeys } from './openpgp.ts';
import { chooseKeyring, keptMessage, keysInFile, writeKeyring, type SigningKeys } from './signing-key.ts';

const params = fields({
  name: Type.String({
    pattern: '^\\w[\\w. -]*$',
    expected: 'letters, digits, spaces, dots and dashes',
    description: 'Names the files in /etc/apt/sources.list.d and /etc/apt/keyrings.',
  }),
  uris: list('Where the repository is.', oneLine()),
  suites: list('Releases such as trixie, or / for a flat repository.', oneLine()),
  components: list('Such as main. A flat repository has none.', oneLine()),
  types: Type.Array(oneLine(), { default: ['deb'], description: 'deb, deb-src or both.' }),
  architectures: list('Fetches lists for these only.', oneLine()),
  signed_by: text(
    "The key: a URL that the host fetches at each run, a keyring's path, or armored text. An expired key from a URL is refused, and the host keeps its own copy of a key if that lasts longer.",
  ),
  enabled: optionalFlag('False keeps the file but has apt ignore it.'),
  trusted: optionalFlag('True has apt use the repository without checking signatures.'),
  mode: Type.String({ default: '0644', description: 'The permissions of the sources file.' }),
  state: presence('`absent` removes the key as well.'),
});

interface Wanted extends Static<typeof params> {
  path: string;
  keyPath: string;
  /** Where the content of the key file comes from. Undefined when kprov keeps no key for the repository. */
  keySource: { url: string } | SigningKeys | undefined;
}

function keySourceOf(signedBy: string | undefined): Wanted['keySource'] {
  if (signedBy === undefined || /^(\/[^\r\n]+|([\dA-F]{40}!?[ ,]*)+)$/i.test(signedBy)) return undefined;
  if (/^https?:\/\/\S+$/.test(signedBy)) return { url: signedBy };
  const text = armoredKey(Buffer.from(signedBy));
  if (text !== undefined) return { text, keys: publicKeys(Buffer.from(text)) };
  throw new InputError({ message: 'signed_by is neither a URL, an absolute path nor an armored public key' });
}

function assertComplete({ uris, suites, components }: Static<typeof params>): void {
  if (uris.length === 0 || suites.length === 0) throw new InputError({ message: 'a repository needs uris and suites' });
  const misfit = suites.find((suite) => suite.endsWith('/') === components.length > 0);
  if (misfit === undefined) return;
  throw new InputError({
    message: `the suite "${misfit}" ${components.length > 0 ? 'is flat, so it cannot have' : 'needs'} components`,
    hint: 'write a suite with components, or a path that ends in / with none',
  });
}

/** The fields are in Ansible's order, so that a file it wrote needs no change. */
function stanzaOf(wanted: Wanted): string {
  const yesOrNo = (value: boolean | undefined): string => (value === undefined ? '' : value ? 'yes' : 'no');
  return Object.entries({
    Architectures: wanted.architectures.join(' '),
    Components: wanted.components.join(' '),
    Enabled: yesOrNo(wanted.enabled),
    'X-Repolib-Name': wanted.name,
    'Signed-By': wanted.keySource ? wanted.keyPath : (wanted.signed_by ?? ''),
    Suites: wanted.suites.join(' '),
    Trusted: yesOrNo(wanted.trusted),
    Types: wanted.types.join(' '),
    URIs: wanted.uris.join(' '),
  })
    .map(([field, value]) => (value === '' ? '' : `${field}: ${value}\n`))
    .join('');
}

async function keyringFor(
  { name, uris, keySource }: Wanted,
  file: TextFile,
  host: HostReader,
): Promise<SigningKeys | undefined> {
  if (keySource === undefined || 'text' in keySource) return keySource;
  return chooseKeyring(host, { name, repository: uris.join(' '), url: keySource.url }, keysInFile(file));
}

export const deb822Repository = defineModule({
  name: 'deb822_repository',
  summary: 'Adds or removes an apt repository, and keeps its signing key current.',
  params,
  result: fields({
    repo: Type.String({ description: "The file's text, without credentials." }),
    dest: Type.String({ description: "The file's path." }),
    key_filename: Type.Union([Type.String(), Type.Null()], { description: 'The path of the key that kprov keeps.' }),
  }),
  unsupported: {
    allow_insecure: 'give the key in signed_by, or set trusted',
    allow_weak: 'give a stronger key in signed_by',
    check_valid_until: 'write the sources file with copy',
    install_python_debian: 'leave it out: kprov needs no Python',
  },
  prepare(given): Wanted {
    if (given.state === 'present') assertComplete(given);
    const stem = given.name.toLowerCase().replace(/[_ ]+/g, '-').replaceAll('.', '');
    const paths = { path: `${SOURCES_FOLDER}/${stem}.sources`, keyPath: `/etc/apt/keyrings/${stem}.asc` };
    return { ...given, ...paths, keySource: given.state === 'present' ? keySourceOf(given.signed_by) : undefined };
  },
  async probe(wanted, host) {
    const [file, keyFile, sources] = await Promise.all([
      readTextFile(host, wanted.path),
      readTextFile(host, wanted.keyPath),
      aptSources(host),
    ]);
    const others = sources.filter((source) => source.file !== wanted.path);
    return { file, keyFile, others, keyring: await keyringFor(wanted, keyFile, host) };
  },
  diff(wanted, { file, keyFile, others, keyring }) {
    if (wanted.state === 'absent') {
      const keyIsShared = others.some(({ signedBy }) => signedBy.includes(keyFile.path));
      return { changes: [...removeFile(file).map(hidingPasswords), ...(keyIsShared ? [] : removeFile(keyFile))] };
    }
    const text = stanzaOf(wanted);
    assertNoKeyConflict(parseSources({ path: file.path, text }), others);
    const changes = keyring ? writeKeyring(keyFile, keyring) : [];
    return {
      changes: [...changes, ...writeTextFile(file, text, { mode: wanted.mode, parents: true }).map(hidingPasswords)],
      message: keyring && keptMessage(keyFile, keyring),
      result: { repo: withoutCredentials(text), dest: file.path, key_filename: wanted.keySource ? keyFile.path : null },
    };
  },
});
