import { inline } from '../text.ts';
import type { GraphOutline } from './outline.ts';

const LINE_LENGTH = 90;
const WAIT_COLOUR = '#4353d9';

export const FORMATS = { mermaid, dot };

function mermaid({ lanes, arrows }: GraphOutline): string[] {
  // Mermaid reads Markdown, HTML, formulas and icons in a label, so only plain characters stay as they are.
  const text = (raw: string): string =>
    shortened(raw).replace(/[^\p{L}\p{N} ,…'/?.:()-]|:(?! )|\.(?!\w)|(?<!\w)-/gu, (one) => `#${codeOf(one)};`);
  const label = ([title = '', ...rest]: string[]): string => [`<b>${text(title)}</b>`, ...rest.map(text)].join('<br>');
  return [
    ...['---', 'config: { flowchart: { wrappingWidth: 700 } }', '---'],
    'flowchart TD',
    ...lanes.flatMap(({ title, boxes }, index) => [
      `  subgraph lane${index}["${text(title)}"]`,
      ...boxes.map(({ id, lines }) => `    ${id}["${label(lines)}"]`),
      '  end',
    ]),
    ...arrows.map(({ from, to, label: wait }) => `  ${from} ${wait ? `-.->|"${text(wait)}"|` : '-->'} ${to}`),
  ];
}

function dot({ lanes, arrows }: GraphOutline): string[] {
  // Graphviz reads backslashes in labels of either kind.
  const text = (raw: string): string =>
    shortened(raw).replace(/[&<>"\\]/g, (one) => (one === '\\' ? '\\\\' : `&#${codeOf(one)};`));
  const label = ([title = '', ...rest]: string[]): string =>
    [`<b>${text(title)}</b>`, ...rest.map(text)].map((line) => `${line}<br align="left"/>`).join('');
  const waiting = `style=dashed, color="${WAIT_COLOUR}", fontcolor="${WAIT_COLOUR}"`;
  return [
    'digraph kprov {',
    '  graph [fontname="Helvetica", style=rounded, color=gray, labeljust=l, newrank=true, ranksep=0.3]',
    '  node [fontname="Helvetica", fontsize=11, shape=box, style="rounded,filled", fillcolor="#f5f6f8"]',
    '  edge [fontname="Helvetica", fontsize=10]',
    ...lanes.flatMap(({ title, boxes }, index) => [
      `  subgraph cluster_${index} {`,
      `    label=<${text(title)}>`,
      ...boxes.map(({ id, lines }) => `    ${id} [label=<${label(lines)}>]`),
      '  }',
    ]),
    ...arrows.map(
      ({ from, to, label: wait }) => `  ${from} -> ${to}${wait ? ` [label=< ${text(wait)}>, ${waiting}]` : ''}`,
    ),
    '}',
  ];
}

function shortened(raw: string): string {
  const characters = Array.from(inline(raw));
  return characters.slice(0, LINE_LENGTH).join('') + (characters.length > LINE_LENGTH ? '…' : '');
}

function codeOf(character: string): number {
  return character.codePointAt(0) ?? 0;
}
