// The commands and their flags. Help and completion are drawn from these definitions.
import { Argument, Command, InvalidArgumentError, Option } from 'commander';
import manifest from '../../package.json' with { type: 'json' };
import { SHELL_SCRIPTS, type ShellName } from './shell-scripts.ts';

function examples(...lines: string[]): string {
  return `\nExample${lines.length > 1 ? 's' : ''}:${lines.map((line) => `\n  ${line}`).join('')}`;
}

export const program = new Command('kprov')
  .description('Makes hosts what an inventory says, over SSH. Its main job is Kubernetes with kubeadm.')
  .version(manifest.version)
  // With its arguments, each command's line would be too wide for a terminal.
  .configureHelp({ subcommandTerm: (subcommand) => subcommand.name() })
  .addHelpText(
    'after',
    examples(
      'kprov init --name prod --user ops --masters 10.0.0.11 --workers 10.0.0.21',
      'kprov plan inventory.yml',
      'kprov apply inventory.yml',
      'kprov kubeconfig inventory.yml --merge',
    ),
  )
  .exitOverride();

function collect(value: string, earlier: string[] = []): string[] {
  return [...earlier, value];
}

function collectList(value: string, earlier: string[] = []): string[] {
  return [...earlier, ...value.split(',').map((item) => item.trim())];
}

function positiveInteger(value: string): number {
  if (!/^[1-9]\d*$/.test(value)) throw new InvalidArgumentError('It must be a whole number above 0.');
  return Number(value);
}

function server(value: string): string {
  const hostAndPort = value.replace(/^https:\/\/|\/$/g, '');
  if (!URL.canParse(`https://${hostAndPort}`) || hostAndPort.includes('://'))
    throw new InvalidArgumentError('It must be HOST:PORT, as in 127.0.0.1:6443.');
  return hostAndPort;
}

function command(name: string, description: string, example: string): Command {
  return program
    .command(name)
    .description(description)
    .argument('<inventory>', 'the inventory file')
    .option('-e, --var <KEY=VALUE>', 'set a variable, or with @FILE those in a file', collect)
    .addHelpText('after', examples(`kprov ${name} ${example}`));
}

/** It acts on the whole cluster, so it has no limit and no tags. */
function clusterCommand(name: string, description: string, example: string): Command {
  return command(name, description, example)
    .option('--json', 'write one event per line')
    .option('-v, --verbose', 'also show diffs, and tasks that change nothing')
    .option('-y, --yes', 'agree to what cannot be undone');
}

function selecting(base: Command): Command {
  return base
    .option('-l, --limit <pattern>', 'only these hosts: names, groups and globs, separated by commas')
    .option('-t, --tags <tags>', 'only tasks with one of these tags', collectList)
    .option('--skip-tags <tags>', 'no task with one of these tags', collectList);
}

function runCommand(name: string, description: string, example: string): Command {
  return selecting(clusterCommand(name, description, example)).option(
    '--concurrency <n>',
    'at most this many tasks at once',
    positiveInteger,
  );
}

function reporting(base: Command): Command {
  return base.option('--report <file>', 'also write the run as one HTML page');
}

/** An action whose code is loaded only when it runs, which keeps `--help` quick. It exits with the command's status. */
function lazy<Args extends unknown[]>(
  load: () => Promise<(...args: Args) => Promise<number>>,
): (this: Command, ...args: Args) => Promise<void> {
  return async function (...args) {
    const status = await load()
      .then((action) => action(...args))
      .catch(async (error: unknown) =>
        (await import('./failure.ts')).reportFailure(error, this.opts()['json'] === true),
      );
    // Waits and connections that an interruption left behind must not keep the process alive.
    await Promise.all(
      [process.stdout, process.stderr].map((stream) => new Promise((flushed) => stream.write('', flushed))),
    );
    process.exit(status);
  };
}

