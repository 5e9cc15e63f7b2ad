import { stat } from 'node:fs/promises';
import { CONTENT_SETTINGS, misfits } from '../../../kubernetes/bundle/fit.ts';
import { openBundle, verifyBundle, type Bundle } from '../../../kubernetes/bundle/format.ts';
import { clusterOf, planOf } from '../../../kubernetes/cluster.ts';
import { settings } from '../../../kubernetes/variables.ts';
import { memoize } from '../../../memoize.ts';
import { fields } from '../../../schema/types.ts';
import { defineModule, TaskFailure } from '../../module.ts';
import { debStatus } from '../../packages/dpkg.ts';
import { requireBundlePath } from './source.ts';

/** So that all hosts of a run share one reading of the file. What is sent is checked again on the host. */
const verified = new Map<string, Promise<Bundle>>();

async function openVerified(path: string): Promise<Bundle> {
  // Why a file cannot be read is for `openBundle` to say.
  const status = await stat(path).catch(() => undefined);
  return memoize(verified, [path, status?.ino, status?.ctimeMs].join(), () => openBundle(path).then(verifyBundle));
}

export const check = defineModule({
  name: 'kubernetes_bundle_check',
  summary: 'Refuses a bundle that is damaged, or that does not hold what the node needs.',
  params: fields({}),
  keepsSecrets: true,
  prepare(_, controller) {
    const cluster = clusterOf(controller);
    const { containerd } = planOf(cluster, controller.hostName);
    return {
      path: requireBundlePath(controller),
      cluster,
      containerd,
      settings: settings(controller, CONTENT_SETTINGS),
    };
  },
  async probe({ path, containerd }, host) {
    const { facts } = host;
    const { index } = await openVerified(path);
    const installed = facts.os.family === 'debian' && (await host.read(debStatus, containerd.package));
    const stays = installed && !['roll', 'replace'].includes(containerd.update.step);
    return { index, facts, containerd: stays ? undefined : containerd.pin };
  },
  diff({ path, ...wanted }, { index, ...found }) {
    const reasons = misfits(index, { ...wanted, ...found });
    if (reasons.length > 0) throw new TaskFailure([`refusing the bundle ${path}:`, ...reasons].join('\n- '));
    return {};
  },
});
