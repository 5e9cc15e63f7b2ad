// OpenSSH's options, from Vagrant or a command line, as an inventory's `ssh` settings.
import { parseArgs } from 'node:util';
import { split } from 'shlex';
import { InputError, type SourceFile } from '../diagnostics/diagnostic.ts';
import { patternList } from '../remote/patterns.ts';
import { unlessThrown } from '../unless-thrown.ts';
import type { DraftLogin } from './draft.ts';

/** The value of each option, by its keyword in lower case. */
type OpenSshOptions = ReadonlyMap<string, readonly string[]>;

const JUMP = /^([\w.-]+@)?[\w.:[\]-]+(,([\w.-]+@)?[\w.:[\]-]+)*$/;
const FLAGS: Readonly<Record<string, string>> = { J: 'proxyjump', i: 'identityfile', l: 'user', p: 'port', W: 'W' };
/** The flags of ssh(1) that take a value. */
const WITH_VALUE = Object.fromEntries(
  'B b c D E e F I i J L l m O o P p Q R S W w'.split(' ').map((flag) => [flag, { type: 'string' as const }]),
);
const CARRIED = 'hostname user port identityfile proxyjump userknownhostsfile stricthostkeychecking'.split(' ');

/** `lost` names the options that no setting stands for. */
export function loginFrom(options: OpenSshOptions): { login: DraftLogin; lost: string[] } {
  const first = (keyword: string): string | undefined => options.get(keyword)?.[0];
  const [port, command] = [first('port'), first('proxycommand')];
  const proxy = command === undefined ? undefined : jumpIn(command);
  const login: DraftLogin = {
    user: first('user'),
    port: port === undefined ? undefined : Number(port),
    key: first('identityfile'),
    jump: first('proxyjump') ?? proxy?.jump,
    known_hosts: first('userknownhostsfile'),
    host_keys: /^(no|off|false|accept-new)$/i.test(first('stricthostkeychecking') ?? '') ? 'accept-new' : undefined,
  };
  const lost = [...options.keys()].filter((name) => !CARRIED.includes(name) && !(name === 'proxycommand' && proxy));
  return { login, lost: proxy?.hasKey ? [...lost, "the jump host's own key"] : lost };
}

/** What `vagrant ssh-config` prints for one machine: a `Host` line, then an option on each line. */
export function vagrantOptions({ path, text }: SourceFile, machine: string): OpenSshOptions {
  const options = new Map<string, string[]>();
  let applies = true;
  for (const [, name = '', value = ''] of text.matchAll(/^[ \t]*(\w+)[ \t=]+(.*\S)/gm)) {
    const keyword = name.toLowerCase();
    if (keyword === 'match' || keyword === 'include') {
      throw new InputError({
        message: `${path} uses ${name}, so it is not the output of "vagrant ssh-config"`,
        hint: 'keep it in ~/.ssh/config, and give its aliases to --masters and --workers',
      });
    }
    const unquoted = keyword === 'proxycommand' ? value : value.replace(/\s+#[^"]*$|"/g, '');
    if (keyword === 'host') applies = patternList(unquoted.split(/\s+/))(machine);
    else if (applies && !options.has(keyword)) options.set(keyword, [unquoted]);
  }
  return options;
}

/** The arguments of `ssh`. Undefined if a quote is not closed. */
export function parseSshArguments(text: string): { options: OpenSshOptions; operands: string[] } | undefined {
  const args = unlessThrown(() => split(text));
  if (!args) return undefined;
  const { tokens, positionals } = parseArgs({ args, options: WITH_VALUE, strict: false, tokens: true });
  const pairs = tokens.flatMap((token): [string, string[]][] => {
    if (token.kind !== 'option' || token.name === 'q') return [];
    const [, keyword, value = token.value ?? ''] =
      (token.name === 'o' && /^(\w+)[\s=]+(.*)$/s.exec(token.value ?? '')) || [];
    return [[keyword?.toLowerCase() ?? FLAGS[token.name] ?? token.rawName, [value]]];
  });
  // The first value of each counts.
  return { options: new Map(pairs.toReversed()), operands: positionals };
}

/** `ssh -W %h:%p HOST` is the long way to write a jump host. */
function jumpIn(command: string): { jump: string; hasKey: boolean } | undefined {
  if (command === 'none') return { jump: command, hasKey: false };
  const { options, operands: [program, host, ...others] = [] } = parseSshArguments(command) ?? {};
  if (program !== 'ssh' || host === undefined || others.length > 0 || !options?.has('W')) return undefined;
  if (['-F', 'proxyjump', 'proxycommand'].some((name) => options.has(name))) return undefined;
  const [user, port] = [options.get('user')?.[0], options.get('port')?.[0]];
  const jump = `${user ? `${user}@` : ''}${host}${port ? `:${port}` : ''}`;
  return JUMP.test(jump) ? { jump, hasKey: options.has('identityfile') } : undefined;
}
