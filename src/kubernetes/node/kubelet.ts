import { readTextFile, writeTextFile } from '../../modules/files/write.ts';
import { TaskFailure } from '../../modules/module.ts';
import { sh } from '../../remote/script.ts';
import { kubeletConfigOf } from '../clients/kubeadm.ts';
import type { Flag } from '../model/flags.ts';
import { KUBELET_ARGS, KUBELET_CONFIG, RPM_KUBELET_ARGS } from '../model/paths.ts';
import { clusterNode, extraKubeletFlags } from '../role/cluster-settings.ts';
import { roleModule, step } from '../role/module.ts';
import { nodePlan } from '../role/variables.ts';

const RUNNING_PROGRAM = sh`readlink "/proc/$(systemctl show --value -p MainPID kubelet)/exe"`;

/** systemd unquotes twice: when it reads the file, and when it splits `$KUBELET_EXTRA_ARGS` into words. */
function kubeletEnvironment(flags: readonly Flag[]): string {
  const words = flags.map(
    ({ name, value }) => `--${name}=${/[\s'"\\]/.test(value) ? `"${value.replace(/["\\]/g, '\\$&')}"` : value}`,
  );
  return `# Written by kprov from kubernetes_kubelet_extra_args.\nKUBELET_EXTRA_ARGS="${words.join(' ').replace(/["\\$`]/g, '\\$&')}"\n`;
}

export const kubeletArgs = roleModule(
  {
    name: 'kubelet_args',
    summary: "Writes the kubelet's flags. It counts as changed whenever the kubelet needs a restart.",
    keepsSecrets: true,
  },
  step({
    variables: { plan: nodePlan, extra: extraKubeletFlags },
    probe(_, host) {
      const path = host.facts.os.family === 'redhat' ? RPM_KUBELET_ARGS : KUBELET_ARGS;
      return Promise.all([readTextFile(host, path), host.query(RUNNING_PROGRAM)]);
    },
    diff({ name, plan, extra }, [file, program]) {
      const own = [
        { name: 'hostname-override', value: name },
        { name: 'node-ip', value: plan.ips.join() },
      ];
      const kept = (plan.inherited?.kubelet_args ?? []).filter(
        (flag) => !extra.some((other) => other.name === flag.name),
      );
      const changes = writeTextFile(file, kubeletEnvironment([...own, ...kept, ...extra]), { mode: '0644' });
      if (!program.stdout.includes('(deleted)')) return { changes };
      const message = 'the running kubelet is older than its package';
      return { changes, result: { changed: true }, certain: true, message };
    },
  }),
);

export const kubeletConfig = roleModule(
  {
    name: 'kubelet_config',
    summary: "Makes a joined node's KubeletConfiguration what kubeadm would write.",
    keepsSecrets: true,
  },
  step({
    variables: { node: clusterNode },
    probe: ({ node }, host) => Promise.all([readTextFile(host, KUBELET_CONFIG), kubeletConfigOf(node, host)]),
    diff({ node: { name, plan } }, [file, text]) {
      if (plan.action !== 'keep' && file.text === undefined)
        throw new TaskFailure(`${name} has not joined the cluster`);
      return { changes: writeTextFile(file, text) };
    },
  }),
);