program
  .command('init')
  .description('write a first inventory, from addresses, from Ansible or from Vagrant')
  .option('--masters <hosts...>', 'each [NAME=][USER@]ADDRESS[:PORT]; with --from, its hosts or groups', collectList)
  .option('--workers <hosts...>', 'the same for the workers', collectList)
  .option('--from <file>', 'an Ansible inventory, or the output of "vagrant ssh-config"; - is standard input')
  .option('--vars <file>', "more of Ansible's variables, such as a playbook's vars file", collect)
  .option('--name <name>', "the cluster's name (default: the folder's, with a random ending)")
  .option('--kubernetes-version <version>', 'the version to install')
  .option('-u, --user <account>', 'the account to log in as')
  .option('--key <file>', 'its private key')
  .option('-o, --output <file>', 'the file to write, which must not exist', 'inventory.yml')
  .addHelpText(
    'after',
    examples(
      'kprov init --name prod --user ops --masters 10.0.0.11 --workers 10.0.0.21',
      'kprov init --from ansible/hosts.ini',
      'vagrant ssh-config | kprov init --from -',
    ),
  )
  .action(lazy(async () => (await import('./init.ts')).initCommand));

reporting(runCommand('apply', 'make every host what the inventory says', 'inventory.yml --limit workers')).action(
  lazy(async () => (await import('./converge.ts')).applyCommand),
);

reporting(runCommand('plan', 'show what apply would change; exits with 2 if anything', 'inventory.yml')).action(
  lazy(async () => (await import('./converge.ts')).planCommand),
);

runCommand('validate', 'check inventory, roles and variables without connecting', 'inventory.yml').action(
  lazy(async () => (await import('./validate.ts')).validateCommand),
);

selecting(command('graph', 'print the tasks and what each waits for, without connecting', 'inventory.yml --format dot'))
  .addOption(
    new Option('--format <format>', 'the language of the graph').choices(['mermaid', 'dot']).default('mermaid'),
  )
  .option('-v, --verbose', 'name every task, and the handlers')
  .action(lazy(async () => (await import('./graph.ts')).graphCommand));

command('status', "show each node's health, version and certificate expiry", 'inventory.yml')
  .option('--json', 'write one node per line')
  .action(lazy(async () => (await import('./status.ts')).statusCommand));

command('doctor', 'name what is wrong with any kubeadm hosts or cluster, changing nothing', 'inventory.yml')
  .option('-l, --limit <pattern>', 'only these hosts: names, groups and globs, separated by commas')
  .option('--bundle <file>', 'also write logs and settings, without secrets, to this new .tar.gz file')
  .option('--json', 'write one finding per line')
  .option('-v, --verbose', 'also show the evidence and fix of each consequence, and every host')
  .action(lazy(async () => (await import('./doctor.ts')).doctorCommand));

command('kubeconfig', 'print an admin kubeconfig that works from this machine', 'inventory.yml --merge')
  .option('--merge', 'add it to your kubeconfig file instead')
  .option('--server <host:port>', 'where this machine reaches the API, such as the end of a tunnel', server)
  .action(lazy(async () => (await import('./kubeconfig.ts')).kubeconfigCommand));

reporting(
  clusterCommand(
    'backup',
    "save etcd, the PKI and the API server's files to one new file",
    'inventory.yml prod.backup --encrypt',
  ),
)
  .argument('<file>', 'the file to write')
  .option('--encrypt', 'encrypt it to your age key')
  .option('-r, --recipient <key>', 'encrypt it to this public key instead', collect)
  .action(lazy(async () => (await import('./backup.ts')).backupCommand));

reporting(
  clusterCommand(
    'restore',
    'bring the cluster back from a backup, on the same hosts or blank ones',
    'inventory.yml prod.backup',
  ),
)
  .argument('<file>', 'the backup')
  .action(lazy(async () => (await import('./backup.ts')).restoreCommand));

