import { InputError } from '../../diagnostics/diagnostic.ts';
import { readSource } from '../../local/files.ts';
import { Script, sh } from '../../remote/script.ts';
import { fields, Type } from '../../schema/types.ts';
import { defineModule } from '../module.ts';
import { text } from '../schemas.ts';
import { assertNoSecretArgument, COMMAND, commandParams, throughFile, wordsOf } from './user-command.ts';

export const command = defineModule({
  name: 'command',
  summary: 'Runs a program, with no shell between.',
  params: fields({
    cmd: text('The program and its arguments, quoted as in a shell.'),
    argv: Type.Optional(Type.Array(Type.String(), { description: 'The same as a list.', minItems: 1 })),
    ...commandParams,
  }),
  ...COMMAND,
  selectors: () => ({ cmd: 'script', argv: 'script', chdir: 'destination' }),
  prepare({ cmd, argv, ...options }, controller) {
    if ((cmd === undefined) === (argv === undefined))
      throw new InputError({ message: 'command needs either cmd or argv' });
    assertNoSecretArgument(controller.isSecret('cmd') || controller.isSecret('argv'));
    const words = argv ?? wordsOf(cmd ?? '');
    return { ...options, shown: cmd?.trim() ?? words.join(' '), cmd: words, script: sh`exec ${words}` };
  },
});

export const shell = defineModule({
  name: 'shell',
  summary: 'Runs a shell script.',
  params: fields({
    cmd: Type.String({ description: 'The script.' }),
    executable: text('A shell other than `/bin/sh`.'),
    ...commandParams,
  }),
  ...COMMAND,
  selectors: () => ({ cmd: 'script', chdir: 'destination' }),
  prepare({ cmd, executable, ...options }, controller) {
    assertNoSecretArgument(controller.isSecret('executable'));
    const script = executable === undefined ? new Script(cmd) : throughFile(cmd, sh`${executable} "$file"`);
    return { ...options, shown: controller.isSecret('cmd') ? 'a script that holds a secret' : cmd.trim(), cmd, script };
  },
});

export const script = defineModule({
  name: 'script',
  summary: "Runs a script from the role's files on the host.",
  params: fields({
    cmd: Type.String({ description: "The script's file and its arguments, quoted as in a shell." }),
    executable: text('The interpreter, in place of the one in its first line.'),
    ...commandParams,
  }),
  ...COMMAND,
  prepare({ cmd, executable, ...options }, controller) {
    assertNoSecretArgument(controller.isSecret('cmd') || controller.isSecret('executable'));
    const [name = '', ...words] = wordsOf(cmd);
    const text = readSource(controller.find(name, 'files')).text.replaceAll('\r\n', '\n');
    // The interpreter is called by name, since the temporary folder may be mounted noexec.
    const [, program = '/bin/sh', option = ''] = /^#!\s*(\S+)[ \t]*(.*)/.exec(text) ?? [];
    const interpreter = executable === undefined ? [program, option.trim()].filter(Boolean) : wordsOf(executable);
    return { ...options, shown: cmd.trim(), cmd, script: throughFile(text, sh`${interpreter} "$file" ${words}`) };
  },
});
