import { TaskFailure, type HostWriter } from '../../modules/module.ts';
import { refreshAptLists } from '../../modules/packages/apt-manager.ts';
import { dnfOffers } from '../../modules/packages/dnf-manager.ts';
import { sh } from '../../remote/script.ts';
import { fields, Type } from '../../schema/types.ts';
import { compareVersions } from '../model/versions.ts';
import { roleModule, step } from '../role/module.ts';

async function offeredVersions(host: HostWriter): Promise<string[]> {
  if (host.facts.os.family === 'redhat') return dnfOffers(host, 'kubeadm');
  const failure = await refreshAptLists(host);
  if (failure) throw failure;
  return versionsInMadison(await host.run(sh`apt-cache madison kubeadm`));
}

export function versionsInMadison(table: string): string[] {
  return table.match(/(?<=\| )\S+(?= \|)/g) ?? [];
}

/** Takes package versions of kubeadm. `wanted` is a minor or an exact version. */
export function newestOffer(offers: readonly string[], wanted: string): string {
  const versions = offers.flatMap((offered) => /^\d+\.\d+\.\d+(?=-)/.exec(offered)?.[0] ?? []);
  const newest = versions.sort(compareVersions).findLast((version) => compareVersions(version, wanted) === 0);
  if (newest === undefined) throw new TaskFailure(`the repository offers no kubeadm ${wanted}`);
  return newest;
}

export const newestPatch = roleModule(
  { name: 'kubernetes_newest_patch', summary: "Finds a minor release's newest patch in the package repository." },
  step({
    params: { minor: Type.String() },
    result: fields({ version: Type.String() }),
    diff({ minor }) {
      const apply = async (host: HostWriter): Promise<{ version: string }> => ({
        version: newestOffer(await offeredVersions(host), minor),
      });
      return { changes: [{ summary: `choose the newest patch of ${minor}`, apply }] };
    },
  }),
);
