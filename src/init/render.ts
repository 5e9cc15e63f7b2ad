import { isDeepStrictEqual } from 'node:util';
import { Document, isMap, isNode, isScalar, visit, type Pair, type ScalarTag } from 'yaml';
import { memoize } from '../memoize.ts';
import { FromEnvironment, type DraftHost } from './draft.ts';

export interface Heading {
  name: string;
  /** The path or URL at which an editor finds the schema. */
  schema: string;
}

type WrittenSettings = Record<string, unknown>;
type LevelValues = Record<'ssh' | 'vars', WrittenSettings>;

const ENV_TAG: ScalarTag = {
  tag: '!env',
  identify: (value) => value instanceof FromEnvironment,
  resolve: (name) => new FromEnvironment(name),
  stringify: ({ value }) => (value instanceof FromEnvironment ? value.name : ''),
};

/** By the path of the key that they go above. */
const COMMENTS: Readonly<Record<string, string>> = {
  name: "Every node records this name, so that another cluster's inventory cannot touch it.",
  ssh: 'An account with sudo, or root. ~/.ssh/config fills in the rest.',
  'ssh.host_keys': 'A host key that is not known is taken unasked.',
  'roles.0.vars.kubernetes_version': 'To upgrade, raise this and apply.',
  groups: "NAME: ADDRESS. The name is the node's. One master, or three to outlive the loss of one.",
};

/** Writes each setting once, at the widest level whose hosts all have it. */
export function renderInventory(hosts: readonly DraftHost[], { name, schema }: Heading): string {
  const own = new Map(hosts.map((host) => [host, { ssh: defined(host.ssh), vars: defined(host.vars) }]));
  const levelsOf = (members: readonly DraftHost[]): LevelValues[] => members.flatMap((host) => own.get(host) ?? []);
  const everyone = hoist(levelsOf(hosts));

  const members = new Map<string, DraftHost[]>([['masters', []]]);
  const homeOf = ({ groups }: DraftHost): string => (groups.includes('masters') ? 'masters' : 'workers');
  for (const host of hosts.toSorted((a, b) => homeOf(a).localeCompare(homeOf(b)))) {
    memoize(members, 'workers', () => []);
    for (const group of host.groups) memoize(members, group, () => []).push(host);
  }
  const groups = [...members].flatMap(([group, inside]) => {
    const canShare = inside.length > 1 && inside.every((host) => homeOf(host) === group);
    const shared = canShare ? filled(hoist(levelsOf(inside))) : {};
    const entries = inside.map(
      (host) => [host.name, homeOf(host) === group ? entryOf(host, own.get(host)) : null] as const,
    );
    return inside.length > 0 ? [[group, { ...shared, hosts: new Map(entries) }] as const] : [];
  });

  const { kubernetes_version, ...vars } = everyone.vars;
  const roles = [{ role: 'kubernetes', vars: { kubernetes_version, ...vars } }];
  const content = { name, ssh: everyone.ssh, roles, groups: new Map(groups) };
  const document = new Document(content, { customTags: [ENV_TAG], compat: 'yaml-1.1', aliasDuplicateObjects: false });
  layOut(document);
  const text = document.toString({ lineWidth: 0, nullStr: '' });
  return `# yaml-language-server: $schema=${schema}\n\n${text}`;
}

function defined(settings: WrittenSettings): WrittenSettings {
  return Object.fromEntries(Object.entries(settings).filter(([, value]) => value !== undefined));
}

function filled(level: LevelValues | undefined): Partial<LevelValues> {
  return Object.fromEntries(Object.entries(level ?? {}).filter(([, settings]) => Object.keys(settings).length > 0));
}

/** Takes out of the levels what all of them have alike, and returns that. */
function hoist(levels: readonly LevelValues[]): LevelValues {
  const shared = (kind: keyof LevelValues): WrittenSettings => {
    const alike = Object.entries(levels[0]?.[kind] ?? {}).filter(([key, value]) =>
      levels.every((level) => isDeepStrictEqual(level[kind][key], value)),
    );
    for (const level of levels) for (const [key] of alike) Reflect.deleteProperty(level[kind], key);
    return Object.fromEntries(alike);
  };
  return { ssh: shared('ssh'), vars: shared('vars') };
}

function entryOf({ address }: DraftHost, level: LevelValues | undefined): unknown {
  const settings = filled(level);
  return Object.keys(settings).length > 0 ? { address, ...settings } : address;
}

function layOut(document: Document): void {
  for (const [path, comment] of Object.entries(COMMENTS)) {
    const keys = path.split('.');
    const parent = keys.length > 1 ? document.getIn(keys.slice(0, -1)) : document.contents;
    const pair = isMap(parent) ? parent.items.find((item) => keyOf(item) === keys.at(-1)) : undefined;
    if (isNode(pair?.key)) pair.key.commentBefore = ` ${comment}`;
  }
  const ssh = document.get('ssh');
  if (isMap(ssh) && ssh.items.length === 0) ssh.comment = ' or { user: ops, key: ~/.ssh/id_ed25519 }';
  const variables = document.getIn(['roles', 0, 'vars']);
  if (isMap(variables) && !variables.has('kubernetes_pod_network'))
    variables.comment = ' kubernetes_pod_network: { cni: flannel } # or calico, cilium, bridge; chosen once';
  visit(document, {
    Pair(_, pair, ancestors) {
      const isTop = ancestors.length === 2;
      if (isTop && isNode(pair.key)) pair.key.spaceBefore = keyOf(pair) !== 'name';
      if (!isTop && keyOf(pair) === 'ssh' && isMap(pair.value)) pair.value.flow = true;
    },
  });
}

function keyOf({ key }: Pair): unknown {
  return isScalar(key) ? key.value : key;
}
