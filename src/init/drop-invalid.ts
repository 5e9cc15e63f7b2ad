import { isMap, isNode, isScalar, parseDocument, visit, type Document } from 'yaml';
import { InputError, type Diagnostic } from '../diagnostics/diagnostic.ts';
import type { DraftHost } from './draft.ts';
import { renderInventory, type Heading } from './render.ts';

/** The release that the test suite builds. */
export const PINNED_VERSION = '1.34.3';
export const OWN_FOLDER = 'give it a folder of its own: --output kprov/inventory.yml';

const VERSION = 'kubernetes_version';
/** In one pass. Each takes a walk through the document, and thousands of hosts may share one mistake. */
const MAX_TRACED = 20;

/**
 * Hands the inventory to `validate`, and takes the variables that it refuses out of `hosts`, until it passes.
 * Returns a note on each. Any other mistake is thrown.
 */
export async function dropInvalid(
  hosts: readonly DraftHost[],
  heading: Heading,
  validate: (content: string) => Promise<Diagnostic[]>,
): Promise<string[]> {
  for (const { vars } of hosts) vars[VERSION] ??= PINNED_VERSION;
  const content = renderInventory(hosts, heading);
  const mistakes = await validate(content);
  if (mistakes.length === 0) return [];

  const document = parseDocument(content, { uniqueKeys: false });
  const isOwn = ({ at }: Diagnostic): boolean => at?.file.text === content;
  const refused = new Map<string, string>();
  for (const { at, message } of mistakes.filter(isOwn).slice(0, MAX_TRACED)) {
    const name = at && variableAt(document, at.offset);
    if (name !== undefined && !refused.has(name)) refused.set(name, message);
  }
  if (hosts[0]?.vars[VERSION] === PINNED_VERSION) refused.delete(VERSION);
  if (refused.size === 0) {
    const hint = mistakes.every(isOwn) ? undefined : `kprov reads the roles and variables beside it, so ${OWN_FOLDER}`;
    // Its lines are of no use, since the file will not exist.
    const reasons = mistakes.map((one) => (isOwn(one) ? { message: one.message, hint: one.hint } : one));
    throw new InputError([{ message: 'the inventory would not be valid, and was not written', hint }, ...reasons]);
  }
  for (const { vars } of hosts) for (const name of refused.keys()) vars[name] = undefined;
  const notes = [...refused].map(([name, message]) => `Not carried over: ${name} (${message}).`);
  return [...notes, ...(await dropInvalid(hosts, heading, validate))];
}

/** The variable that is being set at this place in an inventory. */
function variableAt(document: Document, offset: number): string | undefined {
  let name: string | undefined;
  visit(document, {
    Pair(_, { key, value }) {
      if (!isScalar(key) || key.value !== 'vars' || !isMap(value) || !value.range) return undefined;
      if (offset < value.range[0] || offset >= value.range[1]) return visit.SKIP;
      const pair = value.items.findLast((item) => isNode(item.key) && (item.key.range?.[0] ?? 0) <= offset);
      name = isScalar(pair?.key) ? String(pair.key.value) : undefined;
      return visit.BREAK;
    },
  });
  return name;
}
