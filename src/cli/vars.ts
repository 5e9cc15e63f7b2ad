import { stringify } from 'yaml';
import { UnknownValue, type Scope } from '../config/scope.ts';
import { InputError, positionOf, type Location } from '../diagnostics/diagnostic.ts';
import { didYouMean } from '../diagnostics/suggest.ts';
import { Frames } from '../engine/evaluate/frame.ts';
import { Variables } from '../engine/evaluate/variables.ts';
import { painterFor, printable } from '../report/text.ts';
import { EXIT } from './exit.ts';
import { load } from '../load.ts';
import { EMPTY_SUMMARY, type ProjectOptions } from './options.ts';

interface ShownVariable {
  name: string;
  value: unknown;
  /** Every place that sets it, the one that wins first. */
  sources: string[];
  /** Set where only this role sees the value. */
  role?: string;
}

/** Secrets are never fetched here, so there is none to hide. */
export async function varsCommand(path: string, hostName: string, flags: ProjectOptions): Promise<number> {
  const project = await load(path, flags);
  const host = project.inventory.hosts.get(hostName);
  if (!host) {
    throw new InputError({
      message: `the inventory has no host "${hostName}"`,
      hint: didYouMean(hostName, project.inventory.hosts.keys()),
    });
  }
  const all = new Variables(project, new Frames(), () => undefined).forecast();
  const roles = all.listedRoles(host);
  project.problems.throwIfAny();
  const common = variablesIn(all.scope(host));
  const asSeenByAll = new Set(common.map((variable) => JSON.stringify([variable.name, variable.value])));
  const byRole = roles.flatMap((frame) =>
    variablesIn(all.scope(host, frame))
      .filter(({ name, value }) => !asSeenByAll.has(JSON.stringify([name, value])))
      .map((variable) => ({ ...variable, role: frame.roles[0]?.name ?? '' })),
  );
  const variables = [...common, ...byRole].sort((a, b) => a.name.localeCompare(b.name));
  const events = [...variables.map((variable) => ({ type: 'variable', ...variable })), EMPTY_SUMMARY];
  process.stdout.write(
    flags.json ? events.map((event) => `${JSON.stringify(event)}\n`).join('') : variables.map(format).join(''),
  );
  return EXIT.success;
}

function variablesIn(scope: Scope): ShownVariable[] {
  const names = new Set(scope.layers.flatMap(({ source }) => [...(source?.parts.keys() ?? [])]));
  return [...names].map((name) => ({
    name,
    value: valueAt(scope, [name]),
    sources: scope.layers.flatMap(({ origin, source }) => {
      const part = source?.get(name);
      return part ? [describeSource(origin, part.keyAt ?? part.at)] : [];
    }),
  }));
}

function describeSource(origin: string, at: Location): string {
  if (at.file.path === '--var') return origin;
  return at.file.path.endsWith(`/${origin}`) ? positionOf(at) : `${origin}, ${positionOf(at)}`;
}

/** As much of the value as is known without a run. */
function valueAt(scope: Scope, path: string[]): unknown {
  try {
    const keys = scope.keys(path);
    return keys ? Object.fromEntries(keys.map((key) => [key, valueAt(scope, [...path, key])])) : scope.get(path);
  } catch (error) {
    if (error instanceof UnknownValue) return '(a secret, or known only in a run)';
    if (error instanceof InputError) return `(not known yet: ${error.message})`;
    throw error;
  }
}

function format({ name, value, sources, role }: ShownVariable): string {
  const [winner = '', ...others] = sources;
  const origin = [
    `${role === undefined ? '' : `in role ${role}: `}from ${winner}`,
    ...others.map((other) => `over ${other}`),
  ];
  const comments = origin.map((line) => `${painterFor(process.stdout)('dim', `  # ${line}`)}\n`);
  return printable(stringify({ [name]: value }, { lineWidth: 0 })) + comments.join('');
}
