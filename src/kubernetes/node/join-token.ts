import { randomBytes } from 'node:crypto';
import type { Change, HostWriter } from '../../modules/module.ts';
import { sh } from '../../remote/script.ts';
import { fields, Type } from '../../schema/types.ts';
import { ask, deletion, list, send, strategicPatch } from '../clients/api.ts';
import { tokenDescription } from '../clients/kubeadm-config.ts';
import { isReady, NODES, SYSTEM, type Node, type Secret } from '../model/objects.ts';
import { oneOf, roleModule, step } from '../role/module.ts';

const SECRETS = `${SYSTEM}/secrets`;
const TOKEN_TYPE = 'bootstrap.kubernetes.io/token';
const LIFETIME_SECONDS = 15 * 60;

async function create(master: HostWriter, node: string): Promise<{ token: string }> {
  const [id, secret] = [randomBytes(3).toString('hex'), randomBytes(8).toString('hex')];
  master.conceal(secret);
  // The API server judges the expiry by its own clock.
  const now = Number(await master.run(sh`date +%s`));
  const stringData = {
    description: tokenDescription(node),
    'token-id': id,
    'token-secret': secret,
    expiration: new Date((now + LIFETIME_SECONDS) * 1000).toISOString(),
    'usage-bootstrap-authentication': 'true',
    'auth-extra-groups': 'system:bootstrappers:kubeadm:default-node-token',
  };
  await send(master, {
    method: 'POST',
    path: SECRETS,
    body: { metadata: { name: `bootstrap-token-${id}` }, type: TOKEN_TYPE, stringData },
  });
  return { token: `${id}.${secret}` };
}

/**
 * kubeadm refuses the name of a Ready node, and a wiped one looks Ready for most of a minute. Saying what the node
 * controller is about to say keeps the Node with its labels, cordon and pod range, which deleting it would lose.
 */
export function markDown(node: string): Change {
  const conditions = [
    { type: 'Ready', status: 'Unknown', reason: 'NodeStatusUnknown', message: 'The node is joining again.' },
  ];
  return {
    summary: `mark the earlier Node ${node} as down`,
    apply: (master) => strategicPatch(master, `${NODES}/${node}/status`, { status: { conditions } }),
  };
}

/** It always makes a new one. */
const present = step({
  params: { node: Type.String() },
  result: fields({ token: Type.String() }),
  probe: ({ node }, master) => ask<Node>(master, `${NODES}/${node}`),
  diff: ({ node }, { body: earlier }) => ({
    changes: [
      ...(earlier && isReady(earlier) ? [markDown(node)] : []),
      { summary: `create a join token for ${node}`, apply: (master) => create(master, node) },
    ],
  }),
});

const absent = step({
  params: { node: Type.String() },
  probe: (_, master) => list<Secret>(master, `${SECRETS}?fieldSelector=type%3D${TOKEN_TYPE}`),
  diff: ({ node }, tokens) => ({
    changes: tokens
      .filter(({ data }) => Buffer.from(data?.['description'] ?? '', 'base64').toString() === tokenDescription(node))
      .map(({ metadata }) => deletion(`revoke the join token of ${node}`, `${SECRETS}/${metadata.name}`)),
  }),
});

export const joinToken = roleModule(
  {
    name: 'kubernetes_join_token',
    summary: "Makes a short-lived token for one node, or revokes that node's tokens. It runs on a master.",
  },
  oneOf('state', { present, absent }),
);
