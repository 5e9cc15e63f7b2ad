import { readTextFile } from '../../modules/files/write.ts';
import type { PublicKey } from '../../modules/packages/openpgp.ts';
import { importedKeys, importKey } from '../../modules/packages/rpm-keys.ts';
import {
  chooseKeyring,
  isValid,
  keptMessage,
  keyringOf,
  keysInFile,
  writeKeyring,
  type KeySource,
} from '../../modules/packages/signing-key.ts';
import { Type } from '../../schema/types.ts';
import type { Values } from '../model/schemas.ts';
import { MINORS } from '../model/versions.ts';
import { roleModule, step } from '../role/module.ts';
import { variables } from '../role/variables.ts';
import { REPOSITORY_VARIABLES } from './variables.ts';

type KeySettings = Values<typeof REPOSITORY_VARIABLES>;

const KEY_FILES = { deb: 'Release.key', rpm: 'repodata/repomd.xml.key' };
/** Minors beyond the version table are tried in groups of this size, until a whole group is unpublished. */
const MINORS_AT_ONCE = 3;
/** Ends the search on a server that has a key at every path. */
const MAX_GROUPS = 10;

async function keysOfNewerMinors(keysOf: (minor: string) => Promise<PublicKey[]>): Promise<PublicKey[]> {
  const found: PublicKey[] = [];
  let newest = Number(MINORS.at(-1)?.split('.')[1]);
  for (let group = 0; group < MAX_GROUPS; group++) {
    const keys = (await Promise.all(Array.from({ length: MINORS_AT_ONCE }, () => keysOf(`1.${++newest}`)))).flat();
    if (keys.length === 0) break;
    found.push(...keys);
  }
  return found;
}

/** One key signs every minor's repository. When upstream extends it, retired minors keep serving the old copy. */
export function kubernetesKey(settings: KeySettings, repository: string, format: keyof typeof KEY_FILES): KeySource {
  return {
    name: 'kubernetes',
    repository,
    url: settings.kubernetes_repository_key_url ?? `${repository}${KEY_FILES[format]}`,
    async search(fetch) {
      const keysOf = (minor: string): Promise<PublicKey[]> =>
        fetch(`${settings.kubernetes_repository_url}/v${minor}/${format}/${KEY_FILES[format]}`);
      return (await Promise.all([...MINORS.map(keysOf), keysOfNewerMinors(keysOf)])).flat();
    },
  };
}

export function dockerKey(settings: KeySettings, repository: string): KeySource {
  const url = settings.kubernetes_docker_repository_key_url ?? `${repository}/gpg`;
  return { name: 'kubernetes-containerd', repository, url };
}

const repositoryUrls = variables(REPOSITORY_VARIABLES);

export const repositoryKey = roleModule(
  { name: 'kubernetes_repository_key', summary: "Installs a valid copy of a package repository's signing key." },
  step({
    params: {
      publisher: Type.Enum(['kubernetes', 'docker']),
      /** `rpm` also imports the key into rpm's database. */
      format: Type.Enum(['deb', 'rpm']),
      repository: Type.String(),
      dest: Type.String(),
    },
    variables: { urls: repositoryUrls },
    async probe({ publisher, format, repository, dest, urls }, host) {
      const source = (publisher === 'docker' ? dockerKey : kubernetesKey)(urls, repository, format);
      const [file, imported] = await Promise.all([
        readTextFile(host, dest),
        format === 'rpm' ? importedKeys(host) : [],
      ]);
      const keyring = await chooseKeyring(host, source, keysInFile(file), imported);
      if (format === 'deb') return { file, imported, keyring };
      // Before Sequoia, rpm ignores expiry, so it must not see a key that has expired.
      return { file, imported, keyring: { ...keyring, ...keyringOf(keyring.keys.filter(isValid)) } };
    },
    diff: ({ format }, { file, imported, keyring }) => ({
      changes: [
        ...writeKeyring(file, keyring),
        ...(format === 'rpm' ? keyring.keys.flatMap((key) => importKey(key, imported)) : []),
      ],
      message: keptMessage(file, keyring),
    }),
  }),
);
