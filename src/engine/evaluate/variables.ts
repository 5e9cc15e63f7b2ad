import type { Host } from '../../config/inventory.ts';
import type { Project } from '../../config/project.ts';
import type { Role } from '../../config/roles.ts';
import { Resolved, Scope, UNKNOWN, UnknownValue, Virtual, type Layer, type Trace } from '../../config/scope.ts';
import type { RoleTask } from '../../config/task.ts';
import { InputError } from '../../diagnostics/diagnostic.ts';
import { memoize } from '../../memoize.ts';
import type { Facts } from '../../modules/facts.ts';
import type { Lookup, Path } from '../../template/lookup.ts';
import type { Frame, Frames } from './frame.ts';

/** Gives a variable the value that a task has found. */
export type Assignment = [how: 'register' | 'set_fact', name: string, value: Resolved | Virtual | typeof UNKNOWN];

/** What a host's tasks have set so far. */
type Assigned = Record<Assignment[0], Record<string, Assignment[2]>>;

/** A host's listed roles. Hosts with the same list share one. */
interface Listing {
  frames: Frame<RoleTask>[];
  /** For each frame, the layers that rank above the host's variables and those below. */
  layers: Map<Frame | undefined, { above: Layer[]; below: Layer[] }>;
}

/** Every host's variables, in the order of precedence that the manual gives. */
export class Variables {
  readonly #assigned = new Map<Host, Assigned>();
  readonly #listingOfHost = new Map<Host, Listing>();
  readonly #listings = new Map<string, Listing>();
  readonly #groups: Resolved;
  #forecasting = false;
  #origin: Variables | undefined;

  constructor(
    private readonly project: Project,
    private readonly frames: Frames,
    /** Undefined for a host that has not been reached. */
    private readonly factsOf: (host: Host) => Facts | undefined,
  ) {
    this.#groups = new Resolved(project.inventory.groups);
  }

