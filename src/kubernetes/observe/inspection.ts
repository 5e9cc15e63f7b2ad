import { isIP } from 'node:net';
import { NOW } from '../../modules/clock.ts';
import type { HostReader } from '../../modules/module.ts';
import { lines, sh } from '../../remote/script.ts';
import { nearestFolder, queryUncached, taggedLines } from '../clients/shell.ts';
import type { Disk, Inspection, Route } from '../model/inspection.ts';
import { ETCD_FOLDER, manifestPath } from '../model/paths.ts';
import { hostOf } from '../model/ranges.ts';
import { inspectFiles, type InspectionOptions } from './inspect-files.ts';
import inspect from './inspect.sh';

async function readClock(host: HostReader): Promise<Inspection['clock']> {
  const asked = Date.now() / 1000;
  const theirs = parseFloat(await queryUncached(host, NOW));
  return { least: theirs - Date.now() / 1000, most: theirs - asked };
}

function parseDisk([folder = '', size, free, inodes, freeInodes, ...mount]: string[]): Disk {
  const counts = { size: Number(size), free: Number(free), inodes: Number(inodes), freeInodes: Number(freeInodes) };
  return { folder, mount: mount.join(' '), ...counts };
}

const NOT_FOUND = 2;

async function resolve(host: HostReader, name: string): Promise<[string, string[] | null]> {
  const { status, stdout } = await host.query(sh`timeout 4 getent ahosts ${name}`, { slow: true });
  const addresses = [...new Set(stdout.toString().match(/^\S+/gm))];
  return [name, status === 0 || status === NOT_FOUND ? addresses : null];
}

function parseRoute([destination = '', ...words]: string[]): Route[] {
  if (!/^\d/.test(destination)) return [];
  const cidr = destination.includes('/') ? destination : `${destination}/32`;
  const isDirect = words.includes('dev') && !words.includes('via');
  return [{ cidr, link: words.includes('dev') ? (words[words.indexOf('dev') + 1] ?? '') : '', indirect: !isDirect }];
}

function parseListener([, , , local = '', ...rest]: string[]): Inspection['listeners'][number] {
  const program = /"(.*?)"/.exec(rest.join(' '))?.[1] ?? 'the kernel';
  return { address: hostOf(local), port: Number(local.split(':').at(-1)), program };
}

const DISKS = sh`for folder in /var/lib/containerd /var/lib/kubelet ${ETCD_FOLDER}; do
  ${nearestFolder(sh`$folder`)}
  df -k --output=size,avail,itotal,iavail,target "$near" | sed -n "2s|^|disk $folder |p"
done`;

/** Only reads. */
export async function inspectHost(host: HostReader, options: InspectionOptions): Promise<Inspection> {
  const names = ['localhost', ...(options.endpoint === undefined ? [] : [hostOf(options.endpoint)])];
  const [clock, output, resolved, files] = await Promise.all([
    readClock(host),
    host.query(lines([DISKS, inspect(ETCD_FOLDER, manifestPath('etcd'))])),
    Promise.all(names.filter((name) => !isIP(name)).map((name) => resolve(host, name))),
    inspectFiles(host, options),
  ]);
  const tagged = (tag: string): string[][] => taggedLines(output, tag);
  const firstWords = (tag: string): string[] => tagged(tag).map(([word = '']) => word);
  const has = (what: string): boolean => firstWords('has').includes(what);
  const exempt = tagged('proxy')[0]?.join().split(',').filter(Boolean);
  return {
    ...files,
    clock,
    ids: { machine: firstWords('machine')[0], product: firstWords('product')[0] },
    disks: tagged('disk').map(parseDisk),
    addressBits: firstWords('stack').map((address) => BigInt(`0x${address}`).toString(2).length)[0],
    missingModules: firstWords('missing'),
    programs: tagged('program').flatMap(([path = '', ...words]) => {
      const version = /v(\d+\.\d+\.\d+)/.exec(words.join(' '))?.[1];
      return version === undefined ? [] : { path, version };
    }),
    otherRuntimes: firstWords('runtime'),
    etcdEntries: firstWords('etcd'),
    etcdVersion: firstWords('etcd-version')[0],
    undervoltage: tagged('undervoltage')[0]?.join(' '),
    swaps: firstWords('swap'),
    routes: has('ip') ? tagged('route').flatMap(parseRoute) : null,
    hasDefaultRoute: tagged('default').length > 0,
    macs: Object.fromEntries(tagged('mac').map(([link = '', mac = '']) => [link, mac])),
    listeners: tagged('listener').map(parseListener),
    resolved: Object.fromEntries(resolved),
    proxy: exempt ? { exempt, reachesContainerd: has('proxied-containerd') } : null,
    forwards: tagged('forwards')[0]?.[0],
    filtersBridges: tagged('filters')[0]?.[0],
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
