import { InputError, type Location } from '../diagnostics/diagnostic.ts';
import { didYouMean } from '../diagnostics/suggest.ts';
import type { Host, Inventory } from './inventory.ts';

/**
 * The hosts that a pattern names, in inventory order. Terms are separated by commas or colons; each is a group,
 * a host or a glob, and `!` before it excludes while `&` intersects. A term that names nothing is an error.
 */
export function matchHosts(inventory: Inventory, pattern: string, at?: Location): Host[] {
  const terms = inventory.hosts.has(pattern) ? [pattern] : pattern.split(/[,:\s]+/).filter(Boolean);
  const bare = terms.find((term) => term === '!' || term === '&');
  if (bare) throw new InputError({ message: `in "${pattern}", no host or group follows the "${bare}"`, at });
  const namesWith = (prefix: string): string[][] =>
    terms
      .filter((term) => (/^[!&]/.exec(term)?.[0] ?? '') === prefix)
      .map((term) => matchTerm(inventory, term.slice(prefix.length), at));
  const included = namesWith('');
  const required = namesWith('&').map((names) => new Set(names));
  const excluded = new Set(namesWith('!').flat());
  if (terms.length === 0) return [];
  return [...new Set(included.length > 0 ? included.flat() : inventory.hosts.keys())]
    .filter((name) => !excluded.has(name) && required.every((names) => names.has(name)))
    .flatMap((name) => inventory.hosts.get(name) ?? [])
    .sort((a, b) => a.position - b.position);
}

function matchTerm({ hosts, groups }: Inventory, term: string, at: Location | undefined): string[] {
  const glob = /[*?]/.test(term) ? globOf(term) : undefined;
  const matchedHosts = glob
    ? [...hosts.keys()].filter((name) => glob.test(name))
    : [term].filter((name) => hosts.has(name));
  const matchedGroups = glob
    ? Object.keys(groups).filter((name) => name === term || (name !== 'all' && glob.test(name)))
    : [term].filter((name) => Object.hasOwn(groups, name));
  if (matchedGroups.length + matchedHosts.length === 0) {
    const hint = didYouMean(term, [...Object.keys(groups), ...hosts.keys()]);
    throw new InputError({ message: `"${term}" matches no host or group`, at, hint, missing: term });
  }
  return [...matchedHosts, ...matchedGroups.flatMap((name) => groups[name] ?? [])];
}

function globOf(term: string): RegExp {
  const escaped = term.replace(/[^\w*?]/g, '\\$&');
  return new RegExp(`^${escaped.replace(/\*+/g, '.*').replaceAll('?', '.')}$`);
}
