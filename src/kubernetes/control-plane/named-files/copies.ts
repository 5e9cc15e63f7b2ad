import { dirname } from 'node:path/posix';
import { replaceFile } from '../../../modules/files/atomic.ts';
import { fileContent, fileStatus, type FileStatus } from '../../../modules/files/readers.ts';
import { byLine, type HostReader, type Reader } from '../../../modules/module.ts';
import { lines, sh, type Script } from '../../../remote/script.ts';
import { runtimeOn } from '../../clients/runtime.ts';
import type { Program } from '../../model/flags.ts';
import { servicesOn } from '../../observe/services.ts';

/** Holds `PROGRAM/PATH` for each copy, `PROGRAM/process` for the process that loaded them, and `rejected/PATH`. */
export const COPIES = '/etc/kubernetes/.named-files-v1';

export function copyPath(program: Program | 'rejected', path: string): string {
  return `${COPIES}/${program}${path}`;
}

/** Each content is undefined where there is no regular file. */
export interface NamedFile {
  path: string;
  status: FileStatus | undefined;
  /** In a plan, `content` is as the earlier tasks would leave it, and `onDisk` is not. */
  content: Buffer | undefined;
  onDisk: Buffer | undefined;
  copy: Buffer | undefined;
  /** What the process read when it started. */
  loaded: Buffer | undefined | 'unknown';
}

interface Process {
  id: string;
  /** In milliseconds, by the host's clock. */
  startedAt: number;
  runs: boolean;
  /** It is too new to tell whether it accepts its settings. */
  isStarting?: boolean;
}

export interface NamedFiles {
  program: Program;
  /** The latest, whether or not it still runs. */
  process: Process | undefined;
  /** The copies are of what that very process has loaded. */
  copiesAreCurrent: boolean;
  files: NamedFile[];
}

interface DatedFile {
  content: Buffer;
  /** When it was last written or created, and when anything about it last changed. In milliseconds. */
  written: number;
  changed: number;
}

const TIMES = '%.3Z %.3Y %W';

/** The times of a link count, and so do those of what it leads to. */
const datedFile: Reader<string, DatedFile | undefined> = {
  script: (paths) => sh`for path in ${paths}; do
    if [ -f "$path" ]; then
      stat --printf ${`${TIMES} `} -- "$path" && stat -L --printf ${`${TIMES},`} -- "$path" && base64 -w 0 <"$path" || exit
    fi; echo
  done`,
  paths: (path) => [path],
  parse: byLine((line) => {
    const [stamps = '', content] = line.split(',');
    if (content === undefined) return undefined;
    const times = stamps.split(' ').map((seconds) => Number(seconds) * 1000 || 0);
    const written = Math.max(...times.filter((_, index) => index % 3 > 0));
    return { content: Buffer.from(content, 'base64'), written, changed: Math.max(...times) };
  }),
};

/** A kubelet that rejects its settings exits sooner. */
const KUBELET_START_MS = 3000;

async function latestProcess(host: HostReader, program: Program): Promise<Process | undefined> {
  if (program === 'kubelet') {
    const { kubelet, now } = await servicesOn(host);
    const { startedAt } = kubelet;
    if (Number.isNaN(startedAt)) return undefined;
    const runs = kubelet.runs && now - startedAt > KUBELET_START_MS;
    return { id: String(startedAt), startedAt, runs, isStarting: kubelet.runs && !runs };
  }
  const containers = await runtimeOn(host).containers();
  const ownPod = `${program}-${host.name}`;
  const own = ('problem' in containers ? [] : containers)
    .filter(({ namespace, pod, name }) => namespace === 'kube-system' && pod === ownPod && name === program)
    .sort((a, b) => b.createdAt - a.createdAt);
  const latest = own.find(({ state }) => state === 'running') ?? own[0];
  return latest && { id: latest.id, startedAt: latest.createdAt, runs: latest.state === 'running' };
}

export function isSame(one: NamedFile['loaded'], other: Buffer | undefined): boolean {
  return one instanceof Buffer && other ? one.equals(other) : one === other;
}

function loadedByTimes(file: DatedFile | undefined, copy: Buffer | undefined, startedAt: number): NamedFile['loaded'] {
  if (!file) return copy && 'unknown';
  // A change of mode or owner is no reason to restart, but a copy tells that from a write which kept the old time.
  const isOlder = file.changed < startedAt || (file.written < startedAt && (copy?.equals(file.content) ?? true));
  return isOlder ? file.content : 'unknown';
}

/** Without paths it asks the host nothing. */
export async function readNamedFiles(
  host: HostReader,
  program: Program,
  paths: readonly string[],
): Promise<NamedFiles> {
  if (paths.length === 0) return { program, process: undefined, copiesAreCurrent: false, files: [] };
  const readEach = <Value>(reader: Reader<string, Value>, prefix = ''): Promise<Value[]> =>
    Promise.all(paths.map((path) => host.read(reader, prefix + path)));
  const [process, copiedFor, statuses, contents, dated, copies] = await Promise.all([
    latestProcess(host, program),
    host.read(fileContent, copyPath(program, '/process')),
    readEach(fileStatus),
    readEach(fileContent),
    readEach(datedFile),
    readEach(fileContent, copyPath(program, '')),
  ]);
  const copiesAreCurrent = process !== undefined && copiedFor?.toString() === process.id;
  const files = paths.map((path, i) => {
    const loaded = copiesAreCurrent ? copies[i] : loadedByTimes(dated[i], copies[i], process?.startedAt ?? 0);
    return { path, status: statuses[i], content: contents[i], onDisk: dated[i]?.content, copy: copies[i], loaded };
  });
  return { program, process, copiesAreCurrent, files };
}

/** Those for which the process must restart. */
export function changedFiles({ process, files }: NamedFiles): NamedFile[] {
  return process ? files.filter(({ loaded, content }) => !isSame(loaded, content)) : [];
}

/** Undefined if the copies are current, or if the files are not what a running process has loaded. */
export function copyScript({ program, process, copiesAreCurrent, files }: NamedFiles): Script | undefined {
  const present = files.filter(({ onDisk }) => onDisk).map(({ path }) => path);
  const areLoaded = process?.runs && files.every(({ loaded, onDisk }) => isSame(loaded, onDisk));
  if (copiesAreCurrent || !areLoaded || present.length === 0) return undefined;
  const folder = copyPath(program, '');
  return lines([
    sh`umask 077; rm -rf ${folder}`,
    ...present.map((path) => saveScript(path, copyPath(program, path))),
    sh`sync -f ${folder}; printf %s ${process.id} >${folder}/process; sync -d ${folder}/process ${folder}`,
  ]);
}

function saveScript(path: string, copy: string): Script {
  return sh`(umask 077; mkdir -p ${dirname(copy)}; cat ${path} >${copy})`;
}

/** Gives the file the content of its copy. What it holds now is saved too, since it may be the only place of a new key. */
export function putBackScript(program: Program, { path, status }: NamedFile): Script {
  const rejected = copyPath('rejected', path);
  const options = status ? {} : { mode: '0600', parents: true };
  return sh`(set -e
    if [ -f ${path} ]; then ${saveScript(path, rejected)}; sync -f ${rejected}; fi
    ${replaceFile(path, status, sh`cat ${copyPath(program, path)} >"$temp"`, options)}
  )`;
}
