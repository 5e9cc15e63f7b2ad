import js from '@eslint/js';
import { defineConfig } from 'eslint/config';
import { importX } from 'eslint-plugin-import-x';
import globals from 'globals';
import typescript from 'typescript-eslint';

/** What each part of src/ may import, besides the helpers at its top level. A part comes after all that it uses. */
const USES = {
  diagnostics: [],
  graph: [],
  local: ['diagnostics'],
  schema: ['diagnostics'],
  template: ['diagnostics', 'schema'],
  remote: ['diagnostics', 'local'],
  modules: ['diagnostics', 'local', 'schema', 'template', 'remote'],
  config: ['diagnostics', 'local', 'schema', 'template', 'modules'],
  engine: ['diagnostics', 'graph', 'local', 'schema', 'template', 'remote', 'modules', 'config'],
  kubernetes: ['diagnostics', 'graph', 'local', 'schema', 'remote', 'modules', 'config', 'engine'],
  init: ['diagnostics', 'local', 'schema', 'remote', 'config', 'kubernetes'],
  report: ['diagnostics', 'local', 'config', 'engine', 'kubernetes'],
};
/** The same for the rooms of src/engine. All may import the files at its top level. */
const ENGINE_USES = {
  secrets: [],
  evaluate: ['secrets'],
  compile: ['secrets', 'evaluate'],
  validate: ['evaluate', 'compile'],
  hosts: [],
  run: ['secrets', 'evaluate', 'compile', 'validate', 'hosts'],
};
/** Each part of src/kubernetes may import those before it. */
const KUBERNETES = [
  ...['model', 'clients', 'observe', 'diagnosis', 'role'],
  ...['host', 'runtime', 'etcd', 'pki', 'control-plane', 'addons', 'network', 'bundle', 'node', 'upgrade'],
  ...['adoption', 'backup', 'features.ts', 'health', 'plan', 'index.ts'],
].map((part) => `./src/kubernetes/${part}`);
/** These put the parts together. */
const TOP = ['built-in-modules.ts', 'load.ts', 'index.ts', 'cli'];

/** Parsers and the evaluator meet only in the trees of expression.ts, so that a further parser needs no new evaluator. */
const templateZones = [
  { target: './src/template/syntax', from: './src/template/evaluate' },
  { target: ['./src/template/evaluate', './src/template/functions'], from: './src/template/syntax' },
];

const engineZones = Object.entries(ENGINE_USES).map(([room, uses]) => ({
  target: `./src/engine/${room}`,
  from: './src/engine',
  except: [room, ...uses, 'events.ts', 'digest.ts'].map((allowed) => `./${allowed}`),
  message: 'See ENGINE_USES in eslint.config.js.',
}));

const kubernetesZones = KUBERNETES.slice(0, -1).map((target, index) => ({
  target,
  from: KUBERNETES.slice(index + 1),
  message: 'See KUBERNETES in eslint.config.js.',
}));
kubernetesZones.push({
  target: KUBERNETES.filter((part) => !part.endsWith('health')),
  from: './src/engine',
  message: 'Only health/ reads the hosts outside a run, and so needs the engine.',
});

const layers = Object.entries(USES).map(([part, uses]) => {
  const forbidden = [...Object.keys(USES), ...TOP].filter((other) => other !== part && !uses.includes(other));
  const zone = {
    target: './src',
    from: forbidden.map((other) => `./src/${other}`),
    message: 'See USES in eslint.config.js.',
  };
  return {
    files: [`src/${part}/**`],
    rules: {
      'import-x/no-restricted-paths': [
        'error',
        { zones: [zone, ...engineZones, ...templateZones, ...kubernetesZones] },
      ],
    },
  };
});

export default defineConfig(
  { ignores: ['dist', 'dist-*'] },
  js.configs.recommended,
  {
    languageOptions: { globals: globals.node },
    rules: { eqeqeq: ['error', 'smart'], 'no-unused-vars': ['error', { ignoreRestSiblings: true }] },
  },
  { files: ['test/**'], languageOptions: { globals: globals.mocha } },
  {
    files: ['src/**/*.ts'],
    extends: [typescript.configs.strictTypeChecked],
    plugins: { 'import-x': importX },
    settings: { 'import-x/extensions': ['.ts'], 'import-x/parsers': { '@typescript-eslint/parser': ['.ts'] } },
    languageOptions: { parserOptions: { projectService: true } },
    rules: {
      'import-x/no-cycle': ['error', { ignoreExternal: true }],
      '@typescript-eslint/explicit-function-return-type': ['error', { allowExpressions: true }],
      '@typescript-eslint/no-confusing-void-expression': [
        'error',
        { ignoreArrowShorthand: true, ignoreVoidReturningFunctions: true },
      ],
      '@typescript-eslint/no-unsafe-type-assertion': 'error',
      'no-unused-vars': 'off',
      '@typescript-eslint/no-unused-vars': ['error', { ignoreRestSiblings: true }],
      '@typescript-eslint/restrict-template-expressions': ['error', { allowNumber: true, allowBoolean: true }],
      '@typescript-eslint/switch-exhaustiveness-check': ['error', { considerDefaultExhaustiveForUnions: true }],
    },
  },
  layers,
);
