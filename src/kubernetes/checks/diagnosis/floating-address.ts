import type { Diagnoser } from '../../../modules/module.ts';
import { sh } from '../../../remote/script.ts';
import { FLOATING_UNIT } from '../../floating-ip.ts';
import { FLOATING_DOWN, FLOATING_SPLIT } from './causes.ts';
import { diagnosis, explanation, insightOf } from './diagnosis.ts';
import { journal } from './evidence.ts';
import { journalLines, quoted } from './log-lines.ts';

/** For the few seconds that keepalived must have run. One that keeps exiting never gets there. */
export const ofKeepalived: Diagnoser = async (master) => {
  const [state, log] = await Promise.all([
    master.query(sh`systemctl show -p SubState,NRestarts ${FLOATING_UNIT}`),
    master.query(journal(FLOATING_UNIT, 20)),
  ]);
  if (state.stdout.includes('SubState=running') && state.stdout.includes('NRestarts=0'))
    return insightOf(explanation());
  const lastWords = journalLines(log.stdout.toString()).slice(-3);
  const fault = diagnosis(FLOATING_DOWN, master.name, {
    summary: ({ on }) => `keepalived${on} does not stay up`,
    evidence: [...new Set(lastWords.map(({ text }) => quoted(text)))].join('\n'),
    certainAfter: { seconds: 10 },
  });
  return insightOf(explanation(fault));
};

/** It is never certain, since another master may be about to get its new config. */
export function ofSplit(address: string, holders: readonly string[]): Diagnoser {
  const summary = (): string => `${holders.join(', ')} each hold ${address}, so they do not hear each other`;
  return () => Promise.resolve(insightOf(explanation(diagnosis(FLOATING_SPLIT, undefined, { summary }))));
}
