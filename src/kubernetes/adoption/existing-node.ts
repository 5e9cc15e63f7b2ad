import { split } from 'shlex';
import { parse as parseToml } from 'smol-toml';
import { parse } from 'yaml';
import { fileStatus } from '../../modules/files/readers.ts';
import { TaskFailure, type HostReader } from '../../modules/module.ts';
import { isMap } from '../../schema/types.ts';
import { parseFlags, type Flag } from '../model/flags.ts';
import type { ExistingNode } from '../model/node-state.ts';
import { CONTAINERD_CONFIG, KUBELET_ARGS, KUBELET_CONFIG, RPM_KUBELET_ARGS } from '../model/paths.ts';
import { readKeptFiles } from '../observe/files.ts';
import { readExistingControlPlane } from './existing-control-plane.ts';

const ARGS_LINE = /^KUBELET_EXTRA_ARGS=(.*)/m;

export async function readExistingNode(host: HostReader, node: string, serves: boolean): Promise<ExistingNode> {
  const [packaged, files] = await Promise.all([host.read(fileStatus, '/usr/bin/kubeadm'), readKeptFiles(host)]);
  const obstacles = packaged ? [] : ['did not get kubeadm from a package'];
  const read = <Value>(path: string, reader: (text: string) => Value): Value | undefined => {
    try {
      return reader(files[path] ?? '');
    } catch {
      obstacles.push(`has a ${path} that kprov cannot read, or could not keep whole`);
      return undefined;
    }
  };
  return {
    files,
    kubeletArgs: read(RPM_KUBELET_ARGS in files ? RPM_KUBELET_ARGS : KUBELET_ARGS, kubeletArgsIn) ?? [],
    kubelet: read(KUBELET_CONFIG, (text) => [parse(text, { version: '1.1' })].find(isMap)) ?? {},
    containerd: read(CONTAINERD_CONFIG, containerdConfigIn) ?? {},
    controlPlane: serves && packaged ? await readExistingControlPlane(host, node, obstacles) : null,
    obstacles,
  };
}

function kubeletArgsIn(text: string): Flag[] {
  if (/^\s*[^#\s]/m.test(text.replace(ARGS_LINE, ''))) throw new TaskFailure('it sets something else too');
  const value = ARGS_LINE.exec(text)?.[1]?.trim() ?? '';
  return parseFlags(/^["']/.test(value) ? split(value).join(' ') : value, 'KUBELET_EXTRA_ARGS').filter(
    ({ name }) => !['node-ip', 'hostname-override'].includes(name),
  );
}

function containerdConfigIn(text: string): ExistingNode['containerd'] {
  const config = structuredClone(parseToml(text));
  if (Object.keys(config).length > 0 && ![2, 3, 4].includes(Number(config['version'])))
    throw new TaskFailure('it has another version');
  return config;
}
