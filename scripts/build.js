// Builds the command: node scripts/build.js [FOLDER [PLUGIN]]. The folder, dist/ by default, must sit beside roles/.
// kprov.js reads the arguments, and index.js is the library's entry point. All else is in program.js, with its schemas
// compiled and V8's bytecode beside it. docs/performance.md gives the time that each of these saves.
import { execFileSync } from 'node:child_process';
import { rmSync, writeFileSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { build } from 'esbuild';
import { licencesOf } from './build/licences.js';
import { importingFromProgram, replacing, ROOT, shellFiles } from './build/plugins.js';

const outdir = resolve(process.argv[2] ?? join(ROOT, 'dist'));
const extraPlugins = process.argv[3] ? [(await import(resolve(process.argv[3]))).default] : [];
// ssh2 is loaded as a package, so that it finds its native add-ons where npm could build them.
const COMMON = { absWorkingDir: ROOT, bundle: true, external: ['ssh2'], platform: 'node', target: 'node20' };
const REQUIRE = "const require = process.getBuiltinModule('node:module').createRequire(import.meta.url);";

function buildModule(entry, outfile, options) {
  return build({ ...COMMON, entryPoints: [entry], outfile, format: 'esm', banner: { js: REQUIRE }, ...options });
}

/** Runs one of the scripts in build/ from the output folder, and returns what it prints. */
async function runScript(name, ...args) {
  const path = join(outdir, name);
  await buildModule(`scripts/build/${name}`, path, { plugins: [shellFiles] });
  const output = execFileSync(process.execPath, [path, ...args], { encoding: 'utf8', maxBuffer: Infinity });
  rmSync(path);
  return output;
}

/** The result is one function, which build/program.js calls. */
async function buildProgram(entries) {
  const loaders = [...entries].map((path) => `'${path}': () => require('./${path}')`);
  const replaced = {
    'src/schema/precompiled.ts': await runScript('own-schemas.js'),
    'src/config/import-url.ts': 'export const importUrl = __import;',
  };
  return build({
    ...COMMON,
    stdin: { contents: `module.exports = { ${loaders.join()} };`, resolveDir: ROOT },
    outfile: join(outdir, 'program.js'),
    format: 'cjs',
    minifyWhitespace: true,
    banner: { js: "(function (require, __dirname, __import) { 'use strict'; const module = {};" },
    footer: { js: 'return module.exports; })' },
    define: { 'import.meta.dirname': '__dirname' },
    metafile: true,
    plugins: [shellFiles, replacing(replaced), ...extraPlugins],
  });
}

rmSync(outdir, { recursive: true, force: true });
const entries = new Set(['src/index.ts', 'src/remote/builtin/client.ts']);
await buildModule('scripts/build/library.js', join(outdir, 'index.js'));
const command = await buildModule('src/cli/kprov.ts', join(outdir, 'kprov.js'), {
  metafile: true,
  plugins: [shellFiles, importingFromProgram(entries)],
});
const program = await buildProgram([...entries].sort());
writeFileSync(join(outdir, 'LICENSES.txt'), licencesOf([command.metafile, program.metafile]));
await runScript('warm-up.js', join(ROOT, 'scripts/build/warm-up.yml'));
