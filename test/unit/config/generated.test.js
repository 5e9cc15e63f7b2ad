import assert from 'node:assert/strict';
import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { Ajv } from 'ajv';
import { parse } from 'yaml';
import { referenceFiles } from '../../../scripts/references.js';
import { defaultsFiles } from '../../../scripts/role-defaults.js';
import { schemaFiles } from '../../../scripts/schemas.js';
import { ROOT } from '../../support/project.js';

const read = (path) => readFileSync(join(ROOT, path), 'utf8');

const NAMES = ['inventory', 'variables', 'tasks', 'meta'];

describe('generated files', () => {
  it('are current', () => {
    const stale = Object.entries({ ...schemaFiles(), ...referenceFiles(), ...defaultsFiles() }).filter(
      ([path, text]) => read(path) !== text,
    );
    assert.deepEqual(
      stale.map(([path]) => path),
      [],
      'run "npm run generate"',
    );
  });
});

describe('schemas for editors', () => {
  const ajv = new Ajv({ strict: false, code: { optimize: false } });
  before(() => NAMES.forEach((name) => ajv.addSchema(JSON.parse(read(`schemas/${name}.json`)), name)));
  const accepts = (name, text) => ajv.validate(name, parse(text, { logLevel: 'error' }));

  it("accept the project's own roles and inventories", () => {
    const kinds = {
      variables: /\/(defaults|vars)\//,
      tasks: /\/(tasks|handlers)\//,
      meta: /\/meta\//,
      inventory: /^inventories\/[^/]+$/,
    };
    const files = ['roles', 'test/bench/roles', 'inventories']
      .flatMap((folder) => readdirSync(join(ROOT, folder), { recursive: true }).map((file) => join(folder, file)))
      .filter((file) => file.endsWith('.yml'));
    for (const [name, pattern] of Object.entries(kinds)) {
      for (const file of files.filter((path) => pattern.test(path)))
        assert.ok(accepts(name, read(file)), `${file}: ${ajv.errorsText()}`);
    }
  });

  it('describe every key', () => {
    function* bare(schema, path) {
      for (const [key, part] of Object.entries(schema.properties ?? {})) {
        if (!part.description) yield `${path}.${key}`;
        yield* bare(part, `${path}.${key}`);
      }
      const parts = [schema.anyOf, schema.items, schema.additionalProperties, Object.values(schema.definitions ?? {})];
      for (const part of parts.flat().filter(Boolean)) yield* bare(part, path);
    }
    assert.deepEqual(
      NAMES.flatMap((name) => [...bare(JSON.parse(read(`schemas/${name}.json`)), name)]),
      [],
    );
  });

  it('accept empty sections', () => {
    assert.ok(accepts('inventory', 'roles:\nvars:\ngroups: { a: , b: { hosts: , children: } }'), ajv.errorsText());
  });

  it('accept a module of the user', () => assert.ok(accepts('tasks', '- { my_module: { a: 1 }, when: x }')));

  it('reject typos', () => {
    const typos = {
      inventory: [
        'grops: {}',
        'ssh: { usr: a }',
        'groups: { a: { hosts: { h: { adress: x } } } }',
        'roles: [{ rol: x }]',
        'roles: [{ role: kubernetes, vars: { kubernetes_pod_network: { cni: flanel } } }]',
        'hosts: { h: { vars: { kubernetes_drain: { timeot: 1 } } } }',
      ],
      tasks: [
        '- file: { path: /x, mod: 1 }',
        '- { command: id, whn: x }',
        '- block: [{ file: { path: /x, state: dir } }]',
      ],
      variables: ['os_patch_upgrade: ful'],
      meta: ['dependencys: []'],
    };
    for (const [name, texts] of Object.entries(typos)) for (const text of texts) assert.ok(!accepts(name, text), text);
  });
});
