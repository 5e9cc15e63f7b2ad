import type { Module } from '../../module.ts';
import { cilium } from './cilium.ts';
import { awaitFloatingIp, floatingIp } from './floating-ip.ts';
import { floatingIpCheck } from './floating-ip-check.ts';
import { bridge, calico, flannel } from './pod-network.ts';

export const networkModules: readonly Module[] = [
  bridge,
  flannel,
  calico,
  cilium,
  floatingIpCheck,
  floatingIp,
  awaitFloatingIp,
];
