import type { ErrorCode } from 'yaml';
import {
  InputError,
  textAt,
  wholeOf,
  type Diagnostic,
  type Location,
  type Problems,
  type SourceFile,
} from '../diagnostics/diagnostic.ts';
import { isInPassword } from '../diagnostics/passwords.ts';
import { didYouMean } from '../diagnostics/suggest.ts';
import { BOOLEAN_WORDS } from '../schema/coerce.ts';
import { isMap } from '../schema/types.ts';
import { isTemplate, Template } from '../template/template.ts';
import { UNKNOWN } from './scope.ts';
import { SECRET_TAGS, type Secrets } from './secrets.ts';
import { Sourced } from './sourced.ts';
import type { UnquotedNumbers } from './unquoted-numbers.ts';
import { MAX_DEPTH, parseSyntax, type Syntax } from './yaml-syntax.ts';

const TOO_DEEP = `values are nested more than ${MAX_DEPTH} deep`;
/** Counted with aliases expanded. */
const MAX_VALUES = 5_000_000;
const USE_AGE = 'encrypt each value with "kprov secret encrypt", which writes !age';
const LITERAL_TAGS = ['!unsafe', 'tag:yaml.org,2002:str'];

type Scalar = Extract<Syntax, { kind: 'scalar' }>;

/** What the files of one project add to as they are read. */
export interface Reading {
  secrets: Secrets;
  problems: Problems;
  unquoted: UnquotedNumbers;
}

const SYNTAX_ERRORS: Partial<Record<ErrorCode, Pick<Diagnostic, 'message' | 'hint'>>> = {
  MULTIPLE_DOCS: { message: 'the file holds more than one YAML document', hint: 'remove this "---"' },
  RESOURCE_EXHAUSTION: { message: TOO_DEEP },
  TAB_AS_INDENT: { message: 'YAML cannot be indented with tabs', hint: 'use spaces' },
  BLOCK_AS_IMPLICIT_KEY: {
    message: 'a map cannot start here',
    hint: 'quote text that holds ": ", and indent the keys of one map alike',
  },
};

/**
 * Parses one of the user's YAML files. A value that is wrong is reported and stands as `UNKNOWN`, so that the rest
 * gets checked. The result is undefined if the file cannot be understood at all.
 */
export function parseYaml(source: SourceFile, reading: Reading): Sourced | undefined {
  const file = { path: source.path, text: source.text.replace(/\r\n?/g, '\n') };
  return reading.problems.attempt(() => new Converter(file, reading).document(syntaxOf(file)), wholeOf(file));
}

function syntaxOf(file: SourceFile): Syntax | null {
  if (file.text.startsWith('$ANSIBLE_VAULT')) {
    throw new InputError({ message: 'kprov cannot open an Ansible vault', at: wholeOf(file), hint: USE_AGE });
  }
  if (file.text.startsWith('```')) {
    throw new InputError({
      message: "this is Markdown's code fence",
      at: wholeOf(file),
      hint: 'remove both ``` lines',
    });
  }
  const parsed = parseSyntax(file.text);
  if ('root' in parsed) return parsed.root;
  const { message, code, offset } = parsed.error;
  throw new InputError(withoutPassword({ message, ...SYNTAX_ERRORS[code], at: { file, offset, length: 1 } }));
}

/** A password that reads as a tag, an alias or a template would be quoted by the message about that. */
function withoutPassword(problem: Diagnostic): Diagnostic {
  if (!problem.at || !isInPassword(problem.at)) return problem;
  const hint = `write it as !unsafe 'TEXT', or use ${SECRET_TAGS.join(', ')}`;
  return { message: 'this password cannot be read as it is written', at: problem.at, hint };
}

/** A number stays text if it would not be written back the same: 1.30, 0644. */
export function plainScalar(text: string): unknown {
  if (['', '~', 'null', 'Null', 'NULL'].includes(text)) return null;
  if (Number.isFinite(Number(text)) && String(Number(text)) === text) return Number(text);
  return BOOLEAN_WORDS.get(text.toLowerCase()) ?? text;
}

class Converter {
  readonly #anchors = new Map<string, { value: Sourced; size: number }>();
  #size = 0;

  constructor(
    private readonly file: SourceFile,
    private readonly reading: Reading,
  ) {}

  document(root: Syntax | null): Sourced {
    return this.#convert(root, { file: this.file, offset: 0, length: 0 }, 0);
  }

