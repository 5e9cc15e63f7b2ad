import type { Feature } from '../role/module.ts';
import { offlineBundle } from './bundle.ts';
import { BUNDLE_VARIABLES } from './variables.ts';

export const bundleFeature: Feature = { variables: BUNDLE_VARIABLES, modules: [offlineBundle] };
