import { createHash } from 'node:crypto';
import { parseDocument, stringify, visit } from 'yaml';
import { checkWrittenSize } from '../limits.ts';
import { marked, parseJson, revive, writeExactly, type Replacer } from '../numerals.ts';
import { ValueError } from '../values.ts';
import type { Arguments } from './arguments.ts';
import { define, type Definitions } from './definition.ts';
import { transform } from './text.ts';

function write(
  args: Arguments,
  format: 'JSON' | 'YAML',
  writer: (value: unknown, replacer: Replacer) => string,
): string {
  const reference = args.reference(0);
  const value = args.read(0, reference);
  checkWrittenSize(value);
  const place = { lookup: args.variables, name: String(reference.path.at(-1)) };
  return writeExactly(format, place, (replacer) => writer(value, replacer));
}

function toJson(args: Arguments): string {
  return write(args, 'JSON', (value, replacer) => JSON.stringify(value, replacer, args.has(1) ? args.integer(1) : 0));
}

/** Quotes whatever YAML 1.1, which Kubernetes reads, or 1.2 would take for another type. */
function toYaml(args: Arguments): string {
  const options = { compat: 'yaml-1.1', lineWidth: 0, aliasDuplicateObjects: false };
  return write(args, 'YAML', (value, replacer) => stringify(value, replacer, options));
}

function fromYaml(text: string): unknown {
  const document = parseDocument(text, { merge: true, logLevel: 'error', resolveKnownTags: false });
  if (document.errors[0]) throw document.errors[0];
  visit(document, {
    Scalar(place, node) {
      const { value, source = '' } = node;
      if (typeof value !== 'number' || String(value) === source || !/\d/.test(source)) return;
      node.value = place === 'key' ? source : marked(source);
    },
  });
  return document.toJS({ reviver: revive });
}

/** A command's output holds half a surrogate pair for each byte that was not UTF-8. */
function utf8(text: string): Buffer {
  if (!/\p{Surrogate}/u.test(text)) return Buffer.from(text);
  throw new ValueError('the text holds bytes that are not UTF-8', 'let the command itself encode or hash its output');
}

/** Drops the parser's message, which quotes the text. */
function parsing(format: string, read: (text: string) => unknown): (text: string) => unknown {
  return (text) => {
    try {
      return read(text) ?? null;
    } catch {
      throw new ValueError(`the text is not valid ${format}`);
    }
  };
}

export const formats: Definitions = {
  toJson: define('value [width]', 'JSON on one line, or indented by width.', toJson),
  toYaml: define('value', 'Block YAML, ending in a newline.', toYaml),
  fromJson: transform('The data in JSON text.', parsing('JSON', parseJson)),
  fromYaml: transform('The data in a YAML document.', parsing('YAML', fromYaml)),
  base64: transform('The text in base64.', (text) => utf8(text).toString('base64')),
  fromBase64: transform(
    'The UTF-8 text that base64 encodes.',
    parsing('base64 of UTF-8 text', (text) =>
      new TextDecoder('utf-8', { fatal: true, ignoreBOM: true }).decode(Buffer.from(atob(text), 'latin1')),
    ),
  ),
  sha256: transform('The SHA-256 digest, in hexadecimal.', (text) =>
    createHash('sha256').update(utf8(text)).digest('hex'),
  ),
};
