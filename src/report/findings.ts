import type { RootCause } from '../kubernetes/health/root-causes.ts';
import type { Finding } from '../kubernetes/model/finding.ts';
import { indented, plural, printable, type Painter } from './text.ts';

const SHOWN = { hosts: 8, evidenceLines: 8, lineLength: 400 };

export interface Checkup {
  cases: readonly RootCause[];
  /** What was examined, such as "3 hosts, Kubernetes 1.34.3". */
  scope: string;
  seconds: number;
}

export function countOf(cases: readonly RootCause[], severity: Finding['severity']): number {
  return cases.filter(({ cause }) => cause.severity === severity).length;
}

/** Each cause in full, with one line for each thing that follows from it. */
export function formatCheckup({ cases, scope, seconds }: Checkup, paint: Painter, verbose: boolean): string {
  const where = ({ hosts }: Finding): string => {
    const named = verbose || hosts.length <= SHOWN.hosts ? hosts : hosts.slice(0, SHOWN.hosts - 1);
    const rest = hosts.length - named.length;
    return printable(named.join(', ') || 'cluster') + (rest > 0 ? ` and ${rest} more` : '');
  };
  const headline = (finding: Finding): string =>
    `${paint('bold', where(finding))}: ${printable(finding.summary).replaceAll('\n', ' ')} ${paint('dim', `[${finding.id}]`)}`;
  const details = ({ evidence, fix }: Finding): string[] => [
    ...(evidence ? [indented(printable(verbose ? evidence : shortened(evidence)), paint('dim', '| '))] : []),
    `${paint('cyan', 'fix')}: ${printable(sentence(fix))}`,
  ];
  const blocks = cases.map(({ cause, consequences }) => {
    const label = cause.severity === 'fault' ? paint(['red', 'bold'], 'fault  ') : paint('yellow', 'warning');
    const following = consequences.flatMap((finding) => [
      `${paint('dim', 'so')} ${headline(finding)}`,
      ...(verbose ? details(finding).map((text) => indented(text, '   ')) : []),
    ]);
    return `${label} ${headline(cause)}\n${indented([...details(cause), ...following].join('\n'), ' '.repeat(8))}\n`;
  });
  const [faults, warnings] = [countOf(cases, 'fault'), countOf(cases, 'warning')];
  const verdict = [
    faults > 0
      ? paint(['red', 'bold'], plural(faults, 'fault'))
      : paint('green', warnings > 0 ? 'no faults' : 'all is well'),
    ...(warnings > 0 ? [paint('yellow', plural(warnings, 'warning'))] : []),
  ];
  return [...blocks, `Doctor: ${verdict.join(', ')} (${printable(scope)}; ${seconds.toFixed(1)} s)\n`].join('\n');
}

/** The hint of a failed task is a phrase, and a fix may be one. A program's name keeps its case. */
function sentence(text: string): string {
  return text
    .replace(/^(?!kube|kprov|containerd|etcd|ssh)[a-z]/, (first) => first.toUpperCase())
    .replace(/[\w"]$/, '$&.');
}

function shortened(evidence: string): string {
  const lines = evidence.trimEnd().split('\n');
  const shown = lines
    .slice(0, SHOWN.evidenceLines)
    .map((line) => (line.length > SHOWN.lineLength ? `${line.slice(0, SHOWN.lineLength)}...` : line));
  const rest = lines.length - shown.length;
  return [...shown, ...(rest > 0 ? [`and ${plural(rest, 'more line')}, which -v shows`] : [])].join('\n');
}

/** The same as data, for `--json`. */
export function findingEvents(cases: readonly RootCause[]): object[] {
  return cases.map(({ cause, consequences }) => ({ type: 'finding', ...cause, consequences }));
}
