// Takes the place of src/modules/module.ts in the tests' build.
import { Errors } from 'typebox/schema';
import { TaskFailure } from '../../../src/modules/module.ts';

export * from '../../../src/modules/module.ts';

/** A change and a failure give only a part of the result, so there no field is required. */
function assertFits({ name, result: schema }, result, isWhole) {
  if (result === undefined || !schema) return;
  const properties = { changed: {}, msg: {}, ...schema.properties };
  const required = isWhole ? (schema.required ?? []) : [];
  const [fits, errors] = Errors({ ...schema, properties, required }, JSON.parse(JSON.stringify(result)));
  if (!fits) throw new Error(`the result of ${name} does not fit its schema: ${JSON.stringify(errors)}`);
}

export function defineModule(module) {
  const rethrow = (error) => {
    if (error instanceof TaskFailure) assertFits(module, error.about.result, false);
    throw error;
  };
  const checked = (change) => {
    if (typeof change.apply !== 'function') return change;
    const apply = async (host) => {
      const result = await change.apply(host).catch(rethrow);
      assertFits(module, result, false);
      return result;
    };
    return { ...change, apply };
  };
  function diff(wanted, observed) {
    try {
      const verdict = module.diff(wanted, observed);
      assertFits(module, verdict.result, true);
      return { ...verdict, changes: verdict.changes?.map(checked) };
    } catch (error) {
      return rethrow(error);
    }
  }
  return { ...module, diff };
}
