// Turns a schema that kprov validates with into one for editors.
import { describe } from '../src/schema/validate.ts';
import { mapValues } from '../src/schema/types.ts';

const TEMPLATE = '\\{\\{';
const BOOLEAN_WORD = '^(yes|no|on|off)$';

/**
 * Editors do not coerce as kprov does, so this spells out what it accepts: templates, lone values, numbers as text.
 * A union becomes a list of types, since yaml-language-server garbles the hover text of an `anyOf`.
 * `refer` gives the reference that stands for a part, if there is one.
 */
export function lenient(schema, refer = () => undefined) {
  if (typeof schema !== 'object') return schema;
  const notes = { ...hoverText(schema), ...('default' in schema && { default: schema.default }) };
  const reference = refer(schema);
  const forms = formsOf(schema);
  if (reference) return { ...notes, allOf: [reference] };
  if (forms.some(({ type, enum: choices }) => !type && !choices)) return notes;
  return { ...notes, ...textRules(forms, schema), ...collectionRules(forms, (part) => lenient(part, refer)) };
}

/** The kinds of value that fit. One item may stand for a list. */
function formsOf(schema) {
  return schema.anyOf?.flatMap(formsOf) ?? [schema, ...(schema.type === 'array' ? formsOf(schema.items ?? {}) : [])];
}

function textRules(forms, schema) {
  const texts = forms.filter(({ type, enum: choices }) => type === 'string' && !choices);
  const types = new Set(forms.flatMap(({ type, enum: choices }) => (choices ? [] : type)));
  const choices = forms.flatMap((form) => form.enum ?? []);
  if (texts.length > 0) types.add('number').add('boolean');
  const patterns = [TEMPLATE, ...texts.map(({ pattern }) => pattern), ...(types.has('boolean') ? [BOOLEAN_WORD] : [])];
  const rules = { type: [...new Set([...types, 'string', 'null'])] };
  // Editors complete from the examples.
  const examples = choices.length > 0 ? choices : undefined;
  if (patterns.includes(undefined)) return { ...rules, examples };
  const pattern = patterns.join('|');
  if (examples) return { examples, if: { ...rules, pattern }, else: { enum: choices } };
  const { minimum, maximum } = forms.find(({ type }) => type === 'integer' || type === 'number') ?? {};
  return { ...rules, minimum, maximum, pattern, patternErrorMessage: `It must be ${describe(schema)}.` };
}

function collectionRules(forms, convert) {
  const { properties, additionalProperties, required } = forms.find(({ type }) => type === 'object') ?? {};
  const { items } = forms.find(({ type }) => type === 'array') ?? {};
  return {
    properties: properties && mapValues(properties, convert),
    additionalProperties: convert(additionalProperties),
    required: required?.length > 0 ? required : undefined,
    items: convert(items),
  };
}

/** The manual's relative links lead nowhere in an editor. */
export function hoverText({ description }) {
  if (description === undefined) return {};
  const text = description.replace(/\[([^\]]*)\]\(([^)#]*)[^)]*\)/g, '$1 (docs/$2)');
  return { description: text, ...(text.includes('`') && { markdownDescription: text }) };
}
