// The controller's own time and memory. Each large input comes in two sizes, ten times apart.
import { dirname, join } from 'node:path';
import { build } from 'esbuild';
import { shellFiles } from '../../../scripts/build/plugins.js';
import { kprovPath, ROOT } from '../../support/project.js';
import * as large from '../large-projects.js';
import { compare, timeKprov, timeProgram } from '../measure.js';

const SIZES = [500, 5000];

const node = (...args) => timeProgram(undefined, [process.execPath, ...args]);
const validate = (project) => timeKprov(project, ['validate', 'inventory.yml']);

function bySize(work, unit, make, run = validate) {
  const contender = (project) => () => run(project);
  return (rounds) =>
    compare(work, rounds, Object.fromEntries(SIZES.map((size) => [`${size} ${unit}`, contender(make(size))])));
}

async function observed(rounds) {
  const outfile = join(dirname(kprovPath()), 'observed.js');
  const banner = { js: "const require = process.getBuiltinModule('node:module').createRequire(import.meta.url);" };
  const entryPoints = [join(ROOT, 'test/bench/observed.js')];
  await build({
    entryPoints,
    outfile,
    banner,
    bundle: true,
    external: ['ssh2'],
    platform: 'node',
    format: 'esm',
    plugins: [shellFiles],
  });
  // The script loads and validates too, but without the schemas and bytecode that the command is built with.
  const run = async (project) => {
    const { seconds } = await validate(project);
    const { stdout, megabytes } = await node(outfile, join(project.folder, 'inventory.yml'), join(ROOT, 'roles'));
    return { seconds: seconds + Number(stdout), megabytes };
  };
  const work = 'Validate, then compile as after observing: kubernetes';
  await bySize(work, 'hosts', large.plainCluster, run)(rounds);
  await bySize(`${work}, variables on each host`, 'hosts', large.labelledCluster, run)(rounds);
}

export default {
  start(rounds) {
    const project = large.plainCluster(3);
    return compare('Starting', rounds * 2, {
      'node -e 0': () => node('-e', '0'),
      'kprov --help': () => timeKprov(project, ['--help']),
      'kprov vars': () => timeKprov(project, ['vars', 'inventory.yml', 'cp1']),
      'kprov validate, 3 nodes': () => validate(project),
    });
  },
  hosts: bySize('validate: kubernetes', 'hosts', large.plainCluster),
  'hosts with variables': bySize('validate: kubernetes, variables on each host', 'hosts', large.labelledCluster),
  'hosts in groups': bySize('validate: kubernetes, a group for every five', 'hosts', large.rackedCluster),
  'hosts that list each other': bySize('validate: a file of all hosts on each', 'hosts', large.hostsFile),
  observed,
  tasks: bySize('validate: a long role', 'tasks', large.longRole),
  includes: bySize('validate: deep includes', 'tasks', large.deepIncludes),
  loop: bySize('validate: a long loop, and many variables', 'items', large.longLoop),
  vars: bySize('vars: many variables', 'items', large.longLoop, (project) =>
    timeKprov(project, ['vars', 'inventory.yml', 'h1']),
  ),
};
