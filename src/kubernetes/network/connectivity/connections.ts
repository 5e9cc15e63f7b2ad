/** One thing that the test pod on the node `from` must be able to do. */
export type Connection =
  | { kind: 'pod'; from: string; to: string }
  | { kind: 'service'; from: string; address: string }
  | { kind: 'dns'; from: string; address: string; name: string };

export interface FailedConnection {
  connection: Connection;
  /** The address that was tried. */
  address: string;
  /** `large`: a small packet came back and a full one did not. `answer`: DNS replied, but with no address. */
  stage: 'reach' | 'large' | 'answer';
  message: string;
}

export interface ServiceAddresses {
  /** The address of the Service `kubernetes`, unless nothing in the cluster implements Services. */
  api: string | undefined;
  dns: { address: string; name: string } | undefined;
}

/** A ring, in which each node sends once and receives once. Connections that others depend on come first. */
export function connectionsAmong(nodes: readonly string[], { api, dns }: ServiceAddresses): Connection[] {
  const ring = nodes.map((from, i) => ({ kind: 'pod' as const, from, to: nodes[(i + 1) % nodes.length] ?? from }));
  return [
    ...ring.filter(({ from, to }) => from !== to),
    ...(api ? nodes.map((from): Connection => ({ kind: 'service', from, address: api })) : []),
    ...(dns ? nodes.map((from): Connection => ({ kind: 'dns', from, ...dns })) : []),
  ];
}

export function endsOf(connection: Connection): string[] {
  return connection.kind === 'pod' ? [connection.from, connection.to] : [connection.from];
}

/** `servers` are the nodes behind the connection's Service. */
export function describeFailure(
  { connection, address, stage }: FailedConnection,
  servers: readonly string[] = [],
): string {
  const source = `a pod on ${connection.from}`;
  const served = servers.length > 0 ? ` (served on ${servers.join(', ')})` : '';
  switch (connection.kind) {
    case 'pod':
      return `${source} cannot ${stage === 'large' ? 'exchange full-size packets with' : 'reach'} a pod on ${connection.to}`;
    case 'service':
      return `${source} cannot reach the Service kubernetes at ${address}${served}`;
    case 'dns':
      return `${source} cannot look up ${connection.name} through DNS at ${address}${served}`;
  }
}
