import type { Feature } from '../role/module.ts';
import { clusterLock } from './lock.ts';
import { MEMBER_CHECKS } from './member-checks.ts';
import { ETCD_PREFLIGHT_CHECKS } from './preflight-checks.ts';
import { removeEtcdMember } from './remove-member.ts';

export const etcdFeature: Feature = {
  modules: [clusterLock, removeEtcdMember],
  preflightChecks: ETCD_PREFLIGHT_CHECKS,
  doctorChecks: MEMBER_CHECKS,
};
