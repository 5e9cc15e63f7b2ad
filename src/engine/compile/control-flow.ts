import { InputError, type Location } from '../../diagnostics/diagnostic.ts';
import type { Window } from '../../graph/window.ts';
import type { Frame } from '../evaluate/frame.ts';
import type { Chain } from './chain.ts';
import type { Once, CrossHost } from './cross-host.ts';
import { conclude, type TaskVertex, type GraphRuntime, type Rescue, type Step } from './step.ts';

/** Each of these writes its tasks to the chain. */
export interface BlockParts {
  block: () => void;
  rescue: (() => void) | undefined;
  always: () => void;
}

/** The host goes on if the block or else its rescue succeeded, and `always` did too. */
export function appendBlock(chain: Chain, at: Location, parts: BlockParts): void {
  const entry = chain.append(at);
  const afterwards = (vertex: TaskVertex, build: () => void): TaskVertex =>
    chain.behind(chain.branch(at, { needs: [entry], awaits: [vertex] }), build);

  function withRescue(buildRescue: () => void): TaskVertex {
    const rescue: Rescue = { called: false, outer: chain.enclosure.rescue };
    const body = chain.within({ rescue }, () => chain.behind(entry, parts.block));
    const rescued = chain.within({ onlyIf: () => rescue.called }, () => afterwards(body, buildRescue));
    return chain.branch(at, { needs: [rescued] }, () => body.state === 'done' || rescue.called === true);
  }

  const outcome = parts.rescue ? withRescue(parts.rescue) : chain.behind(entry, parts.block);
  chain.continueAfter(outcome, afterwards(outcome, parts.always));
}

/** What `build` writes runs while the host holds a slot of the window. */
export function appendSerial(
  chain: Chain,
  frame: Frame,
  { window, runtime }: { window: () => Window; runtime: GraphRuntime },
  build: () => void,
): void {
  const { at } = frame.task;
  const { onlyIf, slot: outerSlot, wrapper } = chain.enclosure;
  let inside = false;
  const entrance = chain.append(at, async () => {
    if (onlyIf?.() === false || !runtime.mayApply(chain.host, frame)) return true;
    if (wrapper?.rollingUpdates.stopped) return false;
    inside = await window().enter();
    runtime.catchUp(chain.host);
    return inside;
  });
  const firstStep = chain.steps.length;
  const end = chain.within({ slot: outerSlot ?? { entrance, vertices: new Set() } }, () =>
    chain.behind(entrance, build),
  );
  const steps = chain.steps.slice(firstStep);
  const leave = (): boolean => {
    const idle = !steps.some(({ status }) => status === 'changed');
    if (inside && wrapper && end.state !== 'done') wrapper.rollingUpdates.stopped = true;
    if (inside) window().leave(end.state !== 'done' ? 'failed' : idle ? 'idle' : 'succeeded');
    return true;
  };
  chain.continueAfter(end, chain.branch(at, { needs: [entrance], awaits: [end] }, leave));
}

/** Returns the host's attempt at a `run_once` task, after which a vertex takes over the result of whichever ran. */
export function appendOnce(
  chain: Chain,
  step: Step,
  once: Once,
  context: { runtime: GraphRuntime; shared: CrossHost },
): TaskVertex {
  const { runtime } = context;
  const { at } = step.frame.task;
  if (chain.enclosure.slot)
    throw new InputError({ message: 'run_once waits for other hosts, so it cannot be inside serial', at });
  const before = chain.join(at);
  const attempt = chain.branch(at, { needs: [before], awaits: once.decided.needs.slice(-1) }, async () => {
    if (once.ran || !runtime.isConnected(chain.host)) return false;
    step.status = await runtime.perform(step);
    if (step.status !== 'skipped') once.ran = step;
    return once.ran === step;
  });
  once.decided.need(attempt);
  once.steps.push(step);
  const mayGoOn = (): boolean => once.ran !== undefined || !step.wasDue || !(once.isMissed ??= isMissed(once, context));
  const gate = chain.branch(at, { needs: [before], awaits: [once.decided] }, mayGoOn);
  const adopt = async (): Promise<boolean> => {
    const { ran } = once;
    if (ran && ran !== step) return conclude(step, await runtime.adopt(step, ran));
    // Without a status the host was passed over as lost, which performing the step reports.
    return conclude(step, step.status ?? (await runtime.perform(step)));
  };
  chain.continueAfter(chain.branch(at, { needs: [gate] }, adopt, step));
  return attempt;
}

function isMissed({ steps }: Once, { runtime, shared }: { runtime: GraphRuntime; shared: CrossHost }): boolean {
  const skipped = steps.find(({ wasDue }) => wasDue);
  if (!skipped) return false;
  const lost = [
    ...steps.flatMap(({ host, status, onlyIf }) => (status === undefined && onlyIf?.() !== false ? host : [])),
    ...[...shared.unresolved].flatMap(([include, hosts]) => (skipped.frame.key.startsWith(include) ? hosts : [])),
  ];
  return lost.length > 0 && runtime.mustAwait(lost, skipped);
}
