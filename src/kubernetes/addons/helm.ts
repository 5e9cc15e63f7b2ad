import { isDeepStrictEqual } from 'node:util';
import { stringify } from 'yaml';
import { InputError } from '../../diagnostics/diagnostic.ts';
import { requireProgram } from '../../modules/files/programs.ts';
import { withScratchFolder } from '../../modules/files/transfer.ts';
import {
  defineModule,
  NO_RESULT,
  TaskFailure,
  type Change,
  type HostReader,
  type HostWriter,
  type TextDiff,
} from '../../modules/module.ts';
import { USE_PROXY } from '../../modules/network/proxy.ts';
import { attemptDownload, queryDownload } from '../../modules/network/retry.ts';
import { flag, presence, text } from '../../modules/schemas.ts';
import { lines, sh, type Part, type Script } from '../../remote/script.ts';
import { fields, mapOf, Type, valueAt, type Static } from '../../schema/types.ts';
import { applyVerdict, compare, parseManifest, type ApiObject } from '../clients/server-side-apply.ts';
import { ADMIN_CONF } from '../model/paths.ts';

const params = fields({
  name: Type.String({
    description: 'The release.',
    pattern: '^[a-z0-9]([a-z0-9.-]*[a-z0-9])?$',
    expected: 'a DNS name',
  }),
  release_namespace: Type.String({ description: 'Its namespace.', default: 'default' }),
  chart_ref: text("A chart's name in `chart_repo_url`, a URL, or an absolute path on the host."),
  chart_repo_url: text("The chart's repository."),
  chart_version: text('An exact version. Unset, an installed release keeps its own.'),
  values: mapOf(Type.Unknown(), {
    description: 'All the values. Any others that the release was given are dropped.',
    default: {},
  }),
  create_namespace: flag(false, 'Make the namespace if it is missing.'),
  wait: flag(false, "Wait until the release's objects are ready."),
  wait_timeout: Type.String({
    description: 'How long to wait.',
    default: '5m',
    pattern: '^(\\d+[hms])+$',
    expected: 'a duration such as 5m',
  }),
  binary_path: Type.String({ description: 'The program to run.', default: 'helm' }),
  state: presence('`absent` uninstalls it.'),
});
type WantedRelease = Static<typeof params>;

interface HelmRelease {
  version: string;
  status: string;
  values: unknown;
  /** How its objects differ from what Helm last applied. */
  drift: readonly Change[];
}

const HELM_SECONDS = 3600;

function helm({ binary_path, release_namespace }: WantedRelease, args: Part): Script {
  return sh`(${USE_PROXY}; exec ${binary_path} --kubeconfig ${ADMIN_CONF} --namespace ${release_namespace} ${args})`;
}

/** Undefined if there is no such release. With `download`, which says what Helm fetches, transient errors are retried. */
async function read(
  master: HostReader,
  wanted: WantedRelease,
  args: Part,
  download?: string,
): Promise<string | undefined> {
  const script = lines([wanted.binary_path === 'helm' && requireProgram('helm'), helm(wanted, args)]);
  const { status, stdout, stderr } = await (download === undefined
    ? master.query(script, { slow: true })
    : queryDownload(master, { what: download, script }));
  if (status === 0) return stdout.toString();
  if (stderr.includes('release: not found')) return undefined;
  throw new TaskFailure(`helm failed: ${stderr.toString().trim()}`);
}

/** Helm sets this label on what it applies, whatever the chart says. */
function asApplied(object: ApiObject): ApiObject {
  const labels = { ...object.metadata.labels, 'app.kubernetes.io/managed-by': 'Helm' };
  return { ...object, metadata: { ...object.metadata, labels } };
}

async function installedRelease(wanted: WantedRelease, master: HostReader): Promise<HelmRelease | undefined> {
  const [metadata, values = 'null', manifest = ''] = await Promise.all(
    [['metadata', '-o', 'json'], ['values', '-o', 'json'], ['manifest']].map((what) =>
      read(master, wanted, ['get', what, wanted.name]),
    ),
  );
  if (metadata === undefined) return undefined;
  const objects = wanted.state === 'present' ? parseManifest(manifest).map(asApplied) : [];
  const { changes = [] } = applyVerdict(await compare(master, objects, wanted.release_namespace, true));
  const about = (key: string): string => String(valueAt(JSON.parse(metadata), [key]));
  return { version: about('version'), status: about('status'), values: JSON.parse(values) ?? {}, drift: changes };
}

