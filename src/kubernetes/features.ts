import { addonsFeature } from './addons/index.ts';
import { adoptionFeature } from './adoption/index.ts';
import { backupFeature } from './backup/index.ts';
import { bundleFeature } from './bundle/index.ts';
import { controlPlaneFeature } from './control-plane/index.ts';
import { etcdFeature } from './etcd/index.ts';
import { hostFeature } from './host/index.ts';
import { networkFeature } from './network/index.ts';
import { nodeFeature } from './node/index.ts';
import { pkiFeature } from './pki/index.ts';
import type { Feature } from './role/module.ts';
import { runtimeFeature } from './runtime/index.ts';
import { upgradeFeature } from './upgrade/index.ts';

/** A feature may import those before it. */
export const FEATURES: readonly Feature[] = [
  hostFeature,
  runtimeFeature,
  etcdFeature,
  pkiFeature,
  controlPlaneFeature,
  addonsFeature,
  networkFeature,
  bundleFeature,
  nodeFeature,
  upgradeFeature,
  adoptionFeature,
  backupFeature,
];
