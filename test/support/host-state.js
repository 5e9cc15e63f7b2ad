import { NO_SETTINGS } from '../../src/kubernetes/model/inventory-host.ts';
export const DEBIAN = { id: 'debian', family: 'debian', name: 'Debian 13', version: '13' };

export const on = (device, address) => ({ interface: device, address, prefix: 24 });

export const settingsWith = (settings) => ({ ...NO_SETTINGS, ...settings });

/** What the observer reads on a bare Debian host. */
export function hostState(address, { facts } = {}) {
  return {
    facts: { os: DEBIAN, architecture: 'amd64', addresses: [on('eth0', address)], ssh_address: address, ...facts },
    is32Bit: false,
    cgroupV2: true,
    memoryCgroup: true,
    bootOptionsFile: null,
    selinuxEnforces: false,
    firewalls: [],
    containerd: null,
    containerdRuns: true,
    containerdUpdate: null,
    hasContainerdRepository: false,
    hasProxy: false,
    hasRegistries: false,
  };
}