reporting(
  clusterCommand('reset', 'destroy the cluster, leaving hosts on which a new one can be built', 'inventory.yml'),
).action(lazy(async () => (await import('./converge.ts')).resetCommand));

command('bundle', 'gather packages, images and manifests for hosts with no network', 'inventory.yml k8s.bundle')
  .argument('<file>', 'the file to write, which must not exist')
  .option('--host <host>', 'the host that downloads them (default: the first master)')
  .action(lazy(async () => (await import('./bundle.ts')).bundleCommand));

command('vars', "show a host's variables, and where each is set", 'inventory.yml w1')
  .argument('<host>', "the host's name")
  .option('--json', 'write one variable per line')
  .action(lazy(async () => (await import('./vars.ts')).varsCommand));

command('exec', 'run a command on hosts, and fold the answers that are the same', 'inventory.yml workers -- uptime')
  .argument('<pattern>', 'names, groups and globs, separated by commas')
  .argument('<command...>', 'a program and its arguments, or one quoted shell script')
  .option('--no-become', 'run as the account that logs in, not as root')
  .option('--timeout <seconds>', 'stop the command after this long', positiveInteger, 300)
  .option('--concurrency <n>', 'at most this many hosts at once', positiveInteger)
  .option('--json', 'write one answer per line')
  .action(lazy(async () => (await import('./exec.ts')).execCommand));

const secret = program
  .command('secret')
  .description('make and read !age values')
  .addHelpText('after', examples('kprov secret keygen', 'kprov secret encrypt db_password >> group_vars/all.yml'));

secret
  .command('keygen')
  .description('make your age key')
  .addHelpText('after', examples('kprov secret keygen'))
  .action(lazy(async () => (await import('./secret.ts')).keygenCommand));

secret
  .command('encrypt')
  .description('read a value from standard input, and print it as YAML')
  .argument('[name]', "the variable's name")
  .option('-r, --recipient <key>', 'a public key that may read it, in place of your own', collect)
  .addHelpText('after', examples('kprov secret encrypt db_password >> group_vars/all.yml'))
  .action(lazy(async () => (await import('./secret.ts')).encryptCommand));

secret
  .command('decrypt')
  .description('read an !age value from standard input, and print what it holds')
  .addHelpText('after', examples('kprov secret decrypt < group_vars/all.yml'))
  .action(lazy(async () => (await import('./secret.ts')).decryptCommand));

program
  .command('completion')
  .description("print the script that completes kprov's commands, flags and hosts in a shell")
  .addArgument(new Argument('<shell>', 'your shell').choices(Object.keys(SHELL_SCRIPTS)))
  .addHelpText(
    'after',
    examples(
      'eval "$(kprov completion bash)"  # in ~/.bashrc',
      'eval "$(kprov completion zsh)"   # in ~/.zshrc, after compinit',
      'kprov completion fish > ~/.config/fish/completions/kprov.fish',
    ),
  )
  .action((shell: ShellName) => void process.stdout.write(SHELL_SCRIPTS[shell]));

program
  .command('complete', { hidden: true })
  .argument('[words...]')
  .action(lazy(async () => (await import('./complete.ts')).completeCommand.bind(undefined, program)));

/** Commander would let the last value win, which for `--limit` acts on other hosts than were meant. */
function refuseRepeats(parent: Command): void {
  parent.commands.forEach(refuseRepeats);
  for (const option of parent.options) {
    if (!option.required || option.parseArg === collect || option.parseArg === collectList) continue;
    const remedy = option.name() === 'limit' ? '; separate the patterns with commas' : '';
    const parse = option.parseArg?.bind(option);
    option.argParser((value, previous: unknown) => {
      if (parent.getOptionValueSource(option.attributeName()) === 'cli')
        parent.error(`error: --${option.name()} is given twice, and takes one value${remedy}`);
      return parse ? parse(value, previous) : value;
    });
  }
}

refuseRepeats(program);
