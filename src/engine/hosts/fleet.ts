import { hostname } from 'node:os';
import { dirname } from 'node:path';
import type { Host, Inventory } from '../../config/inventory.ts';
import { Ssh } from '../../config/inventory-schema.ts';
import { Scope } from '../../config/scope.ts';
import { resolvePath } from '../../local/files.ts';
import { memoize } from '../../memoize.ts';
import { TaskFailure } from '../../modules/module.ts';
import { Connector } from '../../remote/connector.ts';
import type { Prompter, Target } from '../../remote/link.ts';
import type { Claim } from '../../remote/lock.ts';
import { validateValue } from '../../schema/validate.ts';
import type { Uncertainty } from './planned-changes.ts';
import { Session } from './session.ts';

interface FleetOptions {
  lock: boolean;
  prompter: Prompter | undefined;
  /** Called repeatedly, with the reason, while waiting for a host's lock. */
  onWait?: (host: Host, reason: string) => void;
}

/** The run's sessions, each opened on first use. */
export class Fleet {
  /** When any host last changed, by `performance.now()`. */
  #changedAt = 0;
  /** In a plan: what the changes planned so far mean for a host that has waited for the others. */
  #uncertainty: Uncertainty = 'none';
  readonly #opening = new Map<Host, Promise<Session>>();
  readonly #open = new Map<Host, Session>();
  readonly #connector: Connector;
  readonly #claim: Claim | undefined;

  constructor(
    private readonly inventory: Inventory,
    private readonly options: FleetOptions,
  ) {
    this.#connector = new Connector({ prompter: options.prompter });
    this.#claim = options.lock ? ownClaim() : undefined;
  }

  open(host: Host): Promise<Session> {
    return memoize(this.#opening, host, async () => {
      const target = targetOf(host);
      const session = await Session.open(
        host.name,
        (program) => this.#connector.start(target, program),
        this.#claim && { claim: this.#claim, onWait: (reason) => this.options.onWait?.(host, reason) },
      );
      this.#open.set(host, session);
      return session;
    });
  }

  async openByName(name: string): Promise<Session> {
    const host = this.inventory.hosts.get(name);
    if (!host) throw new TaskFailure(`the inventory has no host "${name}"`);
    return this.open(host);
  }

  opened(host: Host): Session | undefined {
    return this.#open.get(host);
  }

  openedByName(name: string): Session | undefined {
    const host = this.inventory.hosts.get(name);
    return host && this.opened(host);
  }

  /** Discards what was read ahead on these hosts. */
  markChanged(...sessions: Session[]): void {
    this.#changedAt = performance.now();
    for (const session of sessions) session.changedAt = this.#changedAt;
  }

  /** Discards what was read on any host. */
  forgetReads(): void {
    this.markChanged(...this.#open.values());
  }

  /** In a plan: notes that a task would change something, or might. */
  markUncertain(session: Session, uncertainty: Exclude<Uncertainty, 'none'>): void {
    if (this.#uncertainty !== 'all hosts') this.#uncertainty = uncertainty === 'all hosts' ? uncertainty : 'network';
    session.planned.widen(uncertainty);
  }

  /** From now on, what has happened to any host counts as having happened to this one. */
  catchUp(host: Host): void {
    const session = this.opened(host);
    if (!session) return;
    session.changedAt = this.#changedAt;
    session.planned.widen(this.#uncertainty);
  }

  close(): void {
    for (const session of this.#open.values()) session.close();
    this.#connector.close();
  }
}

function ownClaim(): Claim {
  const now = new Date();
  const user = process.env['USER'] ?? `uid ${process.getuid?.() ?? 0}`;
  const time = now.toISOString().replace(/\.\d+/, '');
  return { name: `${user}@${hostname()} (pid ${process.pid}, since ${time})`, since: now.getTime() };
}

/** Checks how the hosts are to be reached, now that secrets have values, and returns the passwords among those. */
export function revealTargets(hosts: readonly Host[]): (string | undefined)[] {
  return hosts.map(targetOf).flatMap(({ password, sudoPassword, passphrase }) => [password, sudoPassword, passphrase]);
}

function targetOf({ address, ssh: layers }: Host): Target {
  const scope = new Scope(layers);
  const values = Object.fromEntries((scope.keys([]) ?? []).map((key) => [key, scope.get([key])]));
  const { key, known_hosts, sudo_password, host_keys, ...sameName } = validateValue(values, Ssh, 'ssh');
  const path = (name: string, value: string | undefined): string | undefined => {
    const written = layers.find((layer) => name in layer.values)?.source?.at.file.path ?? '';
    return value && resolvePath(dirname(written), value);
  };
  return {
    ...sameName,
    address,
    key: path('key', key),
    knownHosts: path('known_hosts', known_hosts),
    sudoPassword: sudo_password,
    hostKeys: host_keys,
  };
}
