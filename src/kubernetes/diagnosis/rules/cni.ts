import { isMap } from '../../../schema/types.ts';
import { jsonIn } from '../../../unless-thrown.ts';
import type { Evidence } from '../../model/evidence.ts';
import { quoted } from '../../model/log-lines.ts';
import { diagnosis, type Diagnosis } from '../diagnosis.ts';

/** It quotes nothing from the file, which may hold credentials. */
function flawOf({ path, text }: { path: string; text: string }): string | undefined {
  const config = jsonIn(text);
  if (config === undefined) return 'it is not JSON';
  if (!isMap(config)) return 'it is not a JSON object';
  const isList = path.endsWith('.conflist');
  const plugins: unknown = isList ? config['plugins'] : [config];
  if (!Array.isArray(plugins) || plugins.length === 0) return 'it lists no plugins';
  if (!plugins.every((plugin) => isMap(plugin) && plugin['type'])) return 'a plugin has no type';
  return isList && !config['name'] ? 'it has no name' : undefined;
}

/** Until the pod network's agent has done its part, it may yet write a file that takes this one's place. */
export function cniFault(evidence: Evidence, isSettled: boolean): Diagnosis | undefined {
  const { host, networkProblem, cniFile, runtimeLog } = evidence;
  if (networkProblem === undefined) return undefined;
  if (!cniFile) {
    return diagnosis('cni-absent', host, {
      summary: ({ node }) => `${node} has no pod network: there is no CNI file in /etc/cni/net.d`,
      evidence: quoted(networkProblem),
    });
  }
  const flaw = flawOf(cniFile);
  const errorLine = runtimeLog.findLast(({ text }) => text.includes(cniFile.path) && /level=error/.test(text));
  return diagnosis('cni-invalid', host, {
    summary: ({ on }) =>
      `the CNI file ${cniFile.path}${on} ${flaw ? `is invalid: ${flaw}` : 'is not accepted by the runtime'}`,
    evidence: quoted(errorLine?.text ?? networkProblem),
    certainAfter: isSettled && flaw ? { seconds: 4 } : undefined,
  });
}
