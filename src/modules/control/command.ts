import { InputError } from '../../diagnostics/diagnostic.ts';
import { Script, sh } from '../../remote/script.ts';
import { fields, Type } from '../../schema/types.ts';
import { defineModule } from '../module.ts';
import {
  assertNoSecretArgument,
  commandParams,
  diffCommand,
  probeCommand,
  throughFile,
  wordsOf,
} from './user-command.ts';

export const command = defineModule({
  name: 'command',
  summary: 'Runs a program, with no shell between.',
  params: fields({
    cmd: Type.Optional(Type.String({ description: 'The program and its arguments, quoted as in a shell.' })),
    argv: Type.Optional(Type.Array(Type.String(), { description: 'The same as a list.', minItems: 1 })),
    ...commandParams,
  }),
  freeForm: 'cmd',
  selectors: () => ({ cmd: 'script', argv: 'script', chdir: 'destination' }),
  prepare({ cmd, argv, ...options }, controller) {
    if ((cmd === undefined) === (argv === undefined))
      throw new InputError({ message: 'command needs either cmd or argv' });
    assertNoSecretArgument(controller.isSecret('cmd') || controller.isSecret('argv'));
    const words = argv ?? wordsOf(cmd ?? '');
    return { ...options, shown: cmd?.trim() ?? words.join(' '), cmd: words, script: sh`exec ${words}` };
  },
  probe: probeCommand,
  diff: diffCommand,
});

export const shell = defineModule({
  name: 'shell',
  summary: 'Runs a shell script.',
  params: fields({
    cmd: Type.String({ description: 'The script.' }),
    executable: Type.Optional(Type.String({ description: 'A shell other than `/bin/sh`.' })),
    ...commandParams,
  }),
  freeForm: 'cmd',
  selectors: () => ({ cmd: 'script', chdir: 'destination' }),
  prepare({ cmd, executable, ...options }, controller) {
    assertNoSecretArgument(controller.isSecret('executable'));
    const script = executable === undefined ? new Script(cmd) : throughFile(cmd, sh`${executable} "$file"`);
    return { ...options, shown: controller.isSecret('cmd') ? 'a script that holds a secret' : cmd.trim(), cmd, script };
  },
  probe: probeCommand,
  diff: diffCommand,
});
