// The seconds from each fault's first evidence to the message that names it. The faults build on each other, so each
// is run once, whatever the number of rounds. KPROV_FAULTS is a pattern for the names of those to run.
import { assertDiagnosed, assertFixed, clusterForFaults, FAULTS, provoke } from '../../support/faults.js';
import { report, withLab } from '../measure.js';

const wanted = new RegExp(process.env.KPROV_FAULTS ?? '');

/** Evidence from before the apply counts from its start. The lab's hosts share this machine's clock. */
async function firstEvidence(lab, { evidence, host = 1 }, { result, began, showed, named }) {
  if (!evidence) return showed ?? named - result.failure.seconds * 1000;
  const journal = await lab.sh(host, `journalctl -q -o short-unix -u kubelet -u containerd --since @${began / 1000}`);
  const line = journal.split('\n').find((each) => new RegExp(evidence).test(each));
  return line ? parseFloat(line) * 1000 : began;
}

async function timeDiagnosis(cluster, fault) {
  const outcome = await provoke(cluster, fault);
  await assertDiagnosed(cluster, fault, outcome.result);
  const seconds = (outcome.named - (await firstEvidence(cluster.lab, fault, outcome))) / 1000;
  await assertFixed(cluster, fault);
  return { seconds };
}

export default {
  diagnoses: () =>
    withLab(2, async (lab) => {
      const cluster = await clusterForFaults(lab, 2);
      for (const [group, faults] of Object.entries(FAULTS)) {
        for (const fault of faults.filter(({ name }) => wanted.test(name))) {
          // One that fails does not cost the figures of the others.
          await timeDiagnosis(cluster, fault).then(
            (run) => report(`Naming ${fault.name}, ${group} (aim 20 s)`, { [fault.id]: [run] }),
            (error) => {
              process.exitCode = 1;
              console.log(`\nFAILED: ${fault.name}\n${error.message}`);
            },
          );
        }
      }
    }),
};
