import type { Feature } from '../role/module.ts';
import { DNS_CHECKS, podNotReady } from './checks.ts';
import { kubeProxy } from './kube-proxy.ts';
import { rollouts } from './rollouts.ts';

export const addonsFeature: Feature = {
  modules: [kubeProxy, rollouts],
  preflightChecks: DNS_CHECKS,
  doctorChecks: [podNotReady],
};
