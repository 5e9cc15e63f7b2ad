// Work is counted, by the reads of watched values, since time says little on a loaded machine.
import assert from 'node:assert/strict';
import fc from 'fast-check';
import { Scope } from '../../src/config/scope.ts';
import { NameIndex, nearest } from '../../src/diagnostics/suggest.ts';
import { equal } from '../../src/template/comparison.ts';
import { lookupIn } from '../../src/template/lookup.ts';
import { Template } from '../../src/template/template.ts';
import { report, TASKS } from './config/offline.js';

const upTo = (length, make = (i) => i) => Array.from({ length }, (_, i) => make(i));
const render = (text, variables) => new Template(`{{ ${text} }}`).render(lookupIn(variables));

/** Sums `weigh` over the results of these methods while `work` runs. */
async function counting(methods, work, weigh = (result) => result?.length ?? 0) {
  let count = 0;
  const originals = methods.map(([owner, name]) => {
    const original = owner[name];
    owner[name] = function (...args) {
      const result = original.apply(this, args);
      count += weigh(result);
      return result;
    };
    return original;
  });
  try {
    await work();
  } finally {
    methods.forEach(([owner, name], i) => (owner[name] = originals[i]));
  }
  return count;
}

async function assertLinear(size, measure) {
  const [small, large] = [await measure(size), await measure(4 * size)];
  assert.ok(small > 0 && large <= 5 * small, `four times the job took ${large} steps against ${small}`);
}

describe('work grows in line with the job', () => {
  const COPIES = [...['concat', 'flat', 'slice'].map((name) => [Array.prototype, name]), [Object, 'entries']];

  for (const [text, start] of [
    ['concat all (list item)', []],
    ['merge all (dict (concat "k" item) item)', {}],
  ]) {
    it(`in a loop that repeats ${text}`, () => {
      const template = new Template(`{{ ${text} }}`);
      const grow = (size) => upTo(size).reduce((all, item) => template.render(lookupIn({ all, item })), start);
      return assertLinear(1000, (size) =>
        counting(COPIES, () => assert.deepEqual(Object.values(grow(size)), upTo(size))),
      );
    });
  }

  it('leaves a grown list or map as it was when it grows again, in two ways', () => {
    const [list, map] = [upTo(300), Object.fromEntries(upTo(300, (i) => [`k${i}`, i]))];
    const grown = render('list (concat list (list "a")) (merge map (dict a=1))', { list, map });
    const again = (key) => render('list (concat g.[0] (list key)) (merge g.[1] (dict key 2))', { g: grown, key });
    const all = [grown, again('b'), again('7')];
    const expected = [
      [[...list, 'a'], { ...map, a: 1 }],
      [[...list, 'a', 'b'], { ...map, a: 1, b: 2 }],
      [[...list, 'a', '7'], { ...map, a: 1, 7: 2 }],
    ];
    assert.deepEqual(all, expected);
    for (const text of ['toJson all', 'toYaml all', 'join all.[1].[0]', 'last all.[1].[0]', 'keys all.[2].[1]'])
      assert.deepEqual(render(text, { all }), render(text, { all: expected }));
  });

  for (const text of ['unique list', 'difference list other']) {
    it(`in ${text}`, () =>
      assertLinear(200, (size) => {
        let reads = 0;
        const item = (i) => Object.defineProperty({}, 'id', { get: () => (reads++, i), enumerable: true });
        assert.equal(render(text, { list: upTo(size, item), other: upTo(size, (i) => item(-1 - i)) }).length, size);
        return reads;
      }));
  }

  it('in validate, with many undefined variables', () =>
    assertLinear(200, (size) => {
      const files = {
        [TASKS]: upTo(size, (i) => ({ debug: { msg: `{{ settng_${i} }}` } })),
        'roles/app/defaults/main.yml': Object.fromEntries(upTo(size, (i) => [`setting_${i}`, i])),
      };
      return counting([[Scope.prototype, 'keys']], async () =>
        assert.match(await report(files), RegExp(`did you mean "setting_49"\\?\n\nand ${size - 50} more errors`)),
      );
    }));
});

describe('the indexes find what a search of everything would', () => {
  it('for near names', () => {
    const name = fc.string({ unit: fc.constantFrom(...'abA_'), maxLength: 6 });
    const agrees = (wanted, names, distance) =>
      assert.equal(new NameIndex(names).nearest(wanted, distance), nearest(wanted, names, distance));
    fc.assert(fc.property(name, fc.array(name), fc.nat(3), agrees), { seed: 1, numRuns: 500 });
  });

  it('for values that are equal though spelt otherwise', () => {
    const scalar = fc.constantFrom(0, 1, 2, '1', '1.0', ' 2', '+2', 'yes', 'Off', true, false, null, 'a', 0.5, '0.5');
    const list = fc.array(fc.oneof(scalar, fc.array(scalar, { maxLength: 1 }), fc.record({ a: scalar })));
    const agrees = (a, b) =>
      assert.deepEqual(
        render('difference a b', { a, b }),
        a.filter((item) => !b.some((other) => equal(other, item))),
      );
    fc.assert(fc.property(list, list, agrees), { seed: 1, numRuns: 500 });
  });
});
