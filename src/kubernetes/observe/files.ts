import { fileContent } from '../../modules/files/readers.ts';
import type { HostReader } from '../../modules/module.ts';
import { sh, type Script } from '../../remote/script.ts';
import { parseCertificate, type Certificate } from '../model/certificates.ts';
import type { Component } from '../model/flags.ts';
import { KEPT_FILES, manifestPath, RECORD } from '../model/paths.ts';
import { parseRecord, type NodeRecord } from '../model/record.ts';
import { parseStaticPod, type StaticPod } from '../model/static-pod.ts';

/** Those that the host has, by path. */
export async function readKeptFiles(host: HostReader): Promise<Record<string, string>> {
  const contents = await Promise.all(KEPT_FILES.map((path) => host.read(fileContent, path)));
  return Object.fromEntries(KEPT_FILES.flatMap((path, i) => (contents[i] ? [[path, contents[i].toString()]] : [])));
}

/** Only certificates leave the host, although some of these files hold keys too. Missing and damaged ones are left out. */
export async function readCertificates(host: HostReader, paths: readonly string[]): Promise<Certificate[]> {
  const { stdout } = await host.query(sh`date +%s
    for file in ${paths}; do
      echo next
      case $file in *.conf | */config) sed -n 's/^ *client-certificate-data: //p' "$file" | base64 -d ;; *) cat "$file" ;; esac 2>/dev/null
      echo
    done | sed -n '/^next$/p; /BEGIN CERTIFICATE/,/END CERTIFICATE/{/^next$/!p}'`);
  const [now, ...texts] = stdout.toString().split(/^next$/m);
  return paths.flatMap((path, index) => {
    const pem = /-----BEGIN CERT.*?END CERTIFICATE-----/s.exec(texts[index] ?? '')?.[0];
    const certificate = parseCertificate(pem ?? '');
    if (!certificate) return [];
    const { subject, validFrom, validTo } = certificate;
    const ends = Date.parse(validTo);
    return [{ path, subject, ends, lifetime: ends - Date.parse(validFrom), left: ends - Number(now) * 1000 }];
  });
}

/** The paths of the regular files that the shell's patterns match. */
export async function filesMatching(host: HostReader, patterns: Script): Promise<string[]> {
  const { stdout } = await host.query(sh`for file in ${patterns}; do [ ! -f "$file" ] || printf '%s\0' "$file"; done`);
  return stdout.toString().split('\0').slice(0, -1);
}

export async function readStaticPod(master: HostReader, component: Component): Promise<StaticPod | undefined> {
  return parseStaticPod(await master.read(fileContent, manifestPath(component)));
}

export async function readRecord(host: HostReader): Promise<NodeRecord | undefined> {
  const content = await host.read(fileContent, RECORD);
  return content && parseRecord(content.toString());
}
