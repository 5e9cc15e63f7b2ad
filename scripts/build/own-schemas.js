// Prints the module that takes the place of src/schema/precompiled.ts. A schema that is missing here still works.
import { Ajv } from 'ajv';
import standaloneCode from 'ajv/dist/standalone/index.js';
import kubernetesFile from '../../schemas/kubernetes.json' with { type: 'json' };
import { InventoryFile, Ssh } from '../../src/config/inventory-schema.ts';
import { RoleMeta } from '../../src/config/role-meta.ts';
import * as taskSchemas from '../../src/config/task-schema.ts';
import { builtInModules } from '../../src/built-in-modules.ts';
import { Index } from '../../src/kubernetes/bundle/format.ts';
import { Claim, ClaimAnswer } from '../../src/kubernetes/clients/etcd-lock.ts';
import { MemberList, StatusAnswer } from '../../src/kubernetes/clients/etcd.ts';
import { RunningConfig } from '../../src/kubernetes/clients/runtime.ts';
import { Receipt } from '../../src/modules/files/receipts.ts';
import { Versioned } from '../../src/modules/outside-data.ts';
import { AJV_OPTIONS } from '../../src/schema/validators.ts';

const schemas = [
  InventoryFile,
  Ssh,
  RoleMeta,
  ...Object.values(taskSchemas),
  ...Object.values(taskSchemas.TaskSettings.properties),
  ...builtInModules.map(({ params }) => params),
  kubernetesFile,
  ...Object.values(kubernetesFile.properties),
  ...[Claim, ClaimAnswer, Index, MemberList, Receipt, RunningConfig, StatusAnswer, Versioned],
];

const ajv = new Ajv({ ...AJV_OPTIONS, code: { source: true } });
const entries = [...new Set(schemas.map((schema) => JSON.stringify(schema)))].map((json) => {
  const code = standaloneCode(ajv, ajv.compile(JSON.parse(json))).replace('"use strict";', '');
  return `[${JSON.stringify(json)}, () => { const module = {}; ${code}; return module.exports; }]`;
});
process.stdout.write(`export const PRECOMPILED = new Map([${entries.join(',\n')}]);`);
