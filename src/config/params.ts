import { Problems } from '../diagnostics/diagnostic.ts';
import { maskPasswords } from '../diagnostics/passwords.ts';
import type { Module } from '../modules/module.ts';
import { isDeferred } from '../schema/coerce.ts';
import { isMap } from '../schema/types.ts';
import { parseConditions } from './keywords.ts';
import { Sourced } from './sourced.ts';

/** Reads what follows a module's name in a task, together with the task's `args`. */
export function parseParams(
  module: Module,
  name: string,
  written: Sourced,
  args: Sourced | undefined,
): { params: Record<string, unknown>; paramsSource: Sourced } {
  const problems = new Problems();
  const parts = new Map<string, Sourced>();
  for (const [key, part] of [...namedParams(module, name, written), ...(args ? namedParams(module, name, args) : [])]) {
    const param = lookUp(module.aliases, key) ?? key;
    const instead = lookUp(module.unsupported, key);
    if (instead) problems.add({ message: `${name} has no "${key}" in kprov`, at: part.keyAt, hint: instead });
    else if (parts.has(param)) problems.add({ message: `${name} is given "${param}" twice`, at: part.keyAt });
    else parts.set(param, part);
  }
  const paramsSource = Sourced.map(parts, written.at, written.keyAt);
  const params: Record<string, unknown> = problems.attempt(() => paramsSource.as(module.params, name)) ?? {};
  problems.throwIfAny();
  for (const param of module.conditions ?? []) {
    if (param in params) params[param] = parseConditions(parts.get(param));
  }
  return { params, paramsSource };
}

function lookUp(table: Readonly<Record<string, string>> | undefined, key: string): string | undefined {
  return table && Object.hasOwn(table, key) ? table[key] : undefined;
}

function namedParams(module: Module, name: string, written: Sourced): Iterable<[string, Sourced]> {
  const { value, text = '' } = written;
  if (isMap(value) || value === null) return written.parts;
  const pairs = [...text.matchAll(/(?:^|\s)(\w+)=((?:"[^"]*"|'[^']*'|\{\{.*?\}\}|\S)+)/g)];
  const isParam = (key = ''): boolean => Object.hasOwn(module.params.properties, key) || !!lookUp(module.aliases, key);
  // In a command's own text, only these were ever Ansible's parameters.
  const inline = pairs.filter(([, key = '']) =>
    module.freeForm ? /^(creates|removes|chdir|executable)$/.test(key) && isParam(key) : true,
  );
  if (module.freeForm && inline.length === 0 && !Array.isArray(value)) return [[module.freeForm, written]];
  const fields = inline.map(
    ([, key = '', part = '']) => `${key}: ${/^["']|^[\w/.-]+$/.test(part) ? part : JSON.stringify(part)}`,
  );
  if (module.freeForm) fields.unshift(`${module.freeForm}: ...`);
  if (inline.length > 0)
    throw written.error(
      'kprov does not read key=value parameters',
      maskPasswords(`write ${name}: { ${fields.join(', ')} }`),
    );
  throw written.error(
    `${name} takes a map of parameters`,
    isDeferred(value) ? 'give each its own template' : undefined,
  );
}
