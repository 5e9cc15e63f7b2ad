import { InputError } from '../../diagnostics/diagnostic.ts';
import { withinMatchLimit } from '../../diagnostics/match-limit.ts';
import { sh } from '../../remote/script.ts';
import { fields, mapOf, Type, type Static } from '../../schema/types.ts';
import { assertNotBoth } from '../files/params.ts';
import { resolvePath } from '../files/paths.ts';
import { requireProgram } from '../files/programs.ts';
import { pythonRegex } from '../files/python-regex.ts';
import { fileContent, fileStatus } from '../files/readers.ts';
import { defineModule, TaskFailure, type HostReader } from '../module.ts';
import { alike, echoed, hostPath, integer, text } from '../schemas.ts';

const params = fields({
  port: Type.Optional(
    Type.Integer({ minimum: 1, maximum: 65535, description: 'The TCP port to wait for. Needs bash.' }),
  ),
  host: Type.String({ default: '127.0.0.1', description: 'The address of that port, as the host reaches it.' }),
  path: Type.Optional(hostPath('The path to wait for, instead of a port.')),
  search_regex: text('Also wait until the file, or what the port first says, matches this expression.'),
  state: Type.Enum(['started', 'present', 'stopped', 'absent'], {
    default: 'started',
    description: '`started` and `present` wait for it to be there; `stopped` and `absent`, for it to be gone.',
  }),
  timeout: integer(300, 0, 'Seconds to wait before failing.'),
  connect_timeout: integer(5, 1, 'Seconds that one attempt to connect may take.'),
  msg: text('What to say when the time is up.'),
});
type Wanted = Static<typeof params> & { regex: RegExp | undefined };

/** `content` is the file's or the port's text; `reason` tells why it is not there. */
type Observed = { exists: true; content: string } | { exists: false; reason?: string };

const DRAIN_ADVICE = 'count connections with `command: ss ...` and `until`';

export const waitFor = defineModule({
  name: 'wait_for',
  summary: 'Waits until a port or a path is there, or is gone.',
  params,
  result: fields({
    ...echoed(params, ['state']),
    port: Type.Union([Type.Integer(), Type.Null()], { description: 'As given.' }),
    ...alike(['path', 'search_regex'], Type.Union([Type.String(), Type.Null()], { description: 'As given.' })),
    match_groups: Type.Array(Type.Unknown(), { description: 'The groups that `search_regex` matched.' }),
    match_groupdict: mapOf(Type.Unknown(), { description: 'Those of them that have names.' }),
  }),
  unsupported: {
    delay: 'remove it and wait for the condition itself; to see a restart, first wait for `state: stopped`',
    sleep: 'remove it: kprov chooses how often to look',
    active_connection_states: DRAIN_ADVICE,
    exclude_hosts: DRAIN_ADVICE,
  },
  reports: true,
  prepare(given): Wanted {
    assertNotBoth(given, 'port', 'path');
    if (given.port === undefined && given.path === undefined) {
      throw new InputError({ message: 'wait_for needs "port" or "path"', hint: 'to pause, write `command: sleep 10`' });
    }
    return { ...given, regex: given.search_regex === undefined ? undefined : pythonRegex(given.search_regex, 'm') };
  },
  probe: (wanted, host) => (wanted.path === undefined ? probePort(wanted, host) : probePath(wanted.path, wanted, host)),
  diff({ state, path, host, port, regex, search_regex, timeout, msg }, observed) {
    const match = observed.exists
      ? withinMatchLimit([search_regex], observed.content.length, () => regex?.exec(observed.content))
      : null;
    const wantsIt = state === 'started' || state === 'present';
    if ((match !== null) === wantsIt) {
      const groups = { match_groups: match?.slice(1) ?? [], match_groupdict: { ...match?.groups } };
      return {
        result: { state, port: port ?? null, path: path ?? null, search_regex: search_regex ?? null, ...groups },
      };
    }
    const subject = path ?? `port ${port ?? ''} of ${host}`;
    const [come, go] = regex
      ? [`match "${search_regex ?? ''}"`, `stop matching "${search_regex ?? ''}"`]
      : path === undefined
        ? ['open', 'close']
        : ['exist', 'go'];
    const detail = msg ?? (observed.exists ? undefined : observed.reason);
    return { waiting: { for: `${subject} to ${wantsIt ? come : go}`, timeout, detail } };
  },
});

async function probePath(given: string, { regex }: Wanted, host: HostReader): Promise<Observed> {
  const path = await resolvePath(host, given);
  const [status, content] = await Promise.all([host.read(fileStatus, path), regex && host.read(fileContent, path)]);
  return status ? { exists: true, content: content?.toString() ?? '' } : { exists: false };
}

/** Neither sh nor coreutils can open a connection, and bash is the most common program that can. */
async function probePort({ host: address, port, regex, connect_timeout }: Wanted, host: HostReader): Promise<Observed> {
  const greeting = regex ? 'dd bs=64K count=1 status=none <&3; timeout 0.2 stdbuf -o0 head -c 1M <&3' : '';
  const connect = `exec 3<>"/dev/tcp/$0/$1" || exit; echo; ${greeting}`;
  const { status, stdout, stderr } = await host.query(
    sh`${requireProgram('bash')}; timeout ${connect_timeout} bash -c ${connect} ${address.replace(/^\[(.*)\]$/, '$1')} ${port}`,
    { outside: true },
  );
  if (stdout.length > 0) return { exists: true, content: stdout.subarray(1).toString() };
  if (status === 127) throw new TaskFailure(stderr.toString().trim());
  return {
    exists: false,
    reason: /[^:\n]+$/m.exec(stderr.toString())?.[0].trim() ?? `no answer in ${connect_timeout} s`,
  };
}
