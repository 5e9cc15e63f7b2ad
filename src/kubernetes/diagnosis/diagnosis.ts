import type { Certainty, WaitDiagnosis } from '../../modules/module.ts';
import { failureOf, finding, type Cause, type Finding } from '../model/finding.ts';
import { shapeOf } from '../model/log-lines.ts';
import { componentOf, fullName, subjectOf, workloadOf, type PodName } from '../model/pod-names.ts';
import { WAIT_CAUSES, type WaitCauseId } from './causes.ts';

/** A finding, and when it is certain enough to end a wait. */
export interface Diagnosis extends Finding {
  /** The summary without the names of the host and the pod, so that the same fault reads the same everywhere. */
  general: string;
  /** Set if the fault is a pod's. */
  pod?: PodName | undefined;
  /** When it last happened, by the host's clock. Undefined for a state, and for what is older than the wait. */
  at?: number | undefined;
  /** Undefined for what may be transient. */
  certainAfter?: Certainty | undefined;
  /** What follows from it, each from the one before. */
  effects: readonly string[];
}

export interface Explanation {
  /** The deepest cause first. */
  diagnoses: Diagnosis[];
  /** The stages that have been reached. A new one counts as progress. */
  marks: string[];
}

export const AT_ONCE: Certainty = {};

/** How a summary refers to the place of the fault. */
interface Naming {
  node: string;
  /** " on NODE", or nothing. */
  on: string;
  pod: (name: PodName) => string;
}

const GENERAL: Naming = {
  node: 'the node',
  on: '',
  pod: (name) => componentOf(name) ?? `a pod of ${workloadOf(name.pod)}`,
};

export function namingOn(host: string | undefined): Naming {
  const on = host === undefined ? '' : ` on ${host}`;
  return { node: host ?? GENERAL.node, on, pod: (name) => (componentOf(name) ?? `the pod ${fullName(name)}`) + on };
}

type Details = Partial<Pick<Diagnosis, 'evidence' | 'severity' | 'subject' | 'fix' | 'at' | 'certainAfter'>> & {
  summary: (naming: Naming) => string;
};

export function diagnosis(
  cause: WaitCauseId | Cause,
  host: string | undefined,
  { summary, ...rest }: Details,
): Diagnosis {
  const details = { hosts: host === undefined ? [] : [host], summary: summary(namingOn(host)), ...rest };
  const found = finding(typeof cause === 'string' ? WAIT_CAUSES[cause] : cause, details);
  return { ...found, general: summary(GENERAL), effects: [] };
}

export function inPod({ namespace, pod }: PodName, each: Diagnosis): Diagnosis {
  return { ...each, pod: { namespace, pod }, subject: each.subject ?? subjectOf({ namespace, pod }) };
}

export function uncertain(each: Diagnosis): Diagnosis {
  return { ...each, certainAfter: undefined };
}

export function explanation(...diagnoses: (Diagnosis | undefined)[]): Explanation {
  return { diagnoses: diagnoses.filter((each) => each !== undefined), marks: [] };
}

export function combined(explanations: readonly Explanation[]): Explanation {
  return {
    diagnoses: explanations.flatMap(({ diagnoses }) => diagnoses),
    marks: explanations.flatMap(({ marks }) => marks),
  };
}

export function revised({ diagnoses, marks }: Explanation, revise: (each: Diagnosis) => Diagnosis): Explanation {
  return { diagnoses: diagnoses.map(revise), marks };
}

export function uncertainIf(found: Explanation, mayPass: (each: Diagnosis) => unknown): Explanation {
  return revised(found, (each) => (mayPass(each) ? uncertain(each) : each));
}

export function leadingTo(effect: string, causes: Explanation): Explanation {
  return revised(causes, (each) => ({ ...each, effects: [...each.effects, effect] }));
}

/** The chain of effects becomes the last line of the evidence. */
export function findingOf({ id, severity, hosts, summary, evidence, fix, effects }: Diagnosis): Finding {
  const chain = effects.length > 0 && `Because of that, ${effects.join(', and so ')}.`;
  return { id, severity, hosts, summary, fix, evidence: [evidence, chain].filter(Boolean).join('\n') || undefined };
}

export function toWaitDiagnosis({ diagnoses, marks }: Explanation): WaitDiagnosis {
  const suspects = diagnoses.map((each) => ({
    failure: failureOf(findingOf(each)),
    key: `${each.hosts.join()} ${each.pod ? fullName(each.pod) : ''} ${shapeOf(each.summary)}`,
    at: each.at,
    certainAfter: each.certainAfter,
  }));
  return { suspects, marks };
}
