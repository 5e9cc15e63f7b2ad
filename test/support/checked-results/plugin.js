// For scripts/build.js: makes every module of kprov fail a task whose result does not fit the module's schema.
import { join } from 'node:path';

const REAL = join(import.meta.dirname, '../../../src/modules/module.ts');
const CHECKED = join(import.meta.dirname, 'module.js');

export default {
  name: 'checked results',
  setup: ({ onResolve }) =>
    onResolve({ filter: /\/module\.ts$/ }, ({ path, importer, resolveDir }) =>
      importer !== CHECKED && join(resolveDir, path) === REAL ? { path: CHECKED } : undefined,
    ),
};
