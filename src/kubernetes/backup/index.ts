import type { Feature } from '../role/module.ts';
import { backup } from './backup.ts';
import { restore } from './restore.ts';

export const backupFeature: Feature = { modules: [backup, restore] };
