import { TaskFailure } from '../../modules/module.ts';
import { mapValues } from '../../schema/types.ts';

/** A kind of fault. docs/checks.md is made from these. */
export interface Cause {
  /** In kebab case. Users skip checks by it, so it never changes. */
  id: string;
  /** What a user would see if nobody named the cause. */
  symptom: string;
  fix: string;
  /** What it breaks, where that is always the same. */
  subject?: string | undefined;
}

/** Gives each cause its key as its id. */
export function causesById<Id extends string>(table: Record<Id, Omit<Cause, 'id'>>): Record<Id, Cause>;
export function causesById(table: Record<string, Omit<Cause, 'id'>>): Record<string, Cause> {
  return mapValues(table, (cause, id) => ({ id, ...cause }));
}

export interface Finding {
  id: string;
  /** A warning stops nothing, and leaves the exit status alone. */
  severity: 'fault' | 'warning';
  /** Those that have the fault. None if it is the cluster's. */
  hosts: readonly string[];
  /** What is broken, so that `doctor` can tell a consequence from its cause: `kubelet`, `runtime`, `etcd`, `cni`, a pod. */
  subject?: string | undefined;
  /** One sentence that names the cause, and where it is. */
  summary: string;
  /** Output from the host, or what was measured. */
  evidence?: string | undefined;
  fix: string;
}

type Details = Pick<Finding, 'hosts' | 'summary'> & Partial<Omit<Finding, 'id'>>;

export function finding({ id, fix, subject }: Cause, details: Details): Finding {
  return { id, severity: 'fault', subject, fix, ...details };
}

/** Fails a task for one cause. */
export function failureOf({ id, summary, evidence, fix }: Finding): TaskFailure {
  return new TaskFailure(`${summary} [${id}]`, { detail: evidence, hint: fix });
}
