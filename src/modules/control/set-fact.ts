import { BUILT_IN_VARIABLES } from '../../template/lookup.ts';
import { InputError } from '../../diagnostics/diagnostic.ts';
import { fields } from '../../schema/types.ts';
import { defineModule, NO_RESULT } from '../module.ts';

export const setFact = defineModule({
  name: 'set_fact',
  summary: 'Sets variables on the host for the rest of the run. Each parameter is one.',
  params: fields({}, { additionalProperties: true }),
  result: NO_RESULT,
  unsupported: { cacheable: 'nothing is kept from one run to the next; remove it' },
  setsVariables: true,
  touchesNoHost: true,
  prepare(variables) {
    const builtIn = Object.keys(variables).find((name) => BUILT_IN_VARIABLES.includes(name));
    if (builtIn) throw new InputError({ message: `${builtIn} is built in and cannot be set` });
  },
  probe: () => undefined,
  diff: () => ({}),
});
