import { VERSION_VARIABLE } from '../model/versions.ts';
import type { Feature } from '../role/module.ts';
import { budgetBlocksDrain, RELEASE_CHECKS } from './checks.ts';
import { kubeadmUpgrade } from './kubeadm-upgrade.ts';

export const upgradeFeature: Feature = {
  variables: VERSION_VARIABLE,
  modules: [kubeadmUpgrade],
  preflightChecks: RELEASE_CHECKS,
  doctorChecks: [budgetBlocksDrain],
};
