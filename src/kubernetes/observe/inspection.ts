import { NOW } from '../../modules/clock.ts';
import type { HostReader } from '../../modules/module.ts';
import { sh } from '../../remote/script.ts';
import { nearestFolder, queryUncached, taggedLines } from '../clients/shell.ts';
import type { Disk, Inspection } from '../model/inspection.ts';
import { ETCD_FOLDER, manifestPath } from '../model/paths.ts';
import { inspectFiles } from './inspect-files.ts';
import { inspectNetwork } from './inspect-network.ts';

export interface InspectionOptions {
  /** The kubelet's own config then says which resolvers pods get. */
  joined: boolean;
  endpoint?: string | undefined;
  /** The `resolvConf` that the kubelet is to have. */
  resolvConf?: string | undefined;
}

// A container sees the product UUID of the machine under it, which says nothing about the container.
const SYSTEM = sh`
tell() { { read -r value <"$2"; } 2>/dev/null && echo "$1 $value"; }
tell machine /etc/machine-id
systemd-detect-virt -qc || tell product /sys/class/dmi/id/product_uuid
for folder in /var/lib/containerd /var/lib/kubelet ${ETCD_FOLDER}; do
  ${nearestFolder(sh`$folder`)}
  df -k --output=size,avail,itotal,iavail,target "$near" | sed -n "2s|^|disk $folder |p"
done
for module in overlay br_netfilter; do
  grep -qs "^$module " /proc/modules || ! command -v modprobe >/dev/null || modprobe -qn $module || echo "missing $module"
done
path=$(command -v kubeadm) && echo "program $path $(timeout 3 kubeadm version -o short)"
path=$(command -v kubelet) && echo "program $path $(timeout 3 kubelet --version)"
for socket in /run/crio/crio.sock /run/cri-dockerd.sock; do [ ! -S $socket ] || echo "runtime $socket"; done
ls -A ${ETCD_FOLDER} 2>/dev/null | sed 's/^/etcd /'
sed -nE 's/^ *image: .*:v?([0-9]+[.][0-9]+[.][0-9]+).*/etcd-version \1/p' ${manifestPath('etcd')}
dmesg --notime --level=crit | sed -n '/[Uu]nder-*voltage detected/s/^/undervoltage /p' | tail -n 1
sed -n 's/^\([0-9a-f]*\)-.* \[stack\]$/stack \1/p' /proc/1/maps
sed -n '2,$s/^/swap /p' /proc/swaps`;

async function readClock(host: HostReader): Promise<Inspection['clock']> {
  const asked = Date.now() / 1000;
  const theirs = parseFloat(await queryUncached(host, NOW));
  return { least: theirs - Date.now() / 1000, most: theirs - asked };
}

function parseDisk([folder = '', size, free, inodes, freeInodes, ...mount]: string[]): Disk {
  const counts = { size: Number(size), free: Number(free), inodes: Number(inodes), freeInodes: Number(freeInodes) };
  return { folder, mount: mount.join(' '), ...counts };
}

/** Only reads. */
export async function inspectHost(host: HostReader, questions: InspectionOptions): Promise<Inspection> {
  const [clock, system, network, files] = await Promise.all([
    readClock(host),
    host.query(SYSTEM),
    inspectNetwork(host, questions),
    inspectFiles(host, questions),
  ]);
  const firstWords = (tag: string): string[] => taggedLines(system, tag).map(([word = '']) => word);

  return {
    ...network,
    ...files,
    clock,
    ids: { machine: firstWords('machine')[0], product: firstWords('product')[0] },
    disks: taggedLines(system, 'disk').map(parseDisk),
    addressBits: firstWords('stack').map((address) => BigInt(`0x${address}`).toString(2).length)[0],
    missingModules: firstWords('missing'),
    programs: taggedLines(system, 'program').flatMap(([path = '', ...words]) => {
      const version = /v(\d+\.\d+\.\d+)/.exec(words.join(' '))?.[1];
      return version === undefined ? [] : { path, version };
    }),
    otherRuntimes: firstWords('runtime'),
    etcdEntries: firstWords('etcd'),
    etcdVersion: firstWords('etcd-version')[0],
    undervoltage: taggedLines(system, 'undervoltage')[0]?.join(' '),
    swaps: firstWords('swap'),
  };
}

const WRITES = 4;

/** Only `apply` writes, and then to a file that has no name, so that nothing can be left. */
const TIME_WRITES = sh`[ -n "$KPROV_LOCKED" ] || exit
  ${nearestFolder(ETCD_FOLDER)}
  file=$(mktemp -p "$near") && exec 3>"$file" && rm "$file" || exit
  for _ in 1 2 3; do
    seconds=$(timeout 1.5 dd if=/dev/zero of=/dev/fd/3 bs=2300 count=${WRITES} oflag=dsync 2>&1 | sed -n 's/.* copied, \([^ ]*\) s.*/\1/p')
    echo "\${seconds:-1.5}"
    case $seconds in 0.0*) exit ;; esac
  done`;

/** Milliseconds for a write like one of etcd's. The best of a few tries counts, since a disk may be busy for a moment. */
export async function timeEtcdWrite(host: HostReader): Promise<number | undefined> {
  const tries = (await host.query(TIME_WRITES, { slow: true })).stdout.toString().match(/\S+/g);
  return tries ? (Math.min(...tries.map(Number)) * 1000) / WRITES : undefined;
}
