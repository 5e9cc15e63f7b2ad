import type { Host } from '../../../config/inventory.ts';
import type { Event, Listener } from '../../events.ts';
import { secondsSince } from '../task/task-event.ts';

/** A step under way, with the last change that it began. */
export interface Activity {
  task: string;
  /** By `performance.now()`. */
  since: number;
  change?: { summary: string; on: string };
}

export function interruptionNotice(host: Host, { task, change }: Activity): Event {
  const rest = change
    ? `a command for "${change.summary}" may still run on ${change.on}, and the next apply waits for it`
    : 'it had changed nothing';
  return { type: 'notice', host: host.name, message: `interrupted during "${task}"; ${rest}` };
}

/** The first message about a wait for a host's lock is a notice, and later ones are progress. */
export function lockWaitReporter(emit: Listener): (host: Host, message: string) => void {
  const began = new Map<string, number>();
  return ({ name: host }, message) => {
    const since = began.get(host);
    if (since !== undefined)
      return emit({ type: 'progress', host, task: 'Lock', message, seconds: secondsSince(since) });
    began.set(host, performance.now());
    emit({ type: 'notice', host, message });
  };
}