  /** A copy for looking ahead, in which another host's missing variable is unknown, since a task may yet set it. */
  forecast(): Variables {
    const copy = new Variables(this.project, this.frames, this.factsOf);
    for (const [host, assigned] of this.#assigned) copy.#assigned.set(host, copyOf(assigned));
    copy.#forecasting = true;
    return copy;
  }

  /** A copy in which `host` has assignments of its own. Other hosts' variables stay shared. */
  fork(host: Host): Variables {
    const copy = new Variables(this.project, this.frames, this.factsOf);
    copy.#origin = this;
    copy.#assigned.set(host, copyOf(this.#assignedOn(host)));
    return copy;
  }

  set(host: Host, ...[how, name, value]: Assignment): void {
    const assigned = this.#assignedOn(host);
    Reflect.deleteProperty(assigned.register, name);
    assigned[how][name] = value;
  }

  assignmentsOn(host: Host): Assignment[] {
    return (['set_fact', 'register'] as const).flatMap((how) =>
      Object.entries(this.#assignedOn(host)[how]).map(([name, value]): Assignment => [how, name, value]),
    );
  }

  namesAssignedOn(host: Host): string[] {
    return this.assignmentsOn(host).map(([, name]) => name);
  }

  /** Undoes the host's assignments during `attempt`, unless that returns true. */
  undoUnless(host: Host, attempt: () => boolean): boolean {
    const before = copyOf(this.#assignedOn(host));
    if (attempt()) return true;
    this.#assigned.set(host, before);
    return false;
  }

  /** The roles that the inventory lists for the host, each after its dependencies. */
  listedRoles(host: Host): Frame<RoleTask>[] {
    return this.#listingOf(host).frames;
  }

  /** With no `frame`, the variables as they are outside any role. */
  scope(host: Host, frame?: Frame, trace?: Trace, namesRead?: Scope['namesRead']): Scope {
    const { register, set_fact } = this.#assignedOn(host);
    const listing = this.#listingOf(host);
    const { above, below } = memoize(listing.layers, frame, () => this.#layersAround(frame, listing));
    const layers: Layer[] = [
      ...(frame?.loopItems ?? []),
      this.#builtIn(host, frame),
      ...this.project.overrides,
      { origin: 'register', values: register, replaces: true },
      { origin: 'set_fact', values: set_fact },
    ];
    return new Scope(layers.concat(above, host.vars, below), trace, namesRead);
  }

  /** Another host's variables, as the role that `frame` is in sees them there. */
  peerScope(peer: Host, frame: Frame | undefined, trace?: Trace, namesRead?: Scope['namesRead']): Scope {
    const sameRole = this.listedRoles(peer).find(({ roles }) => roles[0] && frame?.roles.includes(roles[0]));
    return this.scope(peer, sameRole, trace, namesRead);
  }

  #assignedOn(host: Host): Assigned {
    return memoize(this.#assigned, host, () => (this.#origin ? this.#origin.#assignedOn(host) : copyOf()));
  }

  #listingOf(host: Host): Listing {
    return memoize(this.#listingOfHost, host, () =>
      memoize(this.#listings, host.roles.map(({ at }) => at.offset).join(), () => ({
        frames: host.roles.flatMap((entry) => this.#withDependencies(entry, undefined, [])),
        layers: new Map(),
      })),
    );
  }

  #withDependencies(entry: RoleTask, parent: Frame | undefined, route: RoleTask[]): Frame<RoleTask>[] {
    const { problems, library } = this.project;
    const role = problems.attempt(() => library.role(entry.role.text ?? '', entry.role.at));
    if (!role) return [];
    if (parent?.roles.includes(role)) {
      const related = route
        .slice(parent.roles.toReversed().indexOf(role) + 1)
        .map((hop) => ({ message: `by way of ${hop.role.text ?? ''}`, at: hop.role.at }));
      problems.add({ message: `role ${role.name} depends on itself`, at: entry.role.at, related });
      return [];
    }
    const frame = this.frames.inRole(this.frames.of(entry, parent), role);
    return [...role.dependencies.flatMap((next) => this.#withDependencies(next, frame, [...route, entry])), frame];
  }

  #layersAround(frame: Frame | undefined, { frames }: Listing): { above: Layer[]; below: Layer[] } {
    const listed = frames.flatMap(({ roles }) => roles.slice(0, 1));
    const roles: Role[] = [...new Set([...(frame?.roles ?? []), ...listed.reverse()])];
    return {
      above: [...(frame?.taskVars ?? []), ...roles.flatMap(({ vars }) => vars)],
      below: [
        ...(frame?.entryVars ?? []),
        ...this.project.inventory.vars,
        ...roles.flatMap(({ defaults }) => defaults),
      ],
    };
  }

  #builtIn(host: Host, frame: Frame | undefined): Layer {
    const facts = this.factsOf(host);
    const values = {
      inventory_hostname: host.name,
      group_names: host.groups,
      groups: this.#groups,
      facts: facts ? new Resolved(facts) : this.#forecasting ? UNKNOWN : undefined,
      hostvars: new Virtual((reader) => this.#hostvars(host, frame, reader)),
    };
    return { origin: 'built in', values, replaces: true, unquotedAt: this.project.unquoted.find };
  }

  #hostvars(host: Host, frame: Frame | undefined, { trace, namesRead }: Scope): Lookup {
    const { hosts, groups } = this.project.inventory;
    const open = ([name, variable]: Path): Scope | undefined => {
      const peer = hosts.get(String(name));
      const isSelf = peer === host && namesRead.has('inventory_hostname');
      const scope = peer && this.peerScope(peer, frame, trace, isSelf ? namesRead : undefined);
      const unset = variable !== undefined && !scope?.has(variable);
      if (scope && unset && this.#forecasting) throw new UnknownValue();
      return scope;
    };
    return {
      keys: (path) => (path.length === 0 ? groups['all'] : open(path)?.keys(path.slice(1))),
      get: (path) => {
        if (path.length > 1) return open(path)?.get(path.slice(1));
        if (path.length === 1 && !open(path)) return undefined;
        throw new InputError({ message: 'hostvars is read one variable at a time', hint: 'write hostvars.HOST.NAME' });
      },
    };
  }
}

/** Whether any of these variables can differ between the host and others with the same roles and variable names. */
export function differsByHost(host: Host, names: Scope['namesRead']): boolean {
  if (names.has('inventory_hostname') || names.has('group_names')) return true;
  for (const name of names) if (host.vars.some(({ values }) => Object.hasOwn(values, name))) return true;
  return false;
}

/** Its maps have no prototype, so that they can hold the name __proto__. */
function copyOf(assigned?: Assigned): Assigned {
  const copy = (values?: Assigned['register']): Assigned['register'] => {
    const empty = {};
    Reflect.setPrototypeOf(empty, null);
    return Object.assign(empty, values);
  };
  return { register: copy(assigned?.register), set_fact: copy(assigned?.set_fact) };
}
