import { InputError } from '../../diagnostics/diagnostic.ts';
import { readSource } from '../../local/files.ts';
import { defineModule, TaskFailure, type HostReader } from '../../modules/module.ts';
import { shownUrl } from '../../modules/network/curl.ts';
import { fetchSmall } from '../../modules/network/fetch-small.ts';
import { flag, presence, text } from '../../modules/schemas.ts';
import { fields, Type } from '../../schema/types.ts';
import {
  applyVerdict,
  compare,
  deleteVerdict,
  objectsIn,
  parseManifest,
  readManifest,
  type ApiObject,
  type Comparison,
} from '../clients/server-side-apply.ts';

type ManifestSource = { objects: readonly ApiObject[] } | { url: string } | { path: string };

interface WantedManifest {
  source: ManifestSource;
  namespace: string;
  state: 'present' | 'absent';
}

async function objectsOf(source: ManifestSource, host: HostReader): Promise<readonly ApiObject[]> {
  if ('objects' in source) return source.objects;
  if ('path' in source) return readManifest(host, source.path);
  const fetched = await fetchSmall(host, source.url);
  if ('problem' in fetched) throw new TaskFailure(`cannot fetch ${shownUrl(source.url)}: ${fetched.problem}`);
  return parseManifest(fetched.content.toString());
}

/** A manifest on the controller that cannot be read is the user's mistake, not a host's failure. */
function localSource(content: unknown): ManifestSource {
  try {
    return { objects: typeof content === 'string' ? parseManifest(content) : objectsIn(content) };
  } catch (error) {
    throw error instanceof TaskFailure ? new InputError({ message: error.message }) : error;
  }
}

function workloadPath({ object, path }: Comparison): string[] {
  return path && ['DaemonSet', 'Deployment'].includes(object.kind) ? [path] : [];
}

export const manifest = defineModule({
  name: 'kubernetes_manifest',
  summary: 'Applies objects to the cluster, server-side, and sees when they drift. It runs on a master.',
  params: fields({
    definition: Type.Optional(Type.Unknown({ description: 'An object, a list of them, or YAML text.' })),
    src: text('A file, which is not rendered, or a URL that the host fetches at each run.'),
    template: text('A template file.'),
    remote_src: flag(false, '`src` is a path on the host.'),
    namespace: Type.String({ default: 'default', description: 'For objects that name none.' }),
    state: presence('`absent` deletes the objects.'),
  }),
  result: fields({
    workloads: Type.Array(Type.String(), {
      description: "The API paths of the manifest's DaemonSets and Deployments.",
    }),
  }),
  templateParam: 'template',
  prepare({ definition, src, template, remote_src, ...options }, controller): WantedManifest {
    if ([definition, src, template].filter((given) => given !== undefined).length !== 1) {
      throw new InputError({ message: 'kubernetes_manifest needs one of definition, src and template' });
    }
    if (src !== undefined && /^https?:\/\//.test(src)) return { ...options, source: { url: src } };
    if (src !== undefined && remote_src) return { ...options, source: { path: src } };
    const file = src === undefined ? undefined : readSource(controller.find(src, 'files')).text;
    const content =
      file ?? (template === undefined ? definition : controller.render(controller.find(template, 'templates')));
    return { ...options, source: localSource(content) };
  },
  probe: async ({ source, namespace, state }, master) =>
    compare(master, await objectsOf(source, master), namespace, state === 'present'),
  diff: ({ state }, comparisons) =>
    state === 'present'
      ? { ...applyVerdict(comparisons), result: { workloads: comparisons.flatMap(workloadPath) } }
      : deleteVerdict(comparisons),
});
