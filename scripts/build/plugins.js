// What esbuild needs to be told in order to build the command.
import { join, relative } from 'node:path';
import { moduleOf } from '../shell-files.js';

export const ROOT = join(import.meta.dirname, '..', '..');

/** Takes whatever is imported lazily from the program instead of bundling it, and adds its path to `entries`. */
export function importingFromProgram(entries) {
  const setup = ({ onResolve, onLoad }) => {
    onResolve({ filter: /\.ts$/ }, ({ kind, path, resolveDir }) =>
      kind === 'dynamic-import' ? { path: relative(ROOT, join(resolveDir, path)), namespace: 'program' } : undefined,
    );
    onLoad({ filter: /./, namespace: 'program' }, ({ path }) => {
      entries.add(path);
      const contents = `module.exports = require('./program.js').entries[${JSON.stringify(path)}]();`;
      return { contents, resolveDir: import.meta.dirname };
    });
  };
  return { name: 'importing from the program', setup };
}

export const shellFiles = {
  name: 'shell files',
  setup: ({ onLoad }) => onLoad({ filter: /\.sh$/ }, ({ path }) => ({ contents: moduleOf(path) })),
};

/** Gives the files whose paths end so other contents. */
export function replacing(contentsByPath) {
  const setup = ({ onLoad }) => {
    for (const [path, contents] of Object.entries(contentsByPath))
      onLoad({ filter: new RegExp(`/${path.replaceAll('.', '\\.')}$`) }, () => ({ contents }));
  };
  return { name: 'replacing', setup };
}
