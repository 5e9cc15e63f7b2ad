const RESPONSE_CODES = ['NOERROR', 'FORMERR', 'SERVFAIL', 'NXDOMAIN', 'NOTIMP', 'REFUSED'];
const HEADER_BYTES = 12;

/** Asks for a name's IPv4 address. */
export function dnsQuestion(name: string): Buffer {
  const header = Buffer.alloc(HEADER_BYTES);
  header.writeUInt16BE(0x0100, 2); // recursion desired
  header.writeUInt16BE(1, 4); // one question
  const labels = name.split('.').map((label) => Buffer.from([label.length, ...Buffer.from(label)]));
  return Buffer.concat([header, ...labels, Buffer.from([0, 0, 1, 0, 1])]);
}

/** Undefined if the reply holds an answer. */
export function dnsComplaint(reply: Buffer): string | undefined {
  if (reply.length < HEADER_BYTES) return 'a reply that is cut short';
  const code = reply.readUInt8(3) % 16;
  if (code !== 0) return RESPONSE_CODES[code] ?? `code ${code}`;
  return reply.readUInt16BE(6) > 0 ? undefined : 'no address';
}
