// npm runs this in a checkout, after an install and before it packs one.
import { execFileSync } from 'node:child_process';
import { existsSync, lstatSync, mkdirSync, realpathSync, rmSync, unlinkSync } from 'node:fs';
import { join } from 'node:path';

const root = realpathSync(join(import.meta.dirname, '..'));
const { env } = process;
const isTemporaryClone = env._PACOTE_NO_PREPARE_ !== undefined;

function npm(...args) {
  const here = ['--global=false', '--location=project', '--prefix', root];
  // Standard output is left to npm, since scripts read the tarball's name from it.
  execFileSync(process.execPath, [env.npm_execpath, ...args, ...here], { cwd: root, stdio: ['ignore', 2, 2] });
}

/**
 * For `npm install -g GIT_URL`, npm runs `npm install` in a temporary clone, and lets it inherit `-g`. That puts a
 * link to the clone in place of the folder into which the package is about to be unpacked. This puts the folder back.
 * Dependencies that npm had begun to unpack there would be lost, so package.json bundles them all into the tarball.
 */
function restoreInstallFolder() {
  const folder = join(env.npm_config_global_prefix ?? '', 'lib', 'node_modules', env.npm_package_name);
  if (!isTemporaryClone || !existsSync(folder) || !lstatSync(folder).isSymbolicLink()) return;
  if (realpathSync(folder) !== root) return;
  unlinkSync(folder);
  mkdirSync(folder);
}

// Neither a global install nor `npm pack` installs what the build needs.
if (!existsSync(join(root, 'node_modules', 'esbuild')))
  npm('ci', '--include=dev', '--include=optional', '--ignore-scripts', '--no-dry-run', '--no-audit', '--no-fund');
npm('run', '--silent', 'build');
restoreInstallFolder();
// These stay out of the tarball. npm takes no bundled package for optional, so cpu-features would make installing need
// a compiler. ssh2's add-on is built anew on the machine that installs it.
if (isTemporaryClone || ['pack', 'publish'].includes(env.npm_command))
  for (const path of ['cpu-features', 'ssh2/lib/protocol/crypto/build'])
    rmSync(join(root, 'node_modules', path), { recursive: true, force: true });
