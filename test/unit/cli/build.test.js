import assert from 'node:assert/strict';
import { spawnSync } from 'node:child_process';
import { cpSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { kprovPath, Project, ROOT } from '../../support/project.js';
import { CLUSTER } from '../config/offline.js';

/** A copy of the built command and its roles, which a test may damage. */
function installation() {
  const { folder } = new Project(undefined, {
    'package.json': '{ "type": "module" }',
    'mine/inventory.yml': CLUSTER,
  });
  cpSync(dirname(kprovPath()), join(folder, 'dist'), { recursive: true });
  for (const part of ['roles', 'schemas']) cpSync(join(ROOT, part), join(folder, part), { recursive: true });
  const args = ['dist/kprov.js', 'validate', 'mine/inventory.yml'];
  return { folder, validate: () => spawnSync(process.execPath, args, { cwd: folder, encoding: 'utf8' }) };
}

describe('what the build prepares', () => {
  it('is not needed: the bytecode may be wrong or missing', () => {
    const { folder, validate } = installation();
    const name = readdirSync(join(folder, 'dist')).find((entry) => entry.endsWith('.bytecode'));
    const bytecode = join(folder, 'dist', name);
    writeFileSync(bytecode, 'something else'.repeat(100));
    assert.match(validate().stdout, /is valid/);
    rmSync(bytecode);
    assert.match(validate().stdout, /is valid/);
  });

  it('includes the licences of the libraries in it', () => {
    const text = readFileSync(join(dirname(kprovPath()), 'LICENSES.txt'), 'utf8');
    for (const name of ['commander', 'ajv', 'yaml', '@noble/hashes'])
      assert.match(text, new RegExp(`^${name} [\\d.]+ \\(\\w+\\)\\n\\n\\S`, 'm'));
  });

  it('holds only libraries that `npm audit` sees, in the versions that it sees', () => {
    const read = (...path) => readFileSync(join(...path), 'utf8');
    const { packages } = JSON.parse(read(ROOT, 'package-lock.json'));
    const bundled = [...read(dirname(kprovPath()), 'LICENSES.txt').matchAll(/^(\S+) ([\d.]+) \(.*\)$/gm)];
    assert.ok(bundled.length > 10);
    for (const [, name, version] of bundled) {
      const copies = Object.keys(packages).filter((path) => path.endsWith(`node_modules/${name}`));
      assert.ok(
        copies.some((path) => packages[path].version === version && !packages[path].dev),
        name,
      );
      assert.match(packages[''].dependencies[name] ?? version, /^[\d.]+$/, `${name} must be pinned`);
    }
  });
});
