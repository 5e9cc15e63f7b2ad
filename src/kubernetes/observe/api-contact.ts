import type { HostReader } from '../../modules/module.ts';
import { sh, type Script } from '../../remote/script.ts';
import type { Contact } from '../model/evidence.ts';
import { CA_CERTIFICATE } from '../model/paths.ts';

/** Asks an API server whether it is ready. Undefined where `url` comes out empty. */
export async function contact(host: HostReader, url: Script, wrapper?: Script): Promise<Contact | undefined> {
  const { status, stdout, stderr } = await host.query(
    sh`url=${url}; [ -n "$url" ] || exit 0; echo "$url"
    if [ -r ${CA_CERTIFICATE} ]; then set -- --cacert ${CA_CERTIFICATE}; else set -- --insecure; fi
    exec ${wrapper} curl -q -sSv "$@" --noproxy '*' --max-time 2 -o /dev/null -w '%{http_code}\n%{time_connect}' "$url/readyz"`,
    { slow: true },
  );
  const [address, code, connectedAfter] = stdout.toString().split('\n');
  if (!address || status === 127) return undefined;
  const said = stderr.toString();
  const error = /^\* +(connect to .* failed: .*)/m.exec(said)?.[1] ?? /^curl: \(\d+\) (.*)/m.exec(said)?.[1] ?? '';
  return {
    url: address,
    status: Number(code),
    connected: Number(connectedAfter) > 0,
    code: status,
    error: error.replace(/ from \S+ port \d+/, ''),
  };
}

/** The same from inside a running container's network, to the Service that its environment names. */
export function contactFrom(host: HostReader, container: string): Promise<Contact | undefined> {
  const pid = sh`$(cat /run/containerd/io.containerd.runtime.v2.task/k8s.io/${container}/init.pid)`;
  const url = sh`$(tr '\0' '\n' <"/proc/${pid}/environ" | sed -n 's#^KUBERNETES_PORT=tcp:#https:#p')`;
  return contact(host, url, sh`nsenter --net --target "${pid}"`);
}
