import { statSync } from 'node:fs';
import { basename } from 'node:path';
import { InputError } from '../../diagnostics/diagnostic.ts';
import { fields, mapOf, Type, type Static } from '../../schema/types.ts';
import { defineModule, TaskFailure, type Controller, type HostReader } from '../module.ts';
import { flag, text } from '../schemas.ts';
import { compareTree, treeChanges, type TreeComparison } from './copy-tree.ts';
import {
  checkDeliveryOptions,
  DELIVERY_PARAMS,
  DeliveryResult,
  deliveryVerdict,
  probeDelivery,
  type Delivery,
} from './deliver.ts';
import { encodeText } from './encoding.ts';
import { NEW_FILE_MODE } from './mode.ts';
import { assertNotBoth, checkWriteOptions, UNSUPPORTED_ATTRIBUTES } from './params.ts';
import { resolvePath, tidyPath } from './paths.ts';
import { fileStatus } from './readers.ts';
import { inMemory, locally, onController, onHost, treeOnController, treeOnHost } from './sources.ts';
import type { FileSource, SourceTree } from './sources.ts';

const params = fields({
  src: Type.Optional(
    Type.String({
      minLength: 1,
      expected: 'a path that is not empty',
      description: "A file or folder in the role's `files`. With a final `/`, only what the folder holds is copied.",
    }),
  ),
  content: Type.Optional(
    Type.Union([Type.String(), mapOf(Type.Unknown()), Type.Array(Type.Unknown())], {
      description: 'The text of the file, instead of `src`. A map or list becomes JSON.',
    }),
  ),
  remote_src: flag(false, '`src` is on the host.'),
  ...DELIVERY_PARAMS,
  directory_mode: text(
    'The permissions of the folders that are copied, whether they exist or not, and of parent folders that are created.',
  ),
  local_follow: flag(
    true,
    'For symbolic links inside `src` on the controller: `true` copies their targets, `false` copies them as links.',
  ),
});
type Params = Static<typeof params>;

/** `name` is what it is called inside a folder at `dest`. */
type CopyOrigin = { name: string | undefined } & ({ file: FileSource } | { tree: SourceTree });

interface Wanted {
  options: Params;
  /** Undefined when `src` is on the host. */
  origin: CopyOrigin | undefined;
}

export const copy = defineModule({
  name: 'copy',
  summary: 'Puts text, a file or a folder on the host.',
  params,
  result: fields({ ...DeliveryResult.properties, src: text('For a folder: `src` as given.') }),
  writtenAsJson: ['content'],
  unsupported: {
    ...UNSUPPORTED_ATTRIBUTES,
    checksum: 'remove it: files are compared by SHA-256, and SSH guards the transfer',
    decrypt: 'keep the secret in an `!age` or `!file` variable and pass it as `content`',
  },
  selectors({ src, remote_src }, controller) {
    const isFolder = (name: string): boolean => locally(() => statSync(controller.find(name, 'files'))).isDirectory();
    return src !== undefined && (remote_src || isFolder(src)) ? { src: 'tree', dest: 'destination' } : {};
  },
  prepare(given, controller): Wanted {
    assertNotBoth(given, 'src', 'content');
    checkDeliveryOptions(given);
    checkWriteOptions({ mode: given.directory_mode });
    return { options: given, origin: localOrigin(given, controller) };
  },
  async probe({ options, origin: local }, host): Promise<Delivery | TreeComparison> {
    const origin = local ?? (await remoteOrigin(host, options.src ?? ''));
    if ('file' in origin) return probeDelivery(host, origin.file, origin.name, options);
    const dest = await resolvePath(host, options.dest);
    return compareTree(host, origin.tree, { dest, root: tidyPath(`${dest}/${origin.name ?? ''}`) }, options);
  },
  diff({ options, origin }, observed) {
    if ('target' in observed) return deliveryVerdict(observed, options, !origin);
    return { changes: treeChanges(observed, options), result: { dest: observed.root, src: options.src } };
  },
});

function localOrigin(
  { src, content, dest, remote_src, local_follow }: Params,
  controller: Controller,
): CopyOrigin | undefined {
  if (src === undefined) {
    if (content === undefined) throw new InputError({ message: 'copy needs "src" or "content"' });
    if (dest.endsWith('/')) throw new InputError({ message: 'with "content", "dest" must name a file, not a folder' });
    const body = typeof content === 'string' ? content : JSON.stringify(content);
    return { name: undefined, file: inMemory(encodeText(body), NEW_FILE_MODE) };
  }
  if (remote_src) return undefined;
  const path = controller.find(src, 'files');
  if (!locally(() => statSync(path)).isDirectory()) return { name: basename(path), file: onController(path) };
  return { name: folderName(src), tree: treeOnController(path, local_follow) };
}

async function remoteOrigin(host: HostReader, src: string): Promise<CopyOrigin> {
  const path = await resolvePath(host, src);
  const status = await host.read(fileStatus, path);
  if (!status) throw new TaskFailure(`${path} does not exist on the host`);
  if (status.type !== 'directory') return { name: basename(path), file: onHost(path, status) };
  return {
    name: folderName(src.startsWith('~') && !src.includes('/') ? path : src),
    tree: await treeOnHost(host, path, status.mode),
  };
}

function folderName(src: string): string | undefined {
  return /(^|\/)\.{0,2}$/.test(src) ? undefined : basename(src);
}
