import { fileContent } from '../../modules/files/readers.ts';
import type { Change } from '../../modules/module.ts';
import type { Fleet } from './fleet.ts';
import { readerFor } from './host-access.ts';
import { ROOT, type Session } from './session.ts';

/** Throws if the change would give a file that an observation protects a content which that refuses. */
export async function checkProtectedFiles(fleet: Fleet, target: Session, { predicts = [] }: Change): Promise<void> {
  for (const { path, check } of target.protects) {
    const write = predicts.find(({ reader, key }) => reader === fileContent && key === path);
    if (!write) continue;
    const now = performance.now();
    await check(write.value as Buffer | undefined, readerFor(fleet, target, ROOT, { notBefore: () => now }));
  }
}
