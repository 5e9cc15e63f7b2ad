import { InputError } from '../../diagnostics/diagnostic.ts';
import { lines, Script, sh } from '../../remote/script.ts';
import { TaskFailure, type HostReader, type Reader } from '../module.ts';
import { fileStatus, linkStatus } from './readers.ts';

/** The key is `~` or `~name`, with nothing in it that needs quoting. An unknown name comes back as it is. */
const homeFolder: Reader<string, string> = {
  paths: () => [{ path: '/etc/passwd', input: true }],
  script: (tildes) => lines(tildes.map((tilde) => sh`printf '%s\0' ${new Script(tilde)}`)),
  parse: ({ stdout }, tildes) => stdout.toString().split('\0', tildes.length),
};

/** One spelling for each path. `..` stays, since only the host knows where it leads. */
export function tidyPath(path: string): string {
  const parts = path.split('/').filter((part) => part !== '' && part !== '.');
  return `/${parts.join('/')}`;
}

/** The absolute path. `~` is the home of the task's user, where a relative path starts too. */
export async function resolvePath(host: HostReader, path: string): Promise<string> {
  if (path === '') throw new InputError({ message: '"path" is empty', hint: 'give a path on the host' });
  if (path.startsWith('/')) return tidyPath(path);
  const [, tilde = '~', rest = path] = /^(~(?:[a-z_][\w.-]*)?)(\/.*|)$/is.exec(path) ?? [];
  const home = await host.read(homeFolder, tilde);
  if (!home.startsWith('/')) throw new TaskFailure(`${tilde} names no home folder on the host`);
  return tidyPath(`${home}/${rest}`);
}

/** Undefined for no path. */
export async function pathExists(host: HostReader, path: string | undefined): Promise<boolean | undefined> {
  return path === undefined ? undefined : (await host.read(fileStatus, await resolvePath(host, path))) !== undefined;
}

/** The folders above an absolute path, outermost first, without the root. */
export function ancestors(path: string): string[] {
  const parts = path.split('/');
  return parts.slice(2).map((_, i) => parts.slice(0, i + 2).join('/'));
}

/** Whether others are kept from reading the file, by its own mode or a folder's. The path has no links in it. */
export async function isPrivate(host: HostReader, realPath: string): Promise<boolean> {
  const way = await Promise.all([...ancestors(realPath), realPath].map((part) => host.read(linkStatus, part)));
  return way.some((status) => status && !(status.mode & (status.type === 'directory' ? 0o001 : 0o004)));
}
