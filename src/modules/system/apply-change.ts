import { Script } from '../../remote/script.ts';
import type { Change, HostWriter } from '../module.ts';

/** For a change that is made as part of another. */
export async function applyChange<Returned>(
  host: HostWriter,
  { apply }: Change<Returned>,
): Promise<Returned | undefined> {
  if (!(apply instanceof Script)) return apply(host);
  await host.run(apply);
  return undefined;
}
