import type { Module } from '../../module.ts';
import { backup, backupSurvey } from './backup.ts';
import { refuseOldMasters } from './old-masters.ts';
import {
  noteRestore,
  placeBackup,
  restoreEtcd,
  restoreSurvey,
  saveLive,
  sendBackup,
  setAside,
  staleNodes,
} from './restore.ts';
import { restoreCluster, restoreSpace, tryRestore } from './restore-checks.ts';
import { assumeBackupKeys, previewKeys } from './restore-keys.ts';

export const backupModules: readonly Module[] = [
  backupSurvey,
  backup,
  assumeBackupKeys,
  previewKeys,
  restoreSurvey,
  restoreCluster,
  restoreSpace,
  sendBackup,
  tryRestore,
  saveLive,
  setAside,
  noteRestore,
  placeBackup,
  restoreEtcd,
  staleNodes,
  refuseOldMasters,
];
