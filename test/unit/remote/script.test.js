import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import fc from 'fast-check';
import { InputError } from '../../../src/diagnostics/diagnostic.ts';
import { lines, sh } from '../../../src/remote/script.ts';
import { piped, withEnvironment } from '../../../src/remote/wrappers.ts';
import printArguments from './shell-files/arguments.sh';

const special = fc.constantFrom(...'\'"\\$`!*?[]{}()<>|&;#~= \t\r\n-%', '${', '$(', "'\\''");
const text = fc.string({ unit: fc.oneof(special, fc.string({ unit: 'grapheme', maxLength: 1 })) });
const seeded = { seed: 1, numRuns: 40 };

describe('sh', () => {
  for (const shell of ['sh', 'bash']) {
    const print = (script) => execFileSync(shell, ['-c', script.text], { encoding: 'utf8' });

    it(`hands any text to ${shell} as one unchanged word`, () => {
      const holds = (words) =>
        assert.equal(print(sh`printf '%s\0' first ${words}`), `${['first', ...words].join('\0')}\0`);
      fc.assert(fc.property(fc.array(text, { size: 'medium' }), holds), seeded);
    });

    it(`hands any text to a shell file in ${shell} as one unchanged argument`, () => {
      const holds = (words) => assert.equal(print(printArguments(words)), `${['first', ...words].join('\0')}\0`);
      fc.assert(fc.property(fc.array(text), holds), seeded);
    });

    it(`runs a shell file in ${shell} as one command, which keeps its caller's arguments`, () => {
      const script = sh`set -- outer; echo input | ${printArguments(false, 2, sh`"$1"`)} | tr '\0' ,; echo "$@"`;
      assert.equal(print(script), 'first,false,2,outer,input\nouter\n');
    });

    it(`keeps text intact through wrappers in ${shell}`, () => {
      const holds = (value, word) => {
        const script = piped(withEnvironment({ VALUE: value }, sh`printf %s%s "$VALUE" ${word}`), 1000);
        assert.equal(print(script), value + word);
      };
      fc.assert(fc.property(text, text, holds), seeded);
    });
  }

  it('splices scripts as they are, lists as words, and nothing for what is absent', () => {
    assert.equal(sh`${sh`a | b`} ${[1, 'c d']}${false}${undefined} \${x} \n`.text, "a | b '1' 'c d' ${x} \\n");
    assert.equal(lines([sh`a`, sh`b`]).text, 'a\nb');
  });

  it('leaves the comments of a shell file out', () => {
    assert.doesNotMatch(printArguments().text, /#/);
  });

  it('refuses a NUL, which no shell can hold', () => {
    assert.throws(() => sh`echo ${'a\0b'}`, InputError);
  });
});
