// The released kprov, built from git history.
import { execFileSync } from 'node:child_process';
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { ROOT } from './project.js';

const RELEASE = '5ff357c';

/** Gives the path of its kprov.js, which lasts as long as this process. */
export function buildRelease() {
  const cwd = mkdtempSync(join(tmpdir(), 'kprov-release-'));
  process.once('exit', () => rmSync(cwd, { recursive: true, force: true }));
  execFileSync('git', ['archive', '--output', join(cwd, 'source.tar'), RELEASE], { cwd: ROOT });
  execFileSync('tar', ['-xf', 'source.tar'], { cwd });
  execFileSync('npm', ['ci', '--ignore-scripts', '--prefer-offline', '--no-audit', '--no-fund'], { cwd });
  execFileSync(process.execPath, ['scripts/build.js'], { cwd });
  return join(cwd, 'dist', 'kprov.js');
}
