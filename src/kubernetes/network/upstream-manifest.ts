import { TaskFailure } from '../../modules/module.ts';
import { isMap, valueAt } from '../../schema/types.ts';
import type { ApiObject } from '../clients/server-side-apply.ts';
import type { PodContainer } from '../model/objects.ts';

/** A copy of upstream's objects, with the two parts of it that kprov edits. */
export function editableCopy(
  upstream: readonly ApiObject[],
  names: { network: string; configMap: string; container: string },
): { objects: ApiObject[]; data: Record<string, unknown>; container: PodContainer } {
  const objects = structuredClone([...upstream]);
  const data = objects.find(({ kind, metadata }) => kind === 'ConfigMap' && metadata.name.endsWith(names.configMap))?.[
    'data'
  ];
  const container = objects
    .filter(({ kind }) => kind === 'DaemonSet')
    .flatMap((set) => valueAt(set, ['spec', 'template', 'spec', 'containers']))
    .find((each): each is PodContainer => valueAt(each, ['name']) === names.container);
  if (!isMap(data) || !container) throw new TaskFailure(`the manifest is not laid out as ${names.network}'s is`);
  return { objects, data, container };
}
