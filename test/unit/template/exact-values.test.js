import assert from 'node:assert/strict';
import { lookupIn } from '../../../src/template/lookup.ts';
import { Template } from '../../../src/template/template.ts';
import { load, ONE_HOST, reader, report, TASKS } from '../config/offline.js';

const BIG = '1234567890123456789';
const json = `{"id":${BIG},"ratio":1.0,"name":"1.0 \\" 2.0","list":[0.50,1e3,-0,0.12345678901234567891,1e999]}`;
const yaml = `id: ${BIG}\nratio: 1.0\nmode: 0644\nname: "1.0"\nlist:\n  - 0.50\n  - 0x1F\n`;
const render = (text) => new Template(text).render(lookupIn({ json, yaml, big: BIG, u: 'ann' }));

describe('values stay as they are, or are refused', () => {
  for (const [text, expected] of [
    ['lookup (fromJson json) "id"', BIG],
    ['lookup (fromYaml yaml) "id"', BIG],
    ['mul (lookup (fromJson json) "ratio") 2', 2],
    ['toJson (fromJson json)', json],
    ['toYaml (fromYaml yaml)', yaml],
    ['toJson (fromYaml "[1.0, +1]")', '[1.0,1]'],
    ['keys (fromYaml "1.30: a")', ['1.30']],
    ['lt big "1234567890123456790"', true],
    ['eq "9007199254740993" 9007199254740992', false],
    ['mul 1000000000 1000000000', 1e18],
    ['toJson (list "1.0" 0644 (string 2.0))', '["1.0","0644","2.0"]'],
  ]) {
    it(text, () => assert.deepEqual(render(`{{ ${text} }}`), expected));
  }

  for (const [text, message] of [
    ['int big', /too many digits to calculate with/],
    ['add 9007199254740991 2', /too many digits to be exact/],
    ['mul 123456789123 123456789123', /too many digits to be exact/],
    ['toJson (dict id=(lookup (fromJson json) "id"))', /too many digits to be copied/],
    ['toJson (fromYaml ".inf")', /JSON has no way/],
    ['toJson (dict ratio=1.0)', /1\.0 could be a number or text/],
  ]) {
    it(`refuses ${text}`, () => assert.throws(() => render(`{{ ${text} }}`), message));
  }

  describe('a number without quotes in a file', () => {
    const vars = `vars:\n  conf: { ratio: 1.0 }\n  ids: [987654321987654321]\n  label: { version: "1.0" }\n`;
    const project = (task) => ({ 'inventory.yml': ONE_HOST + vars, [TASKS]: `- ${task}\n` });

    for (const task of [
      'debug: { msg: "{{ toJson conf }}" }',
      'debug: { msg: "{{ toYaml conf.ratio }}" }',
      'debug: { msg: "{{ toJson ids }}" }',
      '{ debug: { msg: "{{ toJson (dict other=item.ratio) }}" }, loop: ["{{ conf }}"] }',
      'copy: { dest: /f, content: "{{ conf }}" }',
      'uri: { url: "http://localhost/", method: POST, body_format: json, body: { scale: 2.50 } }',
    ]) {
      it(`does not become a string in ${task}`, async () => {
        assert.match(await report(project(task)), /error: the value at \S+\.yml:\d+:\d+ could be a number or text/);
      });
    }

    it('keeps its digits in text, and leaves quoted text of the same spelling alone', async () => {
      const files = project('debug: { msg: "{{ all }}" }');
      files['inventory.yml'] +=
        '  all: "{{ conf.ratio }} {{ ids.[0] }} {{ toJson label }} {{ toJson label.version }}"\n';
      assert.equal(reader(await load(files))('all'), '1.0 987654321987654321 {"version":"1.0"} "1.0"');
    });
  });

  it('refuses secrets that are not UTF-8', async () => {
    const vars = `vars:\n  a: !cmd printf 'k\\377y'\n  b: !file key.bin\n`;
    const { secrets } = await load({ 'inventory.yml': ONE_HOST + vars, 'key.bin': Buffer.of(0x6b, 0xff) });
    await assert.rejects(secrets.fetch(), /the command's output is not UTF-8 text\n.*key\.bin: it is not UTF-8 text/);
  });
});

describe('a backslash before a mustache', () => {
  for (const text of ['CORP\\{{ u }}', 'a\nC:\\{{u}}', '.\\{{ u }}', '{{ u }}\\{{ upper u }}', '\\{{a}}\nb\\{{ u }}']) {
    it(`is refused in ${JSON.stringify(text)}`, () =>
      assert.throws(() => render(text), /this backslash could be text/));
  }

  for (const [text, expected] of [
    ['CORP\\\\{{ u }}', 'CORP\\ann'],
    ['\\{{ u }} "\\{{ u }}" $\\{{ u }}', '{{ u }} "{{ u }}" ${{ u }}'],
    [
      'web\\{{ .Name }}:\\{{ $labels.job }}x\\{{ json . }}y\\{{end}}',
      'web{{ .Name }}:{{ $labels.job }}x{{ json . }}y{{end}}',
    ],
    ['\\{{ host }}:\\{{ port }}', '{{ host }}:{{ port }}'],
    ['{{{{raw}}}}a\\{{ u }}{{{{/raw}}}}', 'a\\{{ u }}'],
  ]) {
    it(`is plain in ${text}`, () => assert.equal(render(text), expected));
  }
});
