import type { BuiltInModule } from './config/module-table.ts';
import { command, script, shell } from './modules/control/command.ts';
import { setFact } from './modules/control/set-fact.ts';
import { assert, debug, fail } from './modules/control/talk.ts';
import * as files from './modules/files/index.ts';
import { clusterModules, kubernetesRoleModules } from './kubernetes/index.ts';
import type { Module } from './modules/module.ts';
import * as network from './modules/network/index.ts';
import * as packages from './modules/packages/index.ts';
import * as system from './modules/system/index.ts';
import { rebootPending } from './modules/system/reboot-pending.ts';

/** Those that users' roles may call, and that the reference describes. */
export const publicModules: readonly Module[] = [
  command,
  shell,
  script,
  setFact,
  assert,
  fail,
  debug,
  ...Object.values(files),
  ...Object.values(network),
  ...Object.values(packages),
  ...Object.values(system),
  ...clusterModules,
];

export const builtInModules: readonly BuiltInModule[] = [
  ...publicModules,
  ...kubernetesRoleModules.map((module) => ({ ...module, owner: 'kubernetes' })),
  { ...rebootPending, owner: 'os_patch' },
];
