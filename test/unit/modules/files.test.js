import assert from 'node:assert/strict';
import { setImmediate } from 'node:timers/promises';
import fc from 'fast-check';
import { newStatus } from '../../../src/modules/files/attributes.ts';
import { decodeText, encodeText } from '../../../src/modules/files/encoding.ts';
import { fetch } from '../../../src/modules/files/fetch.ts';
import { file } from '../../../src/modules/files/file.ts';
import * as fileModules from '../../../src/modules/files/index.ts';
import { formatMode, resolveMode } from '../../../src/modules/files/mode.ts';
import { fileContent, fileStatus, linkStatus } from '../../../src/modules/files/readers.ts';
import { pipelined } from '../../../src/modules/files/transfer.ts';
import { removeFile, writeTextFile } from '../../../src/modules/files/write.ts';
import * as networkModules from '../../../src/modules/network/index.ts';
import { validateValue } from '../../../src/schema/validate.ts';

const prepare = (module, params, controller) =>
  module.prepare(validateValue(params, module.params, module.name), controller);

describe('file and network modules', () => {
  it('describe every parameter', () => {
    for (const { name, params } of Object.values({ ...fileModules, ...networkModules })) {
      for (const [param, { description }] of Object.entries(params.properties))
        assert.ok(description, `${name}.${param}`);
    }
  });
});

describe('modes', () => {
  // prettier-ignore
  const cases = [
    ['0640', 0o777, false, '0640'], ['644', 0, false, '0644'], ['02755', 0, true, '2755'], ['0o600', 0, false, '0600'],
    ['u=rw,g=r,o=', 0o777, false, '0640'], ['+x', 0o644, false, '0755'], ['+w', 0o444, false, '0644'],
    ['go-rwx', 0o755, true, '0700'], ['a+X', 0o644, false, '0644'], ['a+X', 0o744, false, '0755'],
    ['u=rwX,go=rX', 0o600, true, '0755'], ['g=u', 0o640, false, '0660'], ['u+s,o+t', 0o755, false, '5755'],
    ['u-w+x', 0o644, false, '0544'],
  ];
  for (const [mode, current, isFolder, expected] of cases) {
    it(`${mode} turns ${formatMode(current)} into ${expected}`, () => {
      assert.equal(formatMode(resolveMode(mode, current, isFolder)), expected);
    });
  }
  for (const mode of ['', '0899', '77777', 'rwx', 'u=q', 'u+x,']) {
    it(`refuses "${mode}"`, () => assert.throws(() => resolveMode(mode, 0, false), /is not a mode/));
  }
});

describe('text encoding', () => {
  it('gives back any bytes', () => {
    const piece = fc.oneof(
      fc.uint8Array({ maxLength: 4 }),
      fc.string({ unit: 'binary' }).map((text) => Buffer.from(text)),
    );
    const roundTrip = (pieces) => encodeText(decodeText(Buffer.concat(pieces))).equals(Buffer.concat(pieces));
    fc.assert(fc.property(fc.array(piece), roundTrip), { seed: 1, numRuns: 2000 });
  });

  it('reads the UTF-8 around a stray byte', () => {
    assert.match(decodeText(Buffer.concat([Buffer.of(0xe9), Buffer.from(' é 💀')])), / é 💀$/u);
  });
});

describe('writeTextFile', () => {
  const existing = (mode) => ({ path: '/f', status: { ...newStatus('file'), mode }, text: 'old' });
  const absent = { path: '/f', status: undefined, text: undefined };
  const predicted = ({ predicts }, reader) => predicts.find((prediction) => prediction.reader === reader);

  it('changes nothing that is already so', () => {
    assert.deepEqual(writeTextFile(existing(0o644), 'old', { mode: 'u=rw,go=r', owner: '0', group: 'root' }), []);
    assert.deepEqual(removeFile(absent), []);
  });

  it('shows a diff only of a file that is world-readable before and after', () => {
    const isPrivate = (target, mode) => writeTextFile(target, 'new', { mode })[0].diff.private;
    assert.deepEqual([isPrivate(absent), isPrivate(existing(0o644))], [false, false]);
    assert.ok(isPrivate(absent, '0600') && isPrivate(existing(0o600), '0644') && isPrivate(existing(0o644), '0640'));
  });

  it('predicts what it leaves, and that a link stays one', () => {
    const [change] = writeTextFile({ ...existing(0o600), isLink: true }, 'é');
    assert.equal(predicted(change, fileContent).value.toString(), 'é');
    const status = predicted(change, fileStatus).value;
    assert.deepEqual({ ...status, modified: 0 }, { ...newStatus('file'), mode: 0o600, size: 2 });
    assert.ok(Math.abs(status.modified - Date.now() / 1000) < 60);
    assert.equal(predicted(change, linkStatus), undefined);
  });
});

describe('file', () => {
  for (const path of ['/', '//', '/.', '/tmp/..', '/etc/', '/usr//bin', '~', '~/', '.']) {
    it(`refuses to remove ${path}`, () => assert.throws(() => prepare(file, { path, state: 'absent' }), /refusing/));
  }

  it('refuses other nonsense', () => {
    assert.throws(() => prepare(file, { path: '', state: 'absent' }), /not empty/);
    assert.throws(() => prepare(file, { path: '/', recurse: true, mode: '0777' }), /refusing/);
    assert.throws(() => prepare(file, { path: '/a', src: '/b' }), /"src" needs/);
    assert.throws(() => prepare(file, { path: '/a', owner: 'a:b' }), /one name or number/);
  });
});

describe('fetch', () => {
  const destination = (params, src) =>
    prepare(fetch, { src, ...params }, { inventoryFolder: '/project', hostName: 'h1' }).destination(src);

  it('stays inside its destination', () => {
    assert.equal(destination({ dest: 'out' }, '/../../../etc/passwd'), '/project/out/h1/etc/passwd');
    assert.equal(destination({ dest: 'out/', flat: true }, '/a/../../b'), '/project/out/b');
    assert.equal(destination({ dest: 'out/name', flat: true }, '/a'), '/project/out/name');
  });
});

describe('pipelined', () => {
  it('starts nothing after a failure, and leaves nothing running', async () => {
    let [started, running] = [0, 0];
    const step = async (item) => {
      started++;
      if (item === 2) throw new Error('no space');
      running++;
      await setImmediate();
      running--;
    };
    await assert.rejects(pipelined(Array(100).keys(), step), /no space/);
    assert.ok(started < 10);
    assert.equal(running, 0);
  });
});
