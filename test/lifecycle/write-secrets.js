// A client of the API. Usage: write-secrets.js ADDRESS KUBECONFIG
// It creates one Secret after another, and prints each write that is acknowledged as a line of JSON.
import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { request } from 'node:https';
import { json } from 'node:stream/consumers';
import { setTimeout as sleep } from 'node:timers/promises';
import { parse } from 'yaml';

const [host, kubeconfig] = process.argv.slice(2);
const { clusters, users } = parse(readFileSync(kubeconfig, 'utf8'));
const connection = {
  host,
  port: 6443,
  // Each write goes to whichever master holds the address then.
  agent: false,
  ca: Buffer.from(clusters[0].cluster['certificate-authority-data'], 'base64'),
  cert: Buffer.from(users[0].user['client-certificate-data'], 'base64'),
  key: Buffer.from(users[0].user['client-key-data'], 'base64'),
};

async function write(name) {
  const sentAt = Date.now();
  const sent = request({
    ...connection,
    method: 'POST',
    path: '/api/v1/namespaces/writes/secrets',
    headers: { 'content-type': 'application/json' },
    signal: AbortSignal.timeout(3000),
  });
  sent.end(JSON.stringify({ metadata: { name }, stringData: { name } }));
  const [response] = await once(sent, 'response');
  const { metadata } = await json(response);
  if (response.statusCode === 201)
    console.log(JSON.stringify({ name, sentAt, ackedAt: Date.now(), revision: Number(metadata.resourceVersion) }));
}

for (let count = 1; ; count++) {
  // A write that fails was not acknowledged, so the cluster may keep it or not.
  await write(`write-${count}`).catch(() => undefined);
  await sleep(400);
}