  #locate({ start, end }: Syntax): Location {
    return { file: this.file, offset: start, length: end - start };
  }

  #convert(node: Syntax | null, near: Location, depth: number): Sourced {
    if (!node) return new Sourced(null, near);
    const at = this.#locate(node);
    if (depth > MAX_DEPTH) throw new InputError({ message: TOO_DEEP, at });
    if (node.kind === 'alias') return this.#alias(node.name, at);
    const sizeBefore = this.#size++;
    let value: Sourced;
    if (node.kind === 'scalar') {
      value = new Sourced(this.#scalarOrUnknown(node, at), at, node.text);
    } else if (node.tag?.startsWith('!')) {
      throw new InputError({ message: `${node.tag} applies to text, not to a list or map`, at });
    } else if (node.kind === 'map') {
      value = this.#map(node.pairs, at, depth);
    } else {
      const items = node.items.map((item, index) => this.#part(String(index), item, at, depth));
      const parts = new Map(items.map((item, index) => [String(index), item]));
      value = new Sourced(
        items.map((item) => item.value),
        at,
        undefined,
        parts,
      );
    }
    if (node.anchor) this.#anchors.set(node.anchor, { value, size: this.#size - sizeBefore });
    return value;
  }

  #part(key: string, node: Syntax | null, near: Location, depth: number): Sourced {
    const part = this.#convert(node, near, depth + 1);
    if (node?.kind === 'scalar') this.reading.unquoted.note(node.text, key, !node.plain || !!node.tag, part.at);
    return part;
  }

  #alias(name: string, at: Location): Sourced {
    const anchor = this.#anchors.get(name);
    if (!anchor) {
      const hint = didYouMean(name, this.#anchors.keys()) ?? 'quote text that starts with *';
      throw new InputError(withoutPassword({ message: `no anchor &${name} is complete before this alias`, at, hint }));
    }
    this.#size += anchor.size;
    if (this.#size > MAX_VALUES) throw new InputError({ message: `aliases expand to over ${MAX_VALUES} values`, at });
    return anchor.value;
  }

  #scalarOrUnknown(node: Scalar, at: Location): unknown {
    try {
      return this.#scalar(node, at);
    } catch (error) {
      if (!(error instanceof InputError)) throw error;
      this.reading.problems.add(...error.diagnostics.map(withoutPassword));
      return UNKNOWN;
    }
  }

  #scalar({ tag, plain, text }: Scalar, at: Location): unknown {
    if (tag === undefined) {
      if (isTemplate(text)) return new Template(text, at);
      return plain ? plainScalar(text) : text;
    }
    if (LITERAL_TAGS.includes(tag)) return text;
    const secretTag = SECRET_TAGS.find((known) => known === tag);
    if (secretTag) return this.reading.secrets.declare(secretTag, text, at);
    const hint =
      tag === '!vault'
        ? USE_AGE
        : (didYouMean(tag, SECRET_TAGS) ?? `the tags are ${SECRET_TAGS.join(', ')} and !unsafe`);
    throw new InputError({ message: `unknown tag ${tag}`, at, hint });
  }

  #map(pairs: (Syntax | null)[][], at: Location, depth: number): Sourced {
    const parts = new Map<string, Sourced>();
    const merged: Sourced[] = [];
    const { problems } = this.reading;
    for (const [key, value = null] of pairs) {
      if (key?.kind !== 'scalar') {
        const hint = 'quote a value that starts with a mustache: "{{ name }}"';
        problems.add({ message: 'a key must be text', at, hint });
        return new Sourced(UNKNOWN, at, textAt(at));
      }
      const [name, keyAt] = [key.text, this.#locate(key)];
      const part = this.#part(name, value, keyAt, depth).underKey(keyAt);
      const earlier = parts.get(name)?.keyAt;
      if (name === '<<' && key.plain) merged.push(...part.items());
      else if (name.includes('{{')) problems.add({ message: 'a key cannot be a template', at: keyAt });
      else if (!earlier) parts.set(name, part);
      else {
        const related = [{ message: 'first here', at: earlier }];
        problems.add({ message: `the key "${name}" appears twice`, at: keyAt, related });
      }
    }
    for (const base of merged) {
      if (!isMap(base.value)) throw base.error('only maps can be merged with <<');
      for (const [name, part] of base.parts) if (!parts.has(name)) parts.set(name, part);
    }
    return Sourced.map(parts, at);
  }
}
