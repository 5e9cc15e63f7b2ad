import { maskPasswords } from '../../diagnostics/passwords.ts';
import { memoize } from '../../memoize.ts';
import { isMap, mapValues, valueAt } from '../../schema/types.ts';
import { FromEnvironment } from '../draft.ts';
import type { AnsibleHost } from './inventory.ts';
import { VAULT } from './yaml.ts';

const REFERENCE = /\{\{\s*([A-Za-z_]\w*(?:\.\w+)*)\s*\}\}/g;
const ENVIRONMENT = /^\{\{\s*lookup\(\s*['"](?:ansible\.builtin\.)?env['"]\s*,\s*['"](\w+)['"]\s*\)\s*\}\}$/;
/** What `maskPasswords` does not know: a login in a URL, kubeadm's key for certificates, and a private key. */
const CREDENTIALS = /:\/\/[^/\s]*:[^\s]*@|certificate-?key|private key/i;
const MAX_REFERENCES = 100;

/** Why a value cannot be carried over. */
class Unusable extends Error {}

/** What has become of the variables, over all hosts. */
export class ImportLog {
  readonly used = new Set<string>();
  /** By the variable's name. */
  readonly reasons = new Map<string, string>();
  /** For each variable of the environment that replaces a password, the variable and file that had it. */
  readonly passwords = new Map<string, string>();
  readonly #placeholders = new Map<string, Map<unknown, FromEnvironment>>();

  /** Hosts with the same password share a placeholder. */
  placeholder(base: string, password: unknown, source: string): FromEnvironment {
    const earlier = memoize(this.#placeholders, base, () => new Map<unknown, FromEnvironment>());
    return memoize(earlier, password, () => {
      const name = earlier.size === 0 ? base : `${base}_${earlier.size + 1}`;
      this.passwords.set(name, source);
      return new FromEnvironment(name);
    });
  }
}

/** Reads one host's variables. A password leaves this class only as the name of a variable of the environment. */
export class HostVariables {
  #references = 0;

  constructor(
    readonly host: AnsibleHost,
    private readonly builtIn: Readonly<Record<string, string>>,
    private readonly log: ImportLog,
  ) {}

  /** The first of `names` that is set. */
  setAs(...names: string[]): string | undefined {
    return names.find((name) => (this.#written(name) ?? '') !== '');
  }

  /** The value of the first of `names` that is set, unless it holds a password or more Jinja than `{{ name }}`. */
  take(...names: string[]): unknown {
    const name = this.setAs(...names);
    if (name === undefined) return undefined;
    try {
      this.#references = 0;
      const value = this.#expand(this.#written(name));
      if (holdsPassword(value)) throw new Unusable('it may hold a password');
      this.log.used.add(name);
      return value;
    } catch (error) {
      if (!(error instanceof Unusable)) throw error;
      this.refuse(name, error.message);
      return undefined;
    }
  }

  /** As `take`, for text that must fit `pattern`. */
  text(pattern: RegExp, ...names: string[]): string | undefined {
    const value = this.take(...names);
    if (value === undefined) return undefined;
    if ((typeof value === 'string' || typeof value === 'number') && pattern.test(String(value))) return String(value);
    this.refuse(this.setAs(...names) ?? '', 'its value is not valid');
    return undefined;
  }

  password(base: string, ...names: string[]): FromEnvironment | undefined {
    const name = this.setAs(...names);
    if (name === undefined) return undefined;
    this.log.used.add(name);
    const written = this.#written(name);
    const known = typeof written === 'string' ? ENVIRONMENT.exec(written)?.[1] : undefined;
    if (known !== undefined) return new FromEnvironment(known);
    // One template may give each host a password of its own.
    const meant =
      typeof written === 'string' &&
      written.replace(REFERENCE, (all, path: string) => all + JSON.stringify(this.#lookUp(path)));
    return this.log.placeholder(base, meant || written, `${name} of ${this.host.name}`);
  }

  refuse(name: string, reason: string): void {
    this.log.reasons.set(name, reason);
  }

  #written(name: string): unknown {
    return this.host.sets.findLast(({ values }) => values.has(name))?.values.get(name);
  }

  #lookUp(path: string): unknown {
    const [name = '', ...keys] = path.split('.');
    return valueAt(this.#written(name) ?? valueAt(this.builtIn, [name]), keys);
  }

  #expand(value: unknown, enclosing: readonly unknown[] = []): unknown {
    if (enclosing.includes(value)) throw new Unusable('it contains itself');
    if (Array.isArray(value)) return value.map((item) => this.#expand(item, [...enclosing, value]));
    if (isMap(value)) return mapValues(value, (item) => this.#expand(item, [...enclosing, value]));
    if (typeof value !== 'string') return value;
    if (value.startsWith(VAULT)) throw new Unusable('it is in a vault');
    if (/\{[{%#]/.test(value.replace(REFERENCE, ''))) throw new Unusable('it is written in Jinja');
    const [whole] = value.matchAll(REFERENCE);
    if (whole?.[0] === value) return this.#follow(whole[1] ?? '');
    return value.replace(REFERENCE, (_, path: string) => {
      const part = this.#follow(path);
      if (typeof part === 'string' || typeof part === 'number') return String(part);
      throw new Unusable(`${path} is not text`);
    });
  }

  #follow(path: string): unknown {
    if (holdsPassword({ [path]: 'x' })) throw new Unusable('it may hold a password');
    if (++this.#references > MAX_REFERENCES) throw new Unusable('it refers to itself');
    const value = this.#lookUp(path);
    if (value === undefined) throw new Unusable(`it needs ${path}, which is not set`);
    this.log.used.add(path);
    return this.#expand(value);
  }
}

function holdsPassword(value: unknown): boolean {
  if (Array.isArray(value)) return value.some(holdsPassword);
  if (isMap(value)) {
    // kubeadm writes a flag as { name, value }.
    const keys = [...Object.keys(value), ...(typeof value['name'] === 'string' ? [value['name']] : [])];
    return keys.some((key) => holdsPassword(`${key}=x`)) || holdsPassword(Object.values(value));
  }
  if (typeof value !== 'string') return false;
  const flags = value.replace(/(--[\w-]+)\s+(?=[^\s-])/g, '$1=');
  return CREDENTIALS.test(value) || maskPasswords(flags) !== flags;
}
