import type { Diagnoser } from '../../../modules/module.ts';
import { sh } from '../../../remote/script.ts';
import { diagnosis, explanation, toWaitDiagnosis } from '../../diagnosis/diagnosis.ts';
import type { Cause } from '../../model/finding.ts';
import { quoted } from '../../model/log-lines.ts';
import { readJournal } from '../../observe/evidence.ts';
import { FLOATING_UNIT } from './keepalived.ts';

export const FLOATING_DOWN: Cause = {
  id: 'floating-ip-down',
  symptom: 'The floating address never comes up, because keepalived keeps exiting.',
  fix: 'fix what its error names; "journalctl -u kprov-floating-ip" on the master has the rest',
};

export const FLOATING_SPLIT: Cause = {
  id: 'floating-ip-split',
  symptom: 'Several masters hold the floating address, and connections to it break.',
  fix: 'let VRRP (IP protocol 112) pass between the masters',
};

/** For the few seconds that keepalived must have run. One that keeps exiting never gets there. */
export const ofKeepalived: Diagnoser = async (master) => {
  const [state, log] = await Promise.all([
    master.query(sh`systemctl show -p SubState,NRestarts ${FLOATING_UNIT}`),
    readJournal(master, FLOATING_UNIT, 20),
  ]);
  if (state.stdout.includes('SubState=running') && state.stdout.includes('NRestarts=0'))
    return toWaitDiagnosis(explanation());
  const fault = diagnosis(FLOATING_DOWN, master.name, {
    summary: ({ on }) => `keepalived${on} does not stay up`,
    evidence: [...new Set(log.slice(-3).map(({ text }) => quoted(text)))].join('\n'),
    certainAfter: { seconds: 10 },
  });
  return toWaitDiagnosis(explanation(fault));
};

/** It is never certain, since another master may be about to get its new config. */
export function ofSplit(address: string, holders: readonly string[]): Diagnoser {
  const summary = (): string => `${holders.join(', ')} each hold ${address}, so they do not hear each other`;
  return () => Promise.resolve(toWaitDiagnosis(explanation(diagnosis(FLOATING_SPLIT, undefined, { summary }))));
}
