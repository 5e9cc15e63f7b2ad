// The files that hosts start with. A machine's files are a map from a path to a folder, a file or a link.

export const folder = (mode = '0755') => ({ type: 'folder', mode });
export const file = (text, mode = '0644') => ({ type: 'file', mode, text });
export const link = (target) => ({ type: 'link', target });

const BARE = { etc: folder(), opt: folder(), current: link('etc') };
const INSTALLED = {
  ...BARE,
  'etc/app.conf': file('port=1\nuser=2\n'),
  'etc/conf.d': folder(),
  'etc/conf.d/db.conf': file('port=2\nauth=1\n'),
  'opt/app.conf': file('port=2\n'),
  alias: link('etc/app.conf'),
};

export const LAYOUTS = {
  bare: BARE,
  installed: INSTALLED,
  drifted: { ...INSTALLED, 'etc/app.conf': file('user=1\nport=9\n', '0600'), current: link('opt') },
};

/** The files of each machine: the shared folder with a link to it, and a folder for each host's tasks. */
export function startingFiles({ hosts, layouts }) {
  const folderOf = (host) => [
    [host, folder()],
    ...Object.entries(LAYOUTS[layouts[host]]).map(([path, entry]) => [`${host}/${path}`, entry]),
  ];
  const files = { shared: folder(), pool: link('shared'), ...Object.fromEntries(hosts.flatMap(folderOf)) };
  return Object.fromEntries(hosts.map((host) => [host, files]));
}
