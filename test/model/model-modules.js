// What each module does to a machine's files, after docs/modules.md. A module edits `files` in place, and returns
// whatever it adds to the task's result. The model tells from the files whether it changed anything.
import { basename, dirname, join } from 'node:path/posix';
import { file, folder, link } from './layouts.js';

/** The task fails, and the manual says so. */
export class Failure extends Error {}
/** The manual does not say what happens, so no scenario may get here. */
export class Unspecified extends Error {}

/** The path without links. The last part is left as it is unless `follow` is set. */
function resolve(files, path, follow = true) {
  if (path === '.') return path;
  const real = join(resolve(files, dirname(path)), basename(path));
  if (!follow || files[real]?.type !== 'link') return real;
  const target = resolve(files, join(dirname(real), files[real].target));
  if (!files[target]) throw new Unspecified('a link that leads nowhere');
  return target;
}

const below = (files, path) => Object.keys(files).filter((other) => other.startsWith(`${path}/`));

function makeFolders(files, path) {
  if (files[path]) return;
  makeFolders(files, dirname(path));
  files[path] = folder();
}

function write(files, path, text, mode) {
  const real = resolve(files, path);
  if (!files[dirname(real)]) throw new Unspecified('a file in a missing folder');
  files[real] = file(text, mode ?? files[real]?.mode);
}

function remove(files, path) {
  const real = resolve(files, path, false);
  for (const gone of [real, ...below(files, real)]) delete files[gone];
}

const linesOf = (text) => text.split('\n').slice(0, -1);

/** Gives `change` the lines of a file, and writes those that it returns. */
function edit(files, { path, create, mode }, change) {
  const real = resolve(files, path);
  if (!files[real] && !create) throw new Failure();
  makeFolders(files, dirname(real));
  const lines = change(linesOf(files[real]?.text ?? ''));
  write(files, real, lines.map((line) => `${line}\n`).join(''), mode);
}

function lineinfile(files, params) {
  const matches = (line) => (params.regexp ? new RegExp(params.regexp).test(line) : line === params.line);
  if (params.state !== 'absent')
    edit(files, params, (lines) =>
      lines.some(matches) ? lines.with(lines.findLastIndex(matches), params.line) : [...lines, params.line],
    );
  else if (files[resolve(files, params.path)]) edit(files, params, (lines) => lines.filter((line) => !matches(line)));
}

function blockinfile(files, { block, marker = '# {mark} ANSIBLE MANAGED BLOCK', ...params }) {
  const [begin, end] = ['BEGIN', 'END'].map((mark) => marker.replace('{mark}', mark));
  edit(files, params, (lines) => {
    const start = lines.includes(begin) ? lines.indexOf(begin) : lines.length;
    return lines.toSpliced(start, lines.indexOf(end) + 1 - start, begin, ...linesOf(block), end);
  });
}

function copy(files, { dest, content, src, mode }) {
  if (!src) return write(files, dest, content, mode);
  const [source, target] = [src, dest].map((path) => files[resolve(files, path)]);
  if (!source) throw new Failure();
  if (source === target) throw new Unspecified('a copy of a file onto itself');
  write(files, dest, source.text, (target ?? source).mode);
}

const STATES = {
  absent: (files, { path }) => remove(files, path),
  file(files, { path, mode }) {
    const real = resolve(files, path);
    if (!files[real]) throw new Failure();
    files[real] = { ...files[real], mode };
  },
  directory(files, { path, mode, recurse }) {
    if (mode && !files[dirname(path)]) throw new Unspecified('the mode of the folders above');
    makeFolders(files, path);
    for (const each of [path, ...(recurse ? below(files, path) : [])]) if (mode) files[each] = { ...files[each], mode };
  },
  link(files, { path, src }) {
    files[path] = link(src);
  },
};

/** What the scripts of role.js do. One that runs is a change, whatever it does. */
function shell(files, { does, path, value }) {
  if (does === 'create' && files[path]) return {};
  if (does === 'create' || does === 'write') write(files, path, `port=${value}\n`);
  if (does === 'remove') remove(files, path);
  return { ran: true, failed: does === 'fail' };
}

export const MODULES = {
  blockinfile,
  copy,
  debug() {},
  file: (files, params) => STATES[params.state](files, params),
  lineinfile,
  replace: (files, { regexp, replace, ...params }) =>
    edit(files, params, (lines) => lines.map((line) => line.replace(new RegExp(regexp), replace))),
  setting: (files, { path, key, value }) => lineinfile(files, { path, line: `${key}=${value}`, create: true }),
  shell,
  stat: (files, { path }) => ({ exists: resolve(files, path, false) in files }),
  template: copy,
  uri: () => ({ requested: true }),
};
