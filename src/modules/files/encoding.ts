import { isUtf8 } from 'node:buffer';

/** A byte that is not part of valid UTF-8 is carried as this plus its value: half of a pair, which no real text holds. */
const STRAY_BYTE_BASE = 0xdc00;
const STRAY_BYTE = /([\udc80-\udcff])/u;

/** Reads UTF-8 so that `encodeText` gives the same bytes back, whatever the encoding really was. */
export function decodeText(bytes: Buffer): string {
  if (isUtf8(bytes)) return bytes.toString();
  const sequence = /[\xc2-\xdf][\x80-\xbf]|[\xe0-\xef][\x80-\xbf]{2}|[\xf0-\xf4][\x80-\xbf]{3}|[\x80-\xff]/g;
  return bytes.toString('latin1').replace(sequence, (match) => {
    const part = Buffer.from(match, 'latin1');
    return isUtf8(part) ? part.toString() : String.fromCharCode(...[...part].map((byte) => STRAY_BYTE_BASE + byte));
  });
}

export function encodeText(text: string): Buffer {
  if (!STRAY_BYTE.test(text)) return Buffer.from(text);
  const parts = text.split(STRAY_BYTE);
  return Buffer.concat(
    parts.map((part, i) => (i % 2 === 0 ? Buffer.from(part) : Buffer.of(part.charCodeAt(0) - STRAY_BYTE_BASE))),
  );
}
