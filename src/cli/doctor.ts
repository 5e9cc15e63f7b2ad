import manifest from '../../package.json' with { type: 'json' };
import type { Host } from '../config/inventory.ts';
import type { Project } from '../config/project.ts';
import { InputError } from '../diagnostics/diagnostic.ts';
import { Fleet, revealTargets } from '../engine/hosts/fleet.ts';
import { Frames } from '../engine/evaluate/frame.ts';
import { readerFor } from '../engine/hosts/host-access.ts';
import { selectHosts } from '../engine/compile/selection.ts';
import { ROOT } from '../engine/hosts/session.ts';
import { Variables } from '../engine/evaluate/variables.ts';
import { examine } from '../kubernetes/health/doctor.ts';
import { concerning, groupByRootCause, withoutSkipped } from '../kubernetes/health/root-causes.ts';
import type { Files } from '../kubernetes/health/support/files.ts';
import { Scrubber } from '../kubernetes/health/support/scrubber.ts';
import { examinedHosts, servesApi, type ClusterState } from '../kubernetes/model/cluster-state.ts';
import type { Finding } from '../kubernetes/model/finding.ts';
import type { HostReader } from '../modules/module.ts';
import { assertNewFile } from '../local/new-file.ts';
import { countOf, findingEvents, formatCheckup } from '../report/findings.ts';
import { jsonLine, painterFor, plural, printable } from '../report/text.ts';
import { clusterHosts } from './cluster-hosts.ts';
import { EXIT } from './exit.ts';
import { exitOnInterrupt } from './interrupts.ts';
import { load } from '../load.ts';
import { EMPTY_SUMMARY, type ProjectOptions } from './options.ts';
import { terminalPrompter } from './prompter.ts';

export interface DoctorFlags extends ProjectOptions {
  limit?: string;
  bundle?: string;
  verbose?: boolean;
}

const SKIP_CHECKS = 'kubernetes_skip_checks';

/** It takes no lock. The masters are read whatever the limit says, since they know the cluster. */
export async function doctorCommand(path: string, flags: DoctorFlags): Promise<number> {
  const project = await load(path, flags);
  const { inventory, secrets } = project;
  const nodes = clusterHosts(inventory);
  const limited = new Set(selectHosts(inventory, flags.limit));
  const selected = new Set(nodes.filter(({ host }) => limited.has(host)).map(({ host }) => host.name));
  if (selected.size === 0) throw new InputError({ message: 'no host of "masters" or "workers" is left to check' });
  if (flags.bundle !== undefined) assertNewFile(flags.bundle, 'a support bundle');
  exitOnInterrupt();
  const scrubber = new Scrubber([await secrets.fetch(), revealTargets(nodes.map(({ host }) => host))]);
  const skipped = skippedChecksOf(project);
  const fleet = new Fleet(inventory, { lock: false, prompter: terminalPrompter() });

  const writers = new Set<string>();
  async function open(host: Host): Promise<HostReader> {
    const session = await fleet.open(host);
    if (session.writer) writers.add(session.writer);
    return readerFor(fleet, session, ROOT, { notBefore: () => 0 });
  }
  function notify(message: string): void {
    if (flags.json) process.stdout.write(jsonLine({ type: 'notice', message }));
    else process.stderr.write(`${printable(message)}\n`);
  }

  try {
    const examination = await examine(
      nodes.map(({ host, node }) => {
        const isWanted = selected.has(host.name) || (node.role === 'master' && !host.absent);
        return { host: node, open: isWanted ? () => open(host) : undefined };
      }),
    );
    const { cluster } = examination;
    const findings = withoutSkipped(examination.findings, skipped).map((finding) => scrubbed(finding, scrubber));
    const all = groupByRootCause(findings, servesApi(cluster));
    const cases = flags.limit === undefined ? all : concerning(all, selected);
    const checkup = { cases, scope: scopeOf(cluster, selected), seconds: performance.now() / 1000 };
    const events = findingEvents(cases).map(jsonLine).join('');
    for (const writer of writers) notify(`${writer} is changing these hosts right now, so a fault may pass by itself`);
    process.stdout.write(
      flags.json ? events : formatCheckup(checkup, painterFor(process.stdout), flags.verbose ?? false),
    );

    if (flags.bundle !== undefined) {
      const { writeSupportBundle } = await import('../kubernetes/health/support/bundle.ts');
      const reports: Files = [
        ['findings.txt', formatCheckup(checkup, (_, text) => text, true)],
        ['findings.jsonl', events],
      ];
      const contents = { kprovVersion: manifest.version, hosts: selected, reports };
      for (const gap of await writeSupportBundle(flags.bundle, examination, contents, scrubber))
        notify(`The bundle lacks ${gap}`);
      notify(
        `Wrote ${flags.bundle}. Secrets are masked, but names and addresses are not: read it before you share it.`,
      );
    }
    const [faults, warnings] = [countOf(cases, 'fault'), countOf(cases, 'warning')];
    if (flags.json)
      process.stdout.write(jsonLine({ ...EMPTY_SUMMARY, ...hostCounts(findings, selected), faults, warnings }));
    return faults > 0 ? EXIT.failure : EXIT.success;
  } finally {
    fleet.close();
  }
}

/** The ids in each host's `kubernetes_skip_checks`, which counts even where no role is listed. */
function skippedChecksOf(project: Project): Map<string, unknown[]> {
  const variables = new Variables(project, new Frames(), () => undefined);
  return new Map(
    clusterHosts(project.inventory).map(({ host }) => {
      const role = variables.listedRoles(host).find(({ roles }) => roles[0]?.name === 'kubernetes');
      const scope = variables.scope(host, role);
      return [host.name, scope.has(SKIP_CHECKS) ? [scope.get([SKIP_CHECKS])].flat() : []];
    }),
  );
}

/** Findings quote the hosts' logs. */
function scrubbed(finding: Finding, scrubber: Scrubber): Finding {
  const { summary, evidence, fix } = finding;
  return {
    ...finding,
    summary: scrubber.text(summary),
    evidence: evidence && scrubber.text(evidence),
    fix: scrubber.again(fix),
  };
}

function scopeOf(cluster: ClusterState, selected: ReadonlySet<string>): string {
  const [{ version }, read] = [cluster.spec, examinedHosts(cluster)];
  const isBare = read.length > 0 && read.every(({ stage }) => stage === 'bare');
  const about = version === undefined ? (isBare ? ', no cluster on them' : '') : `, Kubernetes ${version}`;
  return plural(selected.size, 'host') + about;
}

function hostCounts(findings: readonly Finding[], selected: ReadonlySet<string>): object {
  const hostsOf = (faults: readonly Finding[]): number =>
    new Set(faults.flatMap(({ hosts }) => hosts).filter((host) => selected.has(host))).size;
  const faulty = hostsOf(findings.filter(({ severity }) => severity === 'fault'));
  const unreachable = hostsOf(findings.filter(({ id }) => id === 'host-unreachable'));
  return { ok: selected.size - faulty, failed: faulty - unreachable, unreachable };
}
