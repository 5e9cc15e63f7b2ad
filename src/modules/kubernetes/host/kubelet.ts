import { clusterOf, planOf } from '../../../kubernetes/cluster.ts';
import { kubeletEnvironment } from '../../../kubernetes/flags.ts';
import { extraKubeletFlags } from '../../../kubernetes/kubelet-flags.ts';
import { kubeletConfigOf } from '../../../kubernetes/generator.ts';
import { KUBELET_ARGS, KUBELET_CONFIG, RPM_KUBELET_ARGS } from '../../../kubernetes/record.ts';
import { sh } from '../../../remote/script.ts';
import { fields } from '../../../schema/types.ts';
import { readTextFile, writeTextFile } from '../../files/write.ts';
import { defineModule, TaskFailure } from '../../module.ts';
import { clusterNodeOf, VERSION_PARAM } from '../cluster-node.ts';

const RUNNING_PROGRAM = sh`readlink "/proc/$(systemctl show --value -p MainPID kubelet)/exe"`;

export const kubeletArgs = defineModule({
  name: 'kubelet_args',
  summary: "Writes the kubelet's flags. It counts as changed whenever the kubelet needs a restart.",
  params: fields({}),
  keepsSecrets: true,
  prepare(_, controller) {
    const { hostName } = controller;
    const { ip, inherited } = planOf(clusterOf(controller), hostName);
    const own = [
      { name: 'hostname-override', value: hostName },
      { name: 'node-ip', value: ip },
    ];
    const extra = extraKubeletFlags(controller);
    const kept = (inherited?.kubelet_args ?? []).filter(({ name }) => !extra.some((flag) => flag.name === name));
    return kubeletEnvironment([...own, ...kept, ...extra]);
  },
  probe(_, host) {
    const path = host.facts.os.family === 'redhat' ? RPM_KUBELET_ARGS : KUBELET_ARGS;
    return Promise.all([readTextFile(host, path), host.query(RUNNING_PROGRAM)]);
  },
  diff(text, [file, program]) {
    const changes = writeTextFile(file, text, { mode: '0644' });
    if (!program.stdout.includes('(deleted)')) return { changes };
    return {
      changes,
      result: { changed: true },
      certain: true,
      message: 'the running kubelet is older than its package',
    };
  },
});

export const kubeletConfig = defineModule({
  name: 'kubelet_config',
  summary: "Makes a joined node's KubeletConfiguration what kubeadm would write.",
  params: fields({ version: VERSION_PARAM }),
  keepsSecrets: true,
  prepare: clusterNodeOf,
  probe: (node, host) => Promise.all([readTextFile(host, KUBELET_CONFIG), kubeletConfigOf(node, host)]),
  diff({ name, plan }, [file, text]) {
    if (plan.action !== 'keep' && file.text === undefined) throw new TaskFailure(`${name} has not joined the cluster`);
    return { changes: writeTextFile(file, text) };
  },
});
