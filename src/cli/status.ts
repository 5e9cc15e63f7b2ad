import { Fleet } from '../engine/hosts/fleet.ts';
import { readerFor } from '../engine/hosts/host-access.ts';
import { ROOT } from '../engine/hosts/session.ts';
import { splitOff, statusRows, type NodeStatus } from '../kubernetes/health/status.ts';
import type { InventoryHost } from '../kubernetes/model/inventory-host.ts';
import { observeNode } from '../kubernetes/observe/node.ts';
import { messageOf } from '../message-of.ts';
import { jsonLine, printable } from '../report/text.ts';
import { clusterHosts } from './cluster-hosts.ts';
import { EXIT } from './exit.ts';
import { exitOnInterrupt } from './interrupts.ts';
import { load } from '../load.ts';
import { EMPTY_SUMMARY, type ProjectOptions } from './options.ts';
import { terminalPrompter } from './prompter.ts';

const COLUMNS: readonly [keyof NodeStatus, string][] = [
  ['name', 'NODE'],
  ['role', 'ROLE'],
  ['status', 'STATUS'],
  ['address', 'ADDRESS'],
  ['version', 'VERSION'],
  ['runtime', 'RUNTIME'],
  ['certificatesExpire', 'CERTIFICATES UNTIL'],
];

export async function statusCommand(path: string, flags: ProjectOptions): Promise<number> {
  const { inventory, secrets } = await load(path, flags);
  const nodes = clusterHosts(inventory);
  exitOnInterrupt();
  await secrets.fetch();
  const fleet = new Fleet(inventory, { lock: false, prompter: terminalPrompter() });
  const notes = new Set<string>();
  const reading = nodes.map(async ({ host, node }): Promise<InventoryHost> => {
    try {
      const session = await fleet.open(host);
      if (session.writer) notes.add(`${session.writer} is changing these hosts right now`);
      const reader = readerFor(fleet, session, ROOT, { notBefore: () => 0 });
      return { ...node, state: await observeNode(reader, node.role, 'status') };
    } catch (error) {
      notes.add(`${host.name}: ${messageOf(error)}`);
      return node;
    }
  });
  const hosts = await Promise.all(reading).finally(() => fleet.close());
  const rows = statusRows(inventory.name, hosts);
  const unreachable = hosts.filter(({ state }) => !state).length;
  const split = splitOff(inventory.name, hosts);
  if (split.length > 0)
    notes.add(
      `the cluster is split: it was restored without ${split.join(', ')}. kprov apply cleans the old masters that the inventory lists`,
    );
  const events = [
    ...rows.map((row) => ({ type: 'node', ...row })),
    { ...EMPTY_SUMMARY, ok: hosts.length - unreachable, failed: split.length, unreachable },
  ];
  process.stdout.write(flags.json ? events.map(jsonLine).join('') : table(rows));
  for (const note of notes) process.stderr.write(`${printable(note)}\n`);
  return unreachable + split.length > 0 ? EXIT.failure : EXIT.success;
}

function table(rows: readonly NodeStatus[]): string {
  const cells = [
    COLUMNS.map(([, title]) => title),
    ...rows.map((row) => COLUMNS.map(([key]) => printable(row[key] ?? ''))),
  ];
  const widths = COLUMNS.map((_, column) => Math.max(...cells.map((row) => row[column]?.length ?? 0)));
  const lines = cells.map((row) => row.map((cell, column) => cell.padEnd(widths[column] ?? 0)).join('  '));
  return lines.map((line) => `${line.trimEnd()}\n`).join('');
}
