import { InputError } from '../../diagnostics/diagnostic.ts';
import { fields, Type, type Static } from '../../schema/types.ts';
import { readTextFile, removeFile, writeTextFile } from '../files/write.ts';
import { defineModule } from '../module.ts';
import { echoed, oneLine, optionalFlag, presence, text } from '../schemas.ts';
import { hidingPasswords } from '../system/credentials.ts';
import { sectionOf, withSection } from './ini-sections.ts';

const option = (description: string): Type.TOptional<Type.TString> => Type.Optional(oneLine({ description }));
const options = (description: string): Type.TOptional<Type.TArray<Type.TString>> =>
  Type.Optional(Type.Array(oneLine(), { description }));
const ID = { pattern: '^\\w[\\w.:-]*$', expected: 'letters, digits, dots, colons and dashes' };

const params = fields({
  name: Type.String({ ...ID, description: "The repository's id." }),
  state: presence('Whether the file lists it.'),
  file: Type.Optional(Type.String({ ...ID, description: 'The name of the file, without .repo. Default: name.' })),
  reposdir: Type.String({ default: '/etc/yum.repos.d', description: 'The folder of the file.' }),
  mode: text("The file's permissions."),
  description: option('What dnf calls the repository.'),
  baseurl: options('Where the repository is.'),
  metalink: option('The URL of a metalink that lists its mirrors.'),
  mirrorlist: option('The URL of a file that lists its mirrors.'),
  enabled: optionalFlag('Whether dnf uses it.'),
  gpgcheck: optionalFlag("Whether packages' signatures are checked."),
  repo_gpgcheck: optionalFlag("Whether the metadata's signature is checked."),
  gpgkey: options('The URLs of its signing keys.'),
  exclude: options('Packages to ignore in it.'),
  includepkgs: options('The only packages to take from it.'),
  priority: option('Lower numbers win over other repositories.'),
  metadata_expire: option('How long its metadata counts as current.'),
  module_hotfixes: optionalFlag('Lets its packages override those of modules.'),
  skip_if_unavailable: optionalFlag('Lets dnf go on when it cannot be reached.'),
  proxy: option('The URL of a proxy for it.'),
  username: option('The user for HTTP authentication.'),
  password: option('The password for HTTP authentication.'),
  sslverify: optionalFlag("Whether the server's certificate is checked."),
  sslcacert: option('The path of the CA certificate to check it against.'),
});

type Wanted = Static<typeof params>;

/** Laid out as Ansible does it, so that a file it wrote needs no change. */
function sectionFor({ name, state, file, reposdir, mode, description, ...settings }: Wanted): string {
  const format = (key: string, value: string | boolean | string[]): string => {
    if (Array.isArray(value)) return value.join(key === 'baseurl' || key === 'gpgkey' ? '\n\t' : ' ');
    return typeof value === 'boolean' ? String(Number(value)) : value;
  };
  const lines = Object.entries({ ...settings, name: description ?? name })
    .sort(([a], [b]) => (a < b ? -1 : 1))
    .map(([key, value]) => `${key} = ${format(key, value)}\n`);
  return `[${name}]\n${lines.join('')}\n`;
}

export const yumRepository = defineModule({
  name: 'yum_repository',
  summary: 'Adds or removes a dnf repository.',
  params,
  result: fields({ repo: params.properties.name, ...echoed(params, ['state']) }),
  aliases: { excludepkgs: 'exclude', ca_cert: 'sslcacert', validate_certs: 'sslverify' },
  unsupported: {
    async: 'leave it out: dnf ignores it',
    keepalive: 'leave it out: dnf ignores it',
    sslclientcert: 'write the file with copy',
    sslclientkey: 'write the file with copy',
  },
  prepare(wanted): Wanted {
    if (wanted.state === 'absent' || (wanted.baseurl ?? wanted.metalink ?? wanted.mirrorlist) !== undefined)
      return wanted;
    throw new InputError({ message: 'a repository needs baseurl, metalink or mirrorlist' });
  },
  probe: ({ name, file, reposdir }, host) => readTextFile(host, `${reposdir}/${file ?? name}.repo`),
  diff(wanted, file) {
    const { name, state, mode } = wanted;
    const result = { repo: name, state };
    const before = file.text ?? '';
    if (state === 'absent' && sectionOf(before, name) === undefined) return { result };
    const after = withSection(before, name, state === 'present' ? sectionFor(wanted) : '');
    const changes = /^\[/m.test(after) ? writeTextFile(file, after, { mode, parents: true }) : removeFile(file);
    return { changes: changes.map(hidingPasswords), result };
  },
});
