import { NOW } from '../../modules/clock.ts';
import type { HostReader } from '../../modules/module.ts';
import { sh } from '../../remote/script.ts';
import type { Service, Services } from '../model/evidence.ts';
import { KUBEADM_FLAGS } from '../model/paths.ts';

function serviceOf(properties: string): Service {
  const value = (name: string): string => new RegExp(`^${name}=(.*)`, 'm').exec(properties)?.[1] ?? '';
  const time = (name: string): number => Date.parse(value(name).replace(/^\w+ (\S+) (\S+).*/, '$1T$2Z'));
  return {
    runs: value('SubState') === 'running',
    isQueued: /^[1-9]/.test(value('Job')),
    result: value('Result'),
    startedAt: time('ExecMainStartTimestamp'),
    exitedAt: time('ExecMainExitTimestamp'),
  };
}

export async function servicesOn(host: HostReader): Promise<Services> {
  const { stdout } = await host.query(sh`printf now=; ${NOW}; stat -c configured=%.3Y ${KUBEADM_FLAGS}
    show() { TZ=UTC systemctl show "$@" -p Job,SubState,Result,ExecMainStartTimestamp,ExecMainExitTimestamp kubelet containerd; }
    show --timestamp=us+utc || show`);
  const text = stdout.toString();
  const [kubelet = '', containerd = ''] = text.split('\n\n');
  return {
    now: Number(/^now=(.*)/m.exec(text)?.[1]) * 1000,
    kubelet: serviceOf(kubelet),
    containerd: serviceOf(containerd),
    configuredAt: Number(/^configured=(.*)/m.exec(text)?.[1]) * 1000,
  };
}
