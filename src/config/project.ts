import { join } from 'node:path';
import { InputError, Problems } from '../diagnostics/diagnostic.ts';
import { isTemplate, Template } from '../template/template.ts';
import { readSource, resolvePath } from '../local/files.ts';
import { loadInventory, type Inventory } from './inventory.ts';
import { ModuleTable, type BuiltInModule } from './module-table.ts';
import { Library } from './roles.ts';
import type { Layer } from './scope.ts';
import { Secrets } from './secrets.ts';
import { Sourced } from './sourced.ts';
import { UnquotedNumbers } from './unquoted-numbers.ts';
import { loadUserModules } from './user-modules.ts';
import { variableLayer } from './variables.ts';
import { parseYaml, plainScalar, type Reading } from './yaml.ts';

/** Everything that the user wrote for one run. */
export interface Project {
  inventory: Inventory;
  library: Library;
  secrets: Secrets;
  unquoted: UnquotedNumbers;
  /** From `--var`, the last first. */
  overrides: Layer[];
  /** The mistakes found so far. Roles add theirs as they load, while the graph is compiled. */
  problems: Problems;
}

export interface ProjectSources {
  inventory: string;
  /** Each `KEY=VALUE` or `@FILE`. */
  overrides: readonly string[];
  builtInModules: readonly BuiltInModule[];
  builtInRoles: string;
}

/** Throws only when there is no inventory to go on with. Other mistakes wait in `problems` for `validate` to add to. */
export async function loadProject(sources: ProjectSources): Promise<Project> {
  const reading = { secrets: new Secrets(), problems: new Problems(), unquoted: new UnquotedNumbers() };
  const { problems } = reading;
  const inventory = problems.attempt(() => loadInventory(sources.inventory, reading));
  const overrides = sources.overrides
    .map((text) =>
      variableLayer(
        '--var',
        problems.attempt(() => parseOverride(text, reading)),
        problems,
      ),
    )
    .reverse();
  if (!inventory) throw problems.error();
  const modules = [...sources.builtInModules, ...(await loadUserModules(join(inventory.folder, 'modules')))];
  const library = new Library(
    [join(inventory.folder, 'roles'), sources.builtInRoles],
    new ModuleTable(modules),
    reading,
  );
  return { inventory, library, overrides, ...reading };
}

/** A value is text, a number or a boolean, unless it starts as YAML's lists, maps and tags do. */
function parseOverride(argument: string, reading: Reading): Sourced | undefined {
  if (argument.startsWith('@')) return parseYaml(readSource(resolvePath('.', argument.slice(1))), reading);
  const [, name, text] = /^([A-Za-z_]\w*)=(.*)$/s.exec(argument) ?? [];
  if (name === undefined || text === undefined) {
    throw new InputError({ message: '--var takes KEY=VALUE or @FILE', hint: 'for part of a map, write KEY={a: 1}' });
  }
  if (/^(\[|\{(?!\{)|!(env|file|cmd|age|unsafe) )/.test(text))
    return parseYaml({ path: '--var', text: `${name}: ${text.replaceAll('\n', '\n ')}` }, reading);
  const file = { path: '--var', text: argument };
  const at = { file, offset: name.length + 1, length: text.length };
  if (/^[^\s=]*\s+[A-Za-z_]\w*=/.test(text)) {
    const hint = `repeat --var for each; if this is one value, write ${name}=!unsafe 'TEXT'`;
    throw new InputError({ message: 'one --var sets one variable', at, hint });
  }
  const value = isTemplate(text) ? new Template(text, at) : text && plainScalar(text);
  const part = new Sourced(value, at, text).underKey({ file, offset: 0, length: name.length });
  return Sourced.map(new Map([[name, part]]), at);
}
