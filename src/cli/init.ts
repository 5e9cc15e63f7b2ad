import { randomBytes } from 'node:crypto';
import { mkdirSync, writeFileSync } from 'node:fs';
import { basename, dirname, join, resolve } from 'node:path';
import { text } from 'node:stream/consumers';
import { quote } from 'shlex';
import { readSource } from '../local/files.ts';
import { InventoryFile } from '../config/inventory-schema.ts';
import { InputError, type Diagnostic, type SourceFile } from '../diagnostics/diagnostic.ts';
import { validate } from '../engine/validate/validate.ts';
import { fromAddresses } from '../init/addresses.ts';
import { fromAnsible } from '../init/ansible/import.ts';
import { listed, quorumNotes, withNodeNames, type Choice, type Draft } from '../init/draft.ts';
import { dropOutdated } from '../init/outdated.ts';
import { isSame, located, schemaFor, seenFrom } from '../init/paths.ts';
import { OWN_FOLDER, dropInvalid } from '../init/drop-invalid.ts';
import { fromVagrant, isSshConfig } from '../init/vagrant.ts';
import { endOfLifeNotice, VERSION_VARIABLE } from '../kubernetes/model/versions.ts';
import { assertNewFile, makeNewFile } from '../local/new-file.ts';
import { plural, printable } from '../report/text.ts';
import { validateValue } from '../schema/validate.ts';
import { EXIT } from './exit.ts';
import { load } from '../load.ts';
import { isSystemError } from '../local/errors.ts';

export interface InitFlags extends Choice {
  from?: string;
  vars?: string[];
  name?: string;
  kubernetesVersion?: string;
  user?: string;
  key?: string;
  output: string;
}

/** kprov reads these beside its inventory, and so does Ansible beside its own. */
const SHARED_FOLDERS = ['group_vars', 'host_vars'];

export async function initCommand(flags: InitFlags): Promise<number> {
  const { output, kubernetesVersion } = flags;
  const folder = resolve(dirname(output));
  const name = validateValue(flags.name ?? ownName(folder), InventoryFile.properties.name, '--name');
  validateValue(kubernetesVersion ?? null, VERSION_VARIABLE.kubernetes_version, '--kubernetes-version');
  const { hosts, notes } = withNodeNames(await draftOf(flags));
  notes.push(...dropOutdated(hosts, kubernetesVersion), ...quorumNotes(hosts));
  for (const host of hosts) {
    if (flags.from !== undefined) host.ssh.user = flags.user ?? host.ssh.user;
    host.ssh.key = flags.key ?? host.ssh.key;
    for (const file of ['key', 'known_hosts'] as const) {
      const path = host.ssh[file];
      if (typeof path === 'string') host.ssh[file] = seenFrom(folder, located(path, flags.from));
    }
    if (kubernetesVersion !== undefined) host.vars['kubernetes_version'] = kubernetesVersion;
  }
  makeFolder(folder);
  assertNewFile(output, 'init');
  const heading = { name, schema: schemaFor(folder) };
  const refusals = await makeNewFile(output, (draft) =>
    dropInvalid(hosts, heading, (content) => tryOut(draft, content)),
  );
  process.stdout.write(printable(summaryText(output, name, { hosts, notes: [...notes, ...refusals] })));
  return EXIT.success;
}

function summaryText(output: string, name: string, { hosts, notes }: Draft): string {
  const inGroup = (group: string): string[] =>
    hosts.filter(({ groups }) => groups.includes(group)).map((host) => host.name);
  const counted = (noun: string, names = inGroup(`${noun}s`)): string =>
    `${plural(names.length, noun)}${names.length > 0 ? ` (${listed(names)})` : ''}`;
  const version = String(hosts[0]?.vars['kubernetes_version']);
  const ended = endOfLifeNotice(version, new Date());
  const paragraphs = [
    `Wrote ${output}: the cluster ${name}, Kubernetes ${version}, ${counted('master')} and ${counted('worker')}.`,
    ...(notes.length > 0 ? [notes.map((note) => `- ${note}`).join('\n')] : []),
    ...(ended === undefined ? [] : [`${ended}.`]),
    `Next:\n  kprov plan ${quote(output)}\n  kprov apply ${quote(output)}\n  kprov kubeconfig ${quote(output)} --merge`,
  ];
  return `${paragraphs.join('\n\n')}\n`;
}

async function draftOf(flags: InitFlags): Promise<Draft> {
  const { from, vars = [], output } = flags;
  const file = from === undefined ? undefined : await readInput(from);
  if (from === undefined || !file || isSshConfig(file.text)) {
    if (vars.length > 0) throw new InputError({ message: "--vars goes with --from and one of Ansible's inventories" });
    return file ? fromVagrant(file, flags) : fromAddresses(flags, flags.user);
  }
  const folder = from === '-' ? undefined : dirname(from);
  const shared = SHARED_FOLDERS.find((name) => folder && isSame(join(folder, name), join(dirname(output), name)));
  if (shared !== undefined) {
    throw new InputError({
      message: `beside ${from}, kprov would read Ansible's ${shared} as its own`,
      hint: OWN_FOLDER,
    });
  }
  return fromAnsible({ file, folder, variableFiles: vars }, flags);
}

async function readInput(path: string): Promise<SourceFile> {
  const file = path === '-' ? { path: 'standard input', text: await text(process.stdin) } : readSource(path);
  return { ...file, text: file.text.replace(/\r\n?/g, '\n') };
}

/** In its own folder, where the roles and variables beside it count too. */
async function tryOut(inventory: string, content: string): Promise<Diagnostic[]> {
  writeFileSync(inventory, content);
  try {
    validate(await load(inventory, {}), {});
    return [];
  } catch (error) {
    if (error instanceof InputError) return error.diagnostics;
    throw error;
  }
}

/** Two clusters with one name would pass for each other, in a kubeconfig too. */
function ownName(folder: string): string {
  const words = basename(folder)
    .toLowerCase()
    .match(/[a-z0-9]+/g) ?? ['cluster'];
  return `${words.join('-').slice(0, 40)}-${randomBytes(2).toString('hex')}`;
}

function makeFolder(folder: string): void {
  try {
    mkdirSync(folder, { recursive: true });
  } catch (error) {
    throw isSystemError(error) ? new InputError({ message: `cannot make ${folder}: ${error.message}` }) : error;
  }
}
