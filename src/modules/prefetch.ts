import type { HostReader, Reader } from './module.ts';

/** Asks now what the probe may want to know later, so that the question travels with its first ones. */
export function prefetch<Key>(host: HostReader, reader: Reader<Key, unknown>, key: Key): void {
  host.read(reader, key).catch(() => undefined);
}
