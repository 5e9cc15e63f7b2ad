import assert from 'node:assert/strict';
import { builtInModules } from '../../../src/built-in-modules.ts';
import { fields, Type } from '../../../src/schema/types.ts';
import { defineModule, TaskFailure } from '../../support/checked-results/module.js';

describe('result schemas', () => {
  it('exist for every shipped module', () => {
    assert.deepEqual(
      builtInModules.filter(({ result }) => !result).map(({ name }) => name),
      [],
    );
  });
});

describe("the check of results in the tests' build", () => {
  const result = fields({ size: Type.Integer() });
  const diff = (verdictOf) => defineModule({ name: 'm', result, diff: verdictOf }).diff();
  const MISFIT = /the result of m does not fit its schema/;

  it('accepts a result that fits', () => {
    assert.deepEqual(diff(() => ({ result: { size: 1, msg: '' } })).result, { size: 1, msg: '' });
  });

  it('refuses a field that is missing, unknown or of another type', () => {
    for (const wrong of [{}, { size: 1, other: 1 }, { size: '1' }])
      assert.throws(() => diff(() => ({ result: wrong })), MISFIT);
  });

  it('sees the results of changes and failures', async () => {
    const { changes } = diff(() => ({ changes: [{ apply: async () => ({ other: 1 }) }] }));
    await assert.rejects(changes[0].apply(), MISFIT);
    const failing = () => {
      throw new TaskFailure('no', { result: { other: 1 } });
    };
    assert.throws(() => diff(failing), MISFIT);
  });
});
