import { fileContent } from '../../modules/files/readers.ts';
import { TaskFailure } from '../../modules/module.ts';
import { unitStatus } from '../../modules/system/units.ts';
import { sh } from '../../remote/script.ts';
import { fields } from '../../schema/types.ts';
import { ESSENTIALS, essentialsOf } from '../clients/containerd-config.ts';
import { runtimeOn } from '../clients/runtime.ts';
import { runtimeDiagnoser } from '../diagnosis/diagnosers.ts';
import { CONTAINERD_CONFIG } from '../model/paths.ts';
import { Names } from '../model/schemas.ts';
import { roleModule, step } from '../role/module.ts';
import { waitFor } from '../role/waiting.ts';

const LAST_ERRORS = sh`journalctl --quiet --no-pager -o cat -n 200 --unit containerd |
  grep -E 'level=(fatal|error)|failed to load plugin.*cri|^containerd: ' | tail -n 3`;

export const verifyRuntime = roleModule(
  {
    name: 'containerd_verify',
    summary: 'Asks the running containerd whether it serves the CRI with the settings of its config.',
  },
  step({
    result: fields({ differences: Names }),
    async probe(_, host) {
      const [file, unit, running] = await Promise.all([
        host.read(fileContent, CONTAINERD_CONFIG),
        host.read(unitStatus, 'containerd'),
        runtimeOn(host).settings(),
      ]);
      const journal = 'problem' in running ? (await host.query(LAST_ERRORS)).stdout.toString().trim() : undefined;
      return { wanted: essentialsOf(file?.toString() ?? ''), unit, running, journal };
    },
    diff(_, { wanted, unit, running, journal }) {
      if ('problem' in running) {
        const isCertain = unit.active !== 'active' || running.problem.includes('unknown service');
        if (isCertain)
          throw new TaskFailure(`containerd does not serve the CRI: ${running.problem}`, { detail: journal });
        return waitFor(`containerd to answer: ${running.problem}`, 60, runtimeDiagnoser, journal);
      }
      const differences = ESSENTIALS.filter((key) => wanted[key] !== running[key]).map(
        (key) => `its ${key} is ${running[key] ?? 'unset'}, not ${wanted[key] ?? 'unset'}`,
      );
      const result = { differences };
      if (differences.length === 0) return { result };
      throw new TaskFailure(`containerd runs with other settings: ${differences.join('; ')}`, { result });
    },
  }),
);
