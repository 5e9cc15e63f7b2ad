import assert from 'node:assert/strict';
import { applyPatch } from 'diff';
import fc from 'fast-check';
import { unifiedDiff } from '../../../src/engine/run/task/unified-diff.ts';

describe('unifiedDiff', () => {
  it('numbers the lines of a long text, and shows two on each side', () => {
    const before = Array.from({ length: 100 }, (_, i) => `${i + 1}\n`).join('');
    assert.equal(unifiedDiff(before, before.replace('50', 'x')), '@@ -48,5 +48,5 @@\n 48\n 49\n-50\n+x\n 51\n 52');
  });

  it('gives a patch that leads to the new text, whatever the two share at their ends', () => {
    const text = fc.string({ unit: fc.constantFrom('a\n', 'b\n', '\n', 'c'), minLength: 1, maxLength: 20 });
    const holds = (start, old, replacement, end) => {
      const [before, after] = [start + old + end, start + replacement + end];
      assert.equal(applyPatch(before, unifiedDiff(before, after) ?? ''), after);
    };
    fc.assert(fc.property(text, text, text, text, holds), { seed: 1, numRuns: 300 });
  });
});
