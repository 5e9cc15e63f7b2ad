import type { Feature } from '../role/module.ts';
import { RUNTIME_CHECKS, sandboxImage } from './checks.ts';
import { containerdRegistries } from './registries.ts';
import { containerdUpdate } from './update/update.ts';
import { RUNTIME_VARIABLES } from './variables.ts';
import { verifyRuntime } from './verify.ts';
import { writeConfig } from './write-config.ts';

export const runtimeFeature: Feature = {
  variables: RUNTIME_VARIABLES,
  modules: [writeConfig, verifyRuntime, containerdRegistries, containerdUpdate],
  preflightChecks: RUNTIME_CHECKS,
  doctorChecks: [sandboxImage],
};
