// What a new user does: install the package, and build a cluster from an empty folder.
import assert from 'node:assert/strict';
import { execFileSync, spawnSync } from 'node:child_process';
import { cpSync, existsSync, lstatSync, mkdirSync, readFileSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { useLab } from '../lab/hooks.js';
import { buildLab } from '../lab/lab.js';
import { CLUSTER_TEST_MS } from '../support/cluster.js';
import { filesOf } from '../support/manual.js';
import { Project, ROOT } from '../support/project.js';

const CONSUMER = `
import { apply, InputError, load, plan, type Event, type ModuleFactory, type Summary, type Verdict } from 'kprov';

const project = await load('inventory.yml', { vars: { a: [1] } });
const hostOf = (event: Event): string | undefined => (event.type === 'task' ? event.host : undefined);
export const summary: Summary = await apply(project, { onEvent: hostOf, agrees: (action) => action.length > 0 });
export const hints = (error: unknown) => (error instanceof InputError ? error.diagnostics.map(({ hint }) => hint) : []);
// @ts-expect-error: a plan asks nothing
await plan(project, { agrees: () => true });

export const factory: ModuleFactory = ({ define, fields, Type }) =>
  define({
    params: fields({ port: Type.Integer() }),
    // @ts-expect-error: the schema makes the port a number
    probe: ({ port }) => port.toUpperCase(),
    diff: (): Verdict => ({}),
  });
`;

describe('the package', function () {
  this.timeout(CLUSTER_TEST_MS);
  const { folder } = new Project();
  const [tools, source] = [join(folder, 'tools'), join(folder, 'source')];
  const output = (command, args, options) =>
    execFileSync(command, args, { encoding: 'utf8', stdio: 'pipe', ...options });
  /** With no compiler, make or Python on the PATH, and none of the settings that `npm run` hands down. */
  function usersEnvironment() {
    const own = Object.entries(process.env).filter(([name]) => !/^npm_(?!config_(registry|cache)$)/.test(name));
    return { ...Object.fromEntries(own), PATH: tools };
  }
  const npm = (cwd, ...args) => output('npm', [...args, '--no-audit', '--no-fund'], { cwd, env: usersEnvironment() });
  let tarball;

  before('commit the present source to a new repository, and pack a fresh clone', () => {
    mkdirSync(tools);
    for (const name of ['node', 'npm', 'git', 'ssh', 'sh', 'basename', 'sed', 'uname'])
      symlinkSync(output('sh', ['-c', `command -v ${name}`]).trim(), join(tools, name));
    const files = output('git', ['ls-files', '-z', '--cached', '--others', '--exclude-standard'], { cwd: ROOT });
    for (const file of files
      .split('\0')
      .filter((name) => name && name !== 'node_modules' && existsSync(join(ROOT, name))))
      cpSync(join(ROOT, file), join(source, file));
    const commit = 'git init -q && git add . && git -c user.name=test -c user.email=test@example.com commit -qm test';
    output('sh', ['-c', commit], { cwd: source });
    tarball = join(source, npm(source, 'pack').trim().split('\n').at(-1));
  });

  it("has types that fit a program, users' modules and the manual's examples", () => {
    const compilerOptions = {
      ...{ strict: true, noEmit: true, checkJs: true, skipLibCheck: false, module: 'nodenext', target: 'es2023' },
      ...{ types: ['node'], typeRoots: [join(ROOT, 'node_modules/@types')] },
    };
    const consumer = new Project(undefined, {
      'package.json': JSON.stringify({ type: 'module' }),
      'tsconfig.json': JSON.stringify({ compilerOptions }),
      'consumer.ts': CONSUMER,
      ...filesOf('docs/library.md'),
      ...filesOf('docs/custom-modules.md'),
    });
    npm(consumer.folder, 'install', tarball);
    try {
      output(process.execPath, [join(ROOT, 'node_modules/typescript/bin/tsc')], { cwd: consumer.folder });
    } catch (error) {
      assert.fail(error.stdout);
    }
    const script = "console.log((await (await import('kprov')).load('node_modules/kprov/inventories/demo.yml')).name)";
    assert.equal(output(process.execPath, ['--input-type=module', '-e', script], { cwd: consumer.folder }), 'demo\n');
  });

  const ways = {
    'a tarball': { spec: () => tarball, hosts: 2 },
    'a git URL': { spec: () => `git+file://${source}`, hosts: 1 },
  };
  const prefixOf = (way) => join(folder, way.replaceAll(' ', '-'));

  for (const [way, { spec }] of Object.entries(ways)) {
    it(`installs from ${way}, with no compiler`, () => {
      npm(folder, 'install', '-g', '--allow-git=root', '--prefix', prefixOf(way), spec());
      assert.ok(lstatSync(join(prefixOf(way), 'lib/node_modules/kprov')).isDirectory());
      assert.match(output(join(prefixOf(way), 'bin/kprov'), ['--version']), /^\d+\.\d+\.\d+\n$/);
    });
  }

  /** A release of Node.js that eslint does not support, and the first npm that refuses git URLs by default. */
  for (const [node, npmVersion] of [['22.12'], ['26', '12']]) {
    describe(`on Node.js ${node} with ${npmVersion ? `npm ${npmVersion}` : 'its own npm'}`, () => {
      const home = join(folder, `node-${node}`);
      const manual = readFileSync(join(ROOT, 'docs/getting-started.md'), 'utf8');

      before(function () {
        if (spawnSync('micromamba', ['--version']).error) this.skip();
        output('micromamba', [
          'create',
          '-y',
          '-p',
          home,
          '--override-channels',
          '-c',
          'conda-forge',
          `nodejs=${node}`,
        ]);
        const env = { ...usersEnvironment(), PATH: `${home}/bin:${tools}`, npm_config_prefix: join(home, 'newer') };
        if (npmVersion) output('npm', ['install', '-g', `npm@${npmVersion}`], { cwd: folder, env });
      });

      for (const [index, command] of manual.match(/^npm .*?(?= +#)/gm).entries()) {
        it(`installs with: ${command}`, () => {
          const [cwd, prefix] = [join(home, `clone-${index}`), join(home, `prefix-${index}`)];
          output('git', ['clone', '-q', source, cwd]);
          const PATH = [join(prefix, 'bin'), join(home, 'newer/bin'), join(home, 'bin'), tools].join(':');
          const env = { ...usersEnvironment(), PATH, npm_config_prefix: prefix };
          output('sh', ['-c', command.replace('/path/to/kprov', source)], { cwd, env });
          assert.match(output('sh', ['-c', 'kprov validate inventories/demo.yml'], { cwd, env }), /valid/);
        });
      }
    });
  }

  for (const [way, { hosts }] of Object.entries(ways)) {
    describe(`from ${way}`, () => {
      const lab = useLab({ hosts });

      it('builds a cluster from an empty folder', async function () {
        if (!lab.hasFlannel) this.skip();
        // A user for whom "ssh ops@HOST" works.
        const home = new Project(undefined, {
          '.ssh/id_ed25519': readFileSync(lab.key),
          '.ssh/known_hosts': readFileSync(lab.knownHosts),
        });
        const path = [join(prefixOf(way), 'bin'), tools, await buildLab()].join(':');
        const { folder: cwd } = new Project();
        const type = async (line, expected = 0) => {
          const args = ['-i', `HOME=${home.folder}`, `PATH=${path}`, 'sh', '-c', line];
          const { status, stdout, stderr } = await lab.run('env', args, { cwd });
          assert.equal(status, expected, `${line}\n${stdout}${stderr}`);
          return stdout;
        };
        await type(
          `kprov init --name prod --user ops --masters ${lab.address(1)} ${hosts > 1 ? `--workers ${lab.address(2)}` : ''}`,
        );
        assert.ok(existsSync(new URL(/\$schema=(.*)/.exec(readFileSync(join(cwd, 'inventory.yml'), 'utf8'))[1])));
        await type('kprov plan inventory.yml', 2);
        await type('kprov apply inventory.yml');
        await type('kprov kubeconfig inventory.yml --merge');
        const nodes = await type('kubectl --context prod get nodes');
        assert.deepEqual(nodes.match(/^\S+(?= +Ready .* v1\.34\.3$)/gm), ['cp1', 'w1'].slice(0, hosts), nodes);
      });
    });
  }
});
