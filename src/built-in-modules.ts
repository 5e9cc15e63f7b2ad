import type { BuiltInModule } from './config/module-table.ts';
import { command, script, shell } from './modules/control/command.ts';
import { setFact } from './modules/control/set-fact.ts';
import { assert, debug, fail } from './modules/control/talk.ts';
import { fileModules } from './modules/files/index.ts';
import { clusterModules, kubernetesRoleModules } from './kubernetes/index.ts';
import type { Module } from './modules/module.ts';
import { networkModules } from './modules/network/index.ts';
import { packageModules } from './modules/packages/index.ts';
import { systemModules } from './modules/system/index.ts';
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
  ...fileModules,
  ...networkModules,
  ...packageModules,
  ...systemModules,
  ...clusterModules,
];

export const builtInModules: readonly BuiltInModule[] = [
  ...publicModules,
  ...kubernetesRoleModules.map((module) => ({ ...module, owner: 'kubernetes' })),
  { ...rebootPending, owner: 'os_patch' },
];
