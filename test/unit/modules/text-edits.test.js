import assert from 'node:assert/strict';
import { structuredPatch } from 'diff';
import { unifiedDiff } from '../../../src/engine/run/task/unified-diff.ts';
import { newStatus } from '../../../src/modules/files/attributes.ts';
import { blockinfile } from '../../../src/modules/files/blockinfile.ts';
import { decodeText } from '../../../src/modules/files/encoding.ts';
import { lineinfile } from '../../../src/modules/files/lineinfile.ts';
import { replace } from '../../../src/modules/files/replace.ts';
import { editTable } from '../../../src/modules/system/cron.ts';
import { isSameSource } from '../../../src/modules/system/mount-source.ts';
import { validateValue } from '../../../src/schema/validate.ts';

function edit(module, params, text) {
  const wanted = module.prepare(validateValue({ path: '/f', ...params }, module.params, module.name));
  return module.diff(wanted, { path: '/f', status: newStatus('file'), text }).changes[0]?.diff.after ?? text;
}

describe('editing behind a byte order mark', () => {
  for (const [module, params, after] of [
    [lineinfile, { line: 'a=1' }, '\ufeffa=1\n'],
    [lineinfile, { line: 'a=2', regexp: '^a=' }, '\ufeffa=2\n'],
    [lineinfile, { line: 'b', insertbefore: 'BOF' }, '\ufeffb\na=1\n'],
    [lineinfile, { line: 'a=1', state: 'absent' }, '\ufeff'],
    [blockinfile, { block: 'b', marker: '{mark}', insertbefore: 'BOF' }, '\ufeffBEGIN\nb\nEND\na=1\n'],
    [replace, { regexp: '^a', replace: 'b' }, '\ufeffb=1\n'],
    [replace, { regexp: '^\\ufeff' }, 'a=1\n'],
  ]) {
    it(`${module.name} ${JSON.stringify(params)}`, () => {
      assert.equal(edit(module, params, '\ufeffa=1\n'), after);
      assert.equal(edit(module, params, after), after);
    });
  }
});

describe('editing UTF-16', () => {
  const little = (text) => Buffer.from(text, 'utf16le');
  for (const [module, params] of [
    [lineinfile, { line: 'b' }],
    [blockinfile, { block: 'b' }],
    [replace, { regexp: 'a' }],
  ]) {
    it(`is refused by ${module.name}, in either byte order, with or without a mark`, () => {
      for (const bytes of ['\ufeffa\n', 'a\n'].flatMap((text) => [little(text), little(text).swap16()]))
        assert.throws(() => edit(module, params, decodeText(bytes)), /UTF-16/);
    });
  }
});

describe('the diff of appended lines', () => {
  it('is that of the whole text', () => {
    for (const count of [0, 1, 4, 5, 6, 7, 50]) {
      for (const before of ['\n', 'a\n'].flatMap((line) => [line.repeat(count), `${line.repeat(count)}z`])) {
        const after = `${before}x\n`;
        const [hunk] = structuredPatch('', '', before, after, '', '', { context: 2 }).hunks;
        const ranges = `@@ -${hunk.oldStart},${hunk.oldLines} +${hunk.newStart},${hunk.newLines} @@`;
        assert.equal(unifiedDiff(before, after), [ranges, ...hunk.lines].join('\n'));
      }
    }
  });
});

describe('cron tables that others wrote to', () => {
  const job = { name: 'a', job: 'run', state: 'present', special_time: 'daily' };
  const [own, other] = ['#Ansible: a\n@daily run\n', '#Ansible: b\n@daily run\n'];
  const twice = '#Ansible: a\n@daily old\nX=1\n#Ansible: a\n@hourly older\n';
  for (const [what, before, wanted, after] of [
    ['takes over the same job without a name', 'X=1\n@daily run\nY=1\n', {}, `X=1\n${own}Y=1\n`],
    ['takes over one that Ansible left unnamed', '#Ansible: None\n@daily run\n', {}, own],
    ['leaves the same job under another name', other, {}, other + own],
    ['removes no job without its name', '@daily run', { state: 'absent' }, '@daily run'],
    ['lists a job once whose name is there twice', twice, {}, `${own}X=1\n`],
    ['removes every job of that name', twice, { state: 'absent' }, 'X=1\n'],
    ['changes every line of a variable', 'a=1\nX=1\na=2\n', { env: true }, 'a="run"\nX=1\na="run"\n'],
    ['removes every line of a variable', 'a=1\nX=1\na=2\n', { env: true, state: 'absent' }, 'X=1\n'],
  ]) {
    it(what, () => {
      assert.equal(editTable(before, { ...job, ...wanted }), after);
      assert.equal(editTable(after, { ...job, ...wanted }), after);
    });
  }
});

describe('the source of a mount', () => {
  const entry = (line) => {
    const [src, fstype, opts = 'defaults'] = line.split(' ');
    return { src, fstype, opts, path: '/mnt' };
  };
  for (const [wanted, live, found, expected] of [
    ['nas:/a/ nfs', 'nas:/a nfs4', undefined, true],
    ['nas:/b nfs', 'nas:/a nfs4', undefined, false],
    ['nas:/a nfs', 'systemd-1 autofs', undefined, undefined],
    ['bucket fuse.s3fs', 's3fs fuse.s3fs', undefined, undefined],
    ['UUID=1 btrfs subvol=@a', '/dev/sda btrfs rw,subvol=/@a', true, true],
    ['UUID=1 btrfs subvol=@b', '/dev/sda btrfs rw,subvol=/@a', true, false],
  ]) {
    it(`is ${expected} for ${wanted} against ${live}`, () =>
      assert.equal(isSameSource(entry(wanted), entry(live), found), expected));
  }
});
