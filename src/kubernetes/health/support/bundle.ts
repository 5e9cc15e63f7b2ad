import { Readable } from 'node:stream';
import { createGzip } from 'node:zlib';
import PQueue from 'p-queue';
import { Header } from 'tar/header';
import { Pax } from 'tar/pax';
import { writeNewFile } from '../../../local/new-file.ts';
import { messageOf } from '../../../message-of.ts';
import { servesApi } from '../../model/cluster-state.ts';
import { HOSTS_AT_ONCE, within, type Examination } from '../doctor.ts';
import { asJson, hostFiles, storedFiles, viewFiles, type Files } from './files.ts';
import type { Scrubber } from './scrubber.ts';

const SUPPORT_FORMAT = 1;
const FOLDER = 'kprov-support';
const GATHER_SECONDS = 60;
const BLOCK = 512;

interface Contents {
  kprovVersion: string;
  /** The hosts whose files are wanted. */
  hosts: ReadonlySet<string>;
  /** What doctor made of it all. */
  reports: Files;
}

/** Returns what could not be gathered. The bundle's index lists that too. */
export async function writeSupportBundle(
  path: string,
  { cluster: { objects, hosts: all }, readers }: Examination,
  { kprovVersion, hosts, reports }: Contents,
  scrubber: Scrubber,
): Promise<string[]> {
  const missing: string[] = [];
  const queue = new PQueue({ concurrency: HOSTS_AT_ONCE });
  const gather = (folder: string, read: (() => Promise<Files>) | undefined, what = folder): Promise<Files> =>
    queue.add(async () => {
      try {
        if (!read) throw new Error('there was no answer');
        return (await within(GATHER_SECONDS, read())).map(([name, text]) => [`${folder}/${name}`, text]);
      } catch (error) {
        missing.push(scrubber.text(`${what}: ${messageOf(error)}`));
        return [];
      }
    });
  const master = objects && servesApi({ hosts: all }) ? readers.get(objects.source) : undefined;
  const gathered = await Promise.all([
    gather('cluster', objects && (() => Promise.resolve(viewFiles(objects, scrubber))), "the API's Nodes and pods"),
    gather('cluster', objects && master && (() => storedFiles(master, objects, scrubber)), "the API's events"),
    ...all
      .filter(({ name }) => hosts.has(name))
      .map(({ name, state: found }) => {
        const host = readers.get(name);
        const [certificates, etcd] = [found?.certificates, found?.components?.controlPlane?.etcd];
        const state: Files = [['state.json', scrubber.text(asJson({ facts: host?.facts, certificates, etcd }))]];
        const read = host && (async () => [...state, ...(await hostFiles(host, objects, scrubber))]);
        return gather(`hosts/${name}`, read);
      }),
  ]);
  const index = { format: SUPPORT_FORMAT, kprov: kprovVersion, created: new Date().toISOString(), missing };
  const files: Files = [
    ['index.json', asJson(index)],
    ...[...reports, ...gathered.flat()].map(([name, text]): Files[number] => [name, scrubber.again(text)]),
  ];
  await writeNewFile(path, Readable.from(tarOf(files)).pipe(createGzip()));
  return missing;
}

function* tarOf(files: Files): Generator<Buffer> {
  for (const [name, text] of files) {
    const [path, content] = [`${FOLDER}/${name}`, Buffer.from(text)];
    const header = new Header({ path, type: 'File', mode: 0o600, size: content.length, mtime: new Date() });
    const block = Buffer.alloc(BLOCK);
    const isTooLong = header.encode(block);
    if (isTooLong) yield new Pax({ path }).encode();
    yield Buffer.concat([block, content], BLOCK + Math.ceil(content.length / BLOCK) * BLOCK);
  }
  yield Buffer.alloc(2 * BLOCK);
}
