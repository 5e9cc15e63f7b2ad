import { CLUSTER_SETTINGS } from '../model/cluster-settings.ts';
import type { Feature } from '../role/module.ts';
import { CONTROL_PLANE_CHECKS } from './checks.ts';
import { encryption } from './encryption/encryption.ts';
import { namedFilesModule } from './named-files/named-files.ts';
import { staticPod } from './static-pod.ts';
import { storedConfig } from './stored-config.ts';

export const controlPlaneFeature: Feature = {
  variables: CLUSTER_SETTINGS,
  modules: [staticPod, namedFilesModule, encryption, storedConfig],
  doctorChecks: CONTROL_PLANE_CHECKS,
};
