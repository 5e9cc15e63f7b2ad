import assert from 'node:assert/strict';
import { spawnSync } from 'node:child_process';
import { readdirSync } from 'node:fs';
import { join } from 'node:path';
import { IN_SCRATCH } from '../../../src/kubernetes/clients/shell.ts';
import { Project } from '../../support/project.js';

describe("a script's scratch folder", () => {
  function run(parent) {
    const { folder } = new Project(undefined, { kept: '' });
    const env = { PATH: process.env.PATH, KPROV_TMP: join(folder, parent) };
    const { status } = spawnSync('sh', ['-c', `${IN_SCRATCH.text}\n: >key`], { cwd: folder, env });
    return { ran: status === 0, left: readdirSync(folder) };
  }

  it('goes with what was written there', () => assert.deepEqual(run('.'), { ran: true, left: ['kept'] }));

  it('ends the script if it cannot be made', () => assert.deepEqual(run('absent'), { ran: false, left: ['kept'] }));
});
