import type { Host } from '../../config/inventory.ts';
import type { Layer } from '../../config/scope.ts';
import { memoize } from '../../memoize.ts';
import { expressionsIn } from '../evaluate/expressions.ts';

/**
 * Sorts hosts into classes. Those of one class have the same roles, and variables of the same names that refer to the
 * same others. So whatever reads none of a host's own values comes out the same for its whole class.
 */
export class HostClasses {
  readonly #ofHost = new Map<Host, string>();
  readonly #ofLayer = new Map<Layer, number>();
  readonly #numbers = new Map<string, number>();

  of(host: Host): string {
    return memoize(this.#ofHost, host, () => {
      const layers = host.vars.map((layer) => memoize(this.#ofLayer, layer, () => this.#numberOf(layer)));
      return JSON.stringify([layers, host.roles.map(({ at }) => at.offset)]);
    });
  }

  #numberOf({ values }: Layer): number {
    const outline = Object.entries(values).map(([name, value]) => [
      name,
      expressionsIn(value).map(({ references }) => references),
    ]);
    return memoize(this.#numbers, JSON.stringify(outline), () => this.#numbers.size);
  }
}
