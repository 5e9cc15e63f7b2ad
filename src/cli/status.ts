import { Fleet } from '../engine/hosts/fleet.ts';
import { readerFor } from '../engine/hosts/host-access.ts';
import { ROOT } from '../engine/hosts/session.ts';
import { reportOf, splitOff, statusRows, type NodeStatus } from '../kubernetes/status.ts';
import { jsonLine, printable } from '../report/text.ts';
import { clusterHosts } from './cluster-hosts.ts';
import { EXIT } from './exit.ts';
import { exitOnInterrupt } from './interrupts.ts';
import { load } from '../load.ts';
import { EMPTY_SUMMARY, type ProjectOptions } from './options.ts';
import { terminalPrompter } from './prompter.ts';

const COLUMNS: Record<keyof NodeStatus, string> = {
  name: 'NODE',
  role: 'ROLE',
  status: 'STATUS',
  address: 'ADDRESS',
  version: 'VERSION',
  runtime: 'RUNTIME',
  certificatesExpire: 'CERTIFICATES UNTIL',
};

export async function statusCommand(path: string, flags: ProjectOptions): Promise<number> {
  const { inventory, secrets } = await load(path, flags);
  const nodes = clusterHosts(inventory);
  exitOnInterrupt();
  await secrets.fetch();
  const fleet = new Fleet(inventory, { lock: false, prompter: terminalPrompter() });
  const notes = new Set<string>();
  const reading = nodes.map(async ({ host, role }) => {
    try {
      const session = await fleet.open(host);
      if (session.writer) notes.add(`${session.writer} is changing these hosts right now`);
      return {
        name: host.name,
        role,
        report: await reportOf(readerFor(fleet, session, ROOT, { notBefore: () => 0 }), role === 'master'),
      };
    } catch (error) {
      notes.add(`${host.name}: ${(error as Error).message}`);
      return { name: host.name, role, report: undefined };
    }
  });
  const hosts = await Promise.all(reading).finally(() => fleet.close());
  const rows = statusRows(inventory.name, hosts);
  const unreachable = hosts.filter(({ report }) => !report).length;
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
  const keys = Object.keys(COLUMNS) as (keyof NodeStatus)[];
  const cells = [COLUMNS, ...rows].map((row) => keys.map((key) => printable(row[key] ?? '')));
  const widths = keys.map((_, column) => Math.max(...cells.map((row) => row[column]?.length ?? 0)));
  const lines = cells.map((row) => row.map((cell, column) => cell.padEnd(widths[column] ?? 0)).join('  '));
  return lines.map((line) => `${line.trimEnd()}\n`).join('');
}