/** A chart that is named by its file or URL has whatever version is in it. */
async function versionOf(wanted: WantedRelease, master: HostReader): Promise<string | undefined> {
  const { chart_ref: chart = '', chart_version: version } = wanted;
  if (wanted.state === 'absent' || !/^(\/|https?:)/.test(chart)) return version;
  const about = await read(master, wanted, ['show', 'chart', chart], `the chart of ${wanted.name}`);
  return /^version: ["']?([^"'\s]+)/m.exec(about ?? '')?.[1];
}

/** Downloading is a step of its own, so that it can be retried without repeating an upgrade that failed. */
function withChart(
  master: HostWriter,
  wanted: WantedRelease,
  version: string | undefined,
  use: (chart: Part) => Promise<unknown>,
): Promise<unknown> {
  const { name, release_namespace, chart_ref: chart = '', chart_repo_url } = wanted;
  if (chart.startsWith('/')) return use(chart);
  const place = { locate: sh`folder=/var/tmp/`, purpose: `chart ${release_namespace}/${name}` };
  return withScratchFolder(master, place, async (scratch) => {
    const script = helm(wanted, [
      ['pull', '--destination', scratch],
      chart_repo_url !== undefined && ['--repo', chart_repo_url],
      version !== undefined && ['--version', version],
      ['--', chart],
    ]);
    const { status, stderr } = await attemptDownload(master, { what: `the chart of ${name}`, script });
    if (status !== 0) throw new TaskFailure(`cannot download the chart of ${name}: ${stderr.toString().trim()}`);
    return use(sh`${scratch}/*`);
  });
}

function upgrade(wanted: WantedRelease, version: string | undefined, summary: string, diff?: TextDiff): Change {
  const { name, create_namespace, wait, wait_timeout, values } = wanted;
  const args = [
    ['upgrade', '--install', '--reset-values', '--values', '-', '--timeout', wait_timeout],
    [create_namespace && '--create-namespace', wait && '--wait'],
    // Helm 4 applies server-side, and would otherwise stop at a field that someone edited.
    sh`$(${wanted.binary_path} upgrade --help | grep -o -m 1 -e --force-conflicts)`,
  ];
  const options = { stdin: JSON.stringify(values), timeout: HELM_SECONDS };
  return {
    summary,
    diff,
    async apply(master) {
      await withChart(master, wanted, version, (chart) => master.run(helm(wanted, [args, '--', name, chart]), options));
      return undefined;
    },
  };
}

export const helmRelease = defineModule({
  name: 'helm',
  summary:
    'Installs, upgrades or removes a Helm release, and sees when its objects drift. It runs on a master that has `helm` 3.13 or later.',
  params,
  result: NO_RESULT,
  aliases: { release_name: 'name', namespace: 'release_namespace', release_values: 'values', release_state: 'state' },
  unsupported: {
    values_files: 'put the values in a variable',
    set_values: 'use values',
    kubeconfig: "leave it out: the master's own is used",
  },
  prepare(wanted) {
    if (wanted.state === 'present' && wanted.chart_ref === undefined)
      throw new InputError({ message: 'helm needs "chart_ref"' });
    return wanted;
  },
  probe: (wanted, master) => Promise.all([installedRelease(wanted, master), versionOf(wanted, master)]),
  diff(wanted, [release, version]) {
    const label = `the release ${wanted.release_namespace}/${wanted.name}`;
    const uninstall = { summary: `uninstall ${label}`, apply: helm(wanted, ['uninstall', wanted.name]) };
    if (wanted.state === 'absent') return { changes: release ? [uninstall] : [] };
    const shown = (values: unknown): string => stringify(values, { sortMapEntries: true });
    const values = { before: release ? shown(release.values) : '', after: shown(wanted.values), private: true };
    if (!release) return { changes: [upgrade(wanted, version, `install ${label}`, values)] };
    const moves = version !== undefined && version.replace(/^v/, '') !== release.version.replace(/^v/, '');
    const valuesDiffer = !isDeepStrictEqual(release.values, wanted.values);
    const reasons = [
      ...(moves ? [`${release.version} to ${version}`] : []),
      ...(valuesDiffer ? ['other values'] : []),
      ...(release.status === 'deployed' ? [] : [`it is ${release.status}`]),
      ...release.drift.map(({ summary }) => summary),
    ];
    if (reasons.length === 0) return { changes: [] };
    const diff = valuesDiffer ? values : release.drift[0]?.diff;
    return { changes: [upgrade(wanted, version ?? release.version, `upgrade ${label}: ${reasons.join(', ')}`, diff)] };
  },
});
