// Sets up and reads the lab's hosts without kprov, through their root folders in /proc.
import * as fs from 'node:fs';
import { join } from 'node:path';
import { labSsh } from '../support/project.js';
import { file, folder, link } from './layouts.js';

export const BASE = '/srv/model';
const CONTROL = '/srv/model-control';
/** Each command and handler adds its label to this file. */
export const JOURNAL = `${CONTROL}/journal`;
/** `TRAP LABEL` succeeds unless that point is armed. Then it waits for as long as it is held, and fails. */
export const TRAP = `${CONTROL}/trap`;

const TRAP_SCRIPT = `#!/bin/sh
cd ${CONTROL}
[ -e "armed.$1" ] || exit 0
: >"reached.$1"
while [ -e held ]; do sleep 0.05; done
exit 1
`;

/** Three of the lab's hosts from `first` on, which a scenario knows as h1, h2 and h3. They run one scenario at a time. */
export class Hosts {
  static COUNT = 3;
  addresses = {};
  #numbers = {};
  #roots = {};
  #names = [];
  #downloads = 0;

  constructor(lab, first) {
    this.lab = lab;
    this.ssh = { ...labSsh(lab), user: 'root' };
    for (let i = 0; i < Hosts.COUNT; i++) {
      const [name, number] = [`h${i + 1}`, first + i];
      const init = parseInt(fs.readFileSync(join(lab.folder, `hosts/h${number}/init.pid`), 'utf8'));
      this.addresses[name] = lab.address(number);
      this.#numbers[name] = number;
      this.#roots[name] = `/proc/${init}/root`;
    }
  }

  /** Leaves nothing of the scenario before, not even its pending handlers. */
  reset(machines) {
    this.#names = Object.keys(machines);
    this.#downloads = this.lab.downloads().length;
    for (const [name, files] of Object.entries(machines)) {
      const root = this.#roots[name];
      for (const path of [BASE, CONTROL, '/var/lib/kprov']) fs.rmSync(root + path, { recursive: true, force: true });
      for (const path of [BASE, CONTROL]) fs.mkdirSync(root + path);
      fs.writeFileSync(root + TRAP, TRAP_SCRIPT, { mode: 0o755 });
      fs.writeFileSync(root + JOURNAL, '');
      for (const [path, entry] of Object.entries(files)) plant(join(root, BASE, path), entry);
    }
  }

  arm(points, { held }) {
    for (const name of [...points.map((point) => `armed.${point}`), ...(held ? ['held'] : [])])
      for (const path of this.#everywhere(`${CONTROL}/${name}`)) fs.writeFileSync(path, '');
  }

  hasReached(point) {
    return this.#everywhere(`${CONTROL}/reached.${point}`).some((path) => fs.existsSync(path));
  }

  /** Lets go of the tasks that are held, and waits until all that a killed run left behind has ended. */
  async disarm(points) {
    for (const name of [...points.map((point) => `armed.${point}`), 'held'])
      for (const path of this.#everywhere(`${CONTROL}/${name}`)) fs.rmSync(path, { force: true });
    const unlocked = '[ ! -e /run/kprov/lock ] || flock -w 60 /run/kprov/lock true';
    await Promise.all(this.#names.map((name) => this.lab.sh(this.#numbers[name], unlocked)));
  }

  /** The files of each machine, and the journals and requests since the last call. */
  read() {
    const seen = { files: {}, journals: {} };
    for (const name of this.#names) {
      const root = this.#roots[name];
      seen.files[name] = Object.fromEntries(entriesBelow(root + BASE));
      seen.journals[name] = fs
        .readFileSync(root + JOURNAL, 'utf8')
        .split('\n')
        .filter(Boolean);
      fs.truncateSync(root + JOURNAL);
    }
    const downloads = this.lab.downloads().slice(this.#downloads);
    this.#downloads += downloads.length;
    const own = downloads.filter((line) => Object.values(this.addresses).includes(line.split(' ')[1]));
    return { ...seen, requests: own.map((line) => line.split('/').at(-1)) };
  }

  #everywhere(path) {
    return this.#names.map((name) => this.#roots[name] + path);
  }
}

function plant(path, { type, mode, text, target }) {
  if (type === 'link') return fs.symlinkSync(target, path);
  if (type === 'folder') fs.mkdirSync(path);
  else fs.writeFileSync(path, text);
  fs.chmodSync(path, mode);
}

function entriesBelow(base, parent = '') {
  return fs.readdirSync(join(base, parent)).flatMap((name) => {
    const path = join(parent, name);
    const status = fs.lstatSync(join(base, path));
    const mode = (status.mode & 0o7777).toString(8).padStart(4, '0');
    if (status.isDirectory()) return [[path, folder(mode)], ...entriesBelow(base, path)];
    if (status.isSymbolicLink()) return [[path, link(fs.readlinkSync(join(base, path)))]];
    return [[path, file(fs.readFileSync(join(base, path), 'utf8'), mode)]];
  });
}
