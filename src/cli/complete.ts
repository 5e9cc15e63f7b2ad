import type { Argument, Command, Option } from 'commander';
import { EXIT } from './exit.ts';

type Completion = [word: string, description: string];

/** Where the words so far have led. */
interface Position {
  command: Command;
  operands: string[];
  /** The flag whose value comes next. */
  option: Option | undefined;
}

/** Answers a shell's completion script. The last of `words` is the one being typed, and may be empty. */
export async function completeCommand(program: Command, words: readonly string[]): Promise<number> {
  const [, flag, typed = ''] = /^(?:(--[\w-]+)=)?(.*)$/s.exec(words.at(-1) ?? '') ?? [];
  const found = await candidates(positionAfter(program, [...words.slice(0, -1), ...(flag ? [flag] : [])]), typed);
  const start = flag ? `${flag}=` : '';
  const lines =
    found === 'files'
      ? [':files']
      : found.filter(([word]) => word.startsWith(typed)).map(([word, about]) => `${start}${word}\t${about}`);
  process.stdout.write(lines.map((line) => `${line}\n`).join(''));
  return EXIT.success;
}

function positionAfter(program: Command, words: readonly string[]): Position {
  const position: Position = { command: program, operands: [], option: undefined };
  for (const word of words) {
    const { command, option } = position;
    const subcommand = command.commands.find((one) => one.name() === word);
    if (option) position.option = undefined;
    else if (word.startsWith('-'))
      position.option = command.options.find(({ short, long, required }) => required && [short, long].includes(word));
    else if (subcommand) position.command = subcommand;
    else if (word !== 'help' || command.commands.length === 0) position.operands.push(word);
  }
  return position;
}

async function candidates({ command, operands, option }: Position, typed: string): Promise<Completion[] | 'files'> {
  const help = command.createHelp();
  if (!option && typed.startsWith('-'))
    return help.visibleOptions(command).map(({ long = '', description }) => [long, description]);
  if (command.commands.length > 0) return help.visibleCommands(command).map((one) => [one.name(), one.description()]);
  const wanted = option ?? command.registeredArguments[operands.length];
  if (wanted?.argChoices) return wanted.argChoices.map((choice) => [choice, '']);
  const kind = wanted && placeholderOf(wanted);
  if (kind === 'inventory' || kind === 'file') return 'files';
  if ((kind !== 'host' && kind !== 'pattern') || operands[0] === undefined) return [];
  const { hosts, groups } = (await import('./inventory-names.ts')).inventoryNames(operands[0]);
  const earlierTerms = /^.*[,:!&]/.exec(typed)?.[0] ?? '';
  const terms = (names: string[], about: string): Completion[] => names.map((name) => [earlierTerms + name, about]);
  return [...terms(kind === 'host' ? [] : groups, 'group'), ...terms(hosts, 'host')];
}

function placeholderOf(wanted: Option | Argument): string | undefined {
  return 'flags' in wanted ? /<(\w+)/.exec(wanted.flags)?.[1] : wanted.name();
}
