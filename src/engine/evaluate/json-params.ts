import type { Scope } from '../../config/scope.ts';
import type { ActionTask } from '../../config/task.ts';
import { InputError } from '../../diagnostics/diagnostic.ts';
import { refuseNumberAsText } from '../../template/numerals.ts';
import { ValueError } from '../../template/values.ts';
import type { Invocation } from './invocation.ts';

/** Refuses what `toJson` would, in the lists and maps that the module writes as JSON itself. */
export function checkJsonParams({ module, paramsSource }: ActionTask, { params }: Invocation, scope: Scope): void {
  for (const name of module.writtenAsJson ?? []) {
    const data = params[name]?.value;
    try {
      if (typeof data === 'object')
        JSON.stringify(data, (key, value: unknown) => refuseNumberAsText(value, key, scope));
    } catch (error) {
      if (!(error instanceof ValueError)) throw error;
      throw new InputError({ message: error.message, hint: error.hint, at: paramsSource.get(name)?.at });
    }
  }
}
