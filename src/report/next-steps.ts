import { quote } from 'shlex';
import { hasFailed, type Summary } from '../engine/events.ts';

export interface FinishedRun {
  /** `apply`, `plan`, or a command that the roles carry out. */
  command: string;
  inventory: string;
  /** Whether a limit, tags or variables were given. They are not repeated, since a variable may be a secret. */
  narrowed: boolean;
  /** The roles that changed something or failed. */
  roles: ReadonlySet<string>;
  summary: Summary;
}

/** What a person is likely to do after a run. */
export function nextSteps({ command, inventory, narrowed, roles, summary }: FinishedRun): string[] {
  const kprov = (name: string): string => `kprov ${name} ${quote(inventory)}`;
  const isCluster = roles.has('kubernetes');
  if (summary.interrupted) return summary.mode === 'plan' ? [] : ['run the same command again to go on'];
  if (hasFailed(summary))
    return [
      'fix the cause and run the same command again',
      ...(isCluster ? [`${kprov('doctor')} looks for other faults`] : []),
    ];
  if (summary.changed === 0) return [];
  switch (command) {
    case 'plan':
      return [`${kprov('apply')}${narrowed ? ', with the same options,' : ''} makes these changes`];
    case 'backup':
      return ["copy the backup off this machine, and guard it: it holds the cluster's keys"];
    case 'reset':
      return [`${kprov('apply')} builds a new cluster`];
    default:
      return isCluster ? [`${kprov('status')} shows the nodes`, `${kprov('kubeconfig')} --merge sets up kubectl`] : [];
  }
}
