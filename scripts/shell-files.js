// Turns NAME.sh into the module that src/remote/shell-file.d.ts declares, for esbuild and as a hook of Node's loader.
import { readFileSync } from 'node:fs';
import { basename, dirname, join } from 'node:path';
import { fileURLToPath } from 'node:url';

const SCRIPT_MODULE = join(import.meta.dirname, '../src/remote/script.ts');
const COMMENT_LINE = /^[ \t]*#( .*)?\n/gm;
const SOURCE_LINE = /^\. (\.\.?\/\S+\.sh)$/gm;

/** Drops comment lines, and replaces each line `. ./OTHER.sh` with that file's text, once. */
function textOf(path, included = new Set()) {
  if (included.has(path)) return '';
  included.add(path);
  return readFileSync(path, 'utf8')
    .replace(COMMENT_LINE, '')
    .replace(SOURCE_LINE, (_, other) => textOf(join(dirname(path), other), included))
    .trim();
}

export function moduleOf(path) {
  const name = `kprov_${basename(path, '.sh').replaceAll('-', '_')}`;
  return `import { shellFunction } from ${JSON.stringify(SCRIPT_MODULE)};
    export default shellFunction('${name}', ${JSON.stringify(textOf(path))});`;
}

export function load(url, context, nextLoad) {
  if (!url.endsWith('.sh')) return nextLoad(url, context);
  return { format: 'module', source: moduleOf(fileURLToPath(url)), shortCircuit: true };
}
