// Ansible's YAML, which unlike kprov's holds Jinja and vaults, and lets the last of two equal keys win.
import { join } from 'node:path';
import { parseDocument, visit } from 'yaml';
import { namesIn, readSource } from '../../local/files.ts';
import { filesOf } from '../../config/variable-files.ts';
import { plainScalar } from '../../config/yaml.ts';
import { lineAndColumn, type SourceFile } from '../../diagnostics/diagnostic.ts';
import { isMap } from '../../schema/types.ts';
import { AnsibleInventory, mistake, type VariableFiles, type VariableSet } from './inventory.ts';

export const VAULT = '$ANSIBLE_VAULT';

const MAX_ALIASES = 20_000;
const ENDINGS = ['', '.yml', '.yaml', '.json'];

export function parseAnsibleYaml(file: SourceFile): unknown {
  const document = parseDocument(file.text, { schema: 'failsafe', merge: true, uniqueKeys: false, logLevel: 'error' });
  const [error] = document.errors;
  if (error) {
    const { line } = lineAndColumn({ file, offset: error.pos[0], length: 0 });
    throw mistake(`${file.path}:${line}`, `this is not valid YAML (${error.code.toLowerCase().replaceAll('_', ' ')})`);
  }
  visit(document, {
    Scalar(key, node) {
      if (key !== 'key' && node.type === 'PLAIN' && !node.tag) node.value = plainScalar(String(node.value));
    },
  });
  try {
    return document.toJS({ maxAliasCount: MAX_ALIASES });
  } catch {
    throw mistake(file.path, 'an alias has no anchor, or expands to too much');
  }
}

export function readYaml(file: SourceFile): AnsibleInventory {
  const inventory = new AnsibleInventory(file.path);
  const entries = (value: unknown, what: string): [string, unknown][] => {
    if (isMap(value) || value == null) return Object.entries(value ?? {});
    const hint = 'for any other kind of inventory, give the output of "ansible-inventory --list --yaml"';
    throw mistake(file.path, `${what} must be a map`, hint);
  };
  // A lone name may stand for a map of one.
  const members = (value: unknown, what: string): [string, unknown][] =>
    typeof value === 'string' ? [[value, null]] : entries(value, what);
  const addGroup = (name: string, content: unknown, enclosing: readonly unknown[]): void => {
    if (enclosing.includes(content)) throw mistake(file.path, `the group ${name} contains itself`);
    const { hosts, children, vars, ...others } = Object.fromEntries(entries(content, `the group ${name}`));
    if (Object.keys(others).length > 0)
      throw mistake(file.path, `the group ${name} takes only hosts, children and vars`);
    const group = inventory.group(name);
    for (const [key, value] of entries(vars, `vars of ${name}`)) group.vars.set(key, value);
    for (const [pattern, own] of members(hosts, `hosts of ${name}`))
      inventory.addHosts(pattern, name, entries(own ?? null, `each host of ${name}`), `${file.path}, hosts of ${name}`);
    for (const [child, nested] of members(children, `children of ${name}`)) {
      inventory.addChild(name, child);
      addGroup(child, nested, [...enclosing, content]);
    }
  };
  for (const [name, content] of entries(parseAnsibleYaml(file), 'an inventory')) addGroup(name, content, []);
  return inventory;
}

/** Reads `group_vars` and `host_vars` in `folder`. */
export function variableFilesIn(folder: string, notes: string[]): VariableFiles {
  const present = {
    group_vars: new Set(namesIn(join(folder, 'group_vars'))),
    host_vars: new Set(namesIn(join(folder, 'host_vars'))),
  };
  return (kind, name) => {
    const entry = ENDINGS.map((ending) => name + ending).find((one) => present[kind].has(one));
    const files = entry === undefined ? [] : filesOf(join(folder, kind), entry);
    return files.map((file) => readVariables(join(folder, kind, file), notes));
  };
}

export function readVariables(path: string, notes: string[]): VariableSet {
  const file = readSource(path);
  const isVault = file.text.startsWith(VAULT);
  if (isVault) notes.push(`Not read: ${path}, which is a vault.`);
  const values = isVault ? {} : (parseAnsibleYaml(file) ?? {});
  if (!isMap(values)) throw mistake(path, 'variables must be a map of names to values');
  return { origin: path, values: new Map(Object.entries(values)) };
}
