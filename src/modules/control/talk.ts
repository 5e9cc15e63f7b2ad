import { stringify } from 'yaml';
import { InputError } from '../../diagnostics/diagnostic.ts';
import { fields, Type } from '../../schema/types.ts';
import { conditionsParam, defineModule, NO_RESULT, TaskFailure } from '../module.ts';
import { optionalFlag, text } from '../schemas.ts';

function show(value: unknown): string {
  return typeof value === 'string' ? value : stringify(value, { lineWidth: 0 }).trimEnd();
}

export const debug = defineModule({
  name: 'debug',
  summary: 'Shows a message or a value.',
  params: fields({
    msg: Type.Optional(Type.Unknown({ description: 'What to show.' })),
    var: Type.Optional(conditionsParam('A variable or expression to show, without a mustache.')),
  }),
  result: NO_RESULT,
  unsupported: { verbosity: 'use when or tags to choose what is shown' },
  conditions: ['var'],
  prepare({ msg, var: expressions }) {
    if (msg !== undefined && expressions) throw new InputError({ message: 'debug takes either msg or var' });
    return show(expressions ? Object.fromEntries(expressions.map(({ text, value }) => [text, value()])) : (msg ?? ''));
  },
  touchesNoHost: true,
  probe: () => undefined,
  diff: (message) => ({ message }),
});

export const assert = defineModule({
  name: 'assert',
  summary: 'Fails unless conditions hold.',
  params: fields({
    that: conditionsParam('The conditions.'),
    fail_msg: Type.Optional(Type.Unknown({ description: 'What to say if one does not hold.' })),
    success_msg: Type.Optional(Type.Unknown({ description: 'What to say if all hold.' })),
    quiet: optionalFlag('Say nothing if all hold.'),
  }),
  result: fields({ assertion: text('The first condition that does not hold.') }),
  aliases: { msg: 'fail_msg' },
  conditions: ['that'],
  // One at a time, so that `x is defined` guards the conditions after it.
  prepare: ({ that, ...messages }) => ({ ...messages, broken: that.find(({ holds }) => !holds())?.text }),
  touchesNoHost: true,
  probe: () => undefined,
  diff({ broken, fail_msg, success_msg, quiet }) {
    if (broken === undefined) return { message: success_msg === undefined || quiet ? undefined : show(success_msg) };
    throw new TaskFailure(show(fail_msg ?? `this does not hold: ${broken}`), { result: { assertion: broken } });
  },
});

export const fail = defineModule({
  name: 'fail',
  summary: 'Fails with a message.',
  params: fields({ msg: Type.Unknown({ description: 'What to say.', default: 'the role asked to fail here' }) }),
  result: NO_RESULT,
  touchesNoHost: true,
  probe: () => undefined,
  diff({ msg }) {
    throw new TaskFailure(show(msg), { result: {} });
  },
});
