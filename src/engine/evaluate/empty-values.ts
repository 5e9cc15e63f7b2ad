import { posix } from 'node:path';
import type { Resolved } from '../../config/scope.ts';
import type { ActionTask } from '../../config/task.ts';
import { InputError } from '../../diagnostics/diagnostic.ts';
import { tidyPath } from '../../modules/files/paths.ts';
import type { SelectorKind, Selectors } from '../../modules/selectors.ts';
import { textsIn } from '../../schema/types.ts';
import { emptyValueGap, GAP, isEmptyValue, type Gap, type Gaps } from '../../template/provenance.ts';
import { Template } from '../../template/template.ts';
import { argumentsOf, commandsIn } from './shell-words.ts';

/** Folders that many programs share. An empty prefix or suffix is not taken to mean one of them. */
const SHARED_FOLDER = new RegExp(
  '^/(bin|boot|dev|etc|home|lib|lib64|media|mnt|opt|proc|root|run|sbin|srv|sys|tmp' +
    '|usr(/local)?(/(bin|etc|include|lib|lib64|sbin|share|src))?' +
    '|var(/(backups|cache|lib|local|log|mail|opt|run|spool|tmp|www))?)?$',
);

/** Programs, each with the argument that makes it remove or change many files. */
const RECURSIVE_COMMANDS: readonly [program: RegExp, argument: RegExp][] = [
  [/^rm$/, /^-[a-z]*r|^--recursive$|\*/i],
  [/^(chmod|chown|chgrp|chattr|chcon|restorecon|setfacl)$/, /^-[a-zA-Z]*R|^--recursive$|\*/],
  [/^find$/, /^-(delete|exec|execdir)$/],
  [/^rsync$/, /^--(del|remove-source-files)/],
];

/** Whether a text selects more, or something else, because variables in it were empty. Their places are marked. */
const WIDENS: Record<SelectorKind, (marked: string) => boolean> = {
  tree: widensTree,
  destination: losesName,
  pattern: widensPattern,
  script: widensScript,
};

/** Throws if an empty value widens what the task removes or changes recursively. */
export function refuseEmptyValues(
  task: ActionTask,
  params: Readonly<Record<string, Resolved>>,
  selectorsOf: () => Selectors,
): void {
  if (!task.module.selectors) return;
  const gapsOf = (name: string): Gap[] => gapsIn(params[name], task.params[name]);
  if (Object.keys(params).every((name) => gapsOf(name).length === 0)) return;
  const selectors = Object.entries(selectorsOf());
  const scripts = selectors.flatMap(([name, kind]) => (kind === 'script' ? markedWords(params[name]) : []));
  for (const [name, kind] of selectors) {
    const param = params[name];
    if (!kind || !param) continue;
    // The folder of a script matters only if the script recurses. `/` as a whole is a folder that someone chose.
    if (kind === 'destination' && scripts.length > 0 && !scripts.some(isRecursive)) continue;
    if (kind === 'destination' && param.value === '/' && !param.gaps?.has('/')) continue;
    const gaps = gapsOf(name).filter(({ marked }) => WIDENS[kind](kind === 'script' ? markedWords(param) : marked));
    if (gaps.length === 0) continue;
    const causes = [...new Set(gaps.flatMap((gap) => gap.causes))].join(' and ');
    const shown = kind === 'script' ? 'this recursive command' : `${name} ${JSON.stringify(param.value)}`;
    throw new InputError({
      message: `refusing ${shown}, because ${causes}`,
      hint: 'that would remove or change more than was meant; give it a value, or skip the task with when',
      at: task.paramsSource.get(name)?.at,
    });
  }
}

/** The gaps of a task's paths, under the spellings that its result may give them. */
export function gapsForResult(inputs: readonly Resolved[]): Gaps | undefined {
  const entries = inputs
    .flatMap(({ value, gaps }) => (gaps ? textsIn(value).flatMap((text) => gaps.get(text) ?? []) : []))
    .flatMap(({ marked, causes }) =>
      [marked, ...marked.split(/[\s"']+/)]
        .filter((part) => part.includes(GAP))
        .flatMap((part) => {
          const text = unmarked(part);
          const spellings = text.startsWith('/') ? [text, tidyPath(text)] : [text];
          return spellings.map((spelling) => [spelling, { marked: part, causes }] as const);
        }),
    );
  return entries.length > 0 ? new Map(entries) : undefined;
}

function gapsIn(param: Resolved | undefined, written: unknown): Gap[] {
  if (!param) return [];
  const { value, gaps } = param;
  if (written instanceof Template && typeof value === 'string' && isEmptyValue(value))
    return [gaps?.get(value) ?? emptyValueGap(written.text.replace(/^\{\{\s*|\s*\}\}$/g, ''), value)];
  if (typeof written !== 'object' || !(gaps ?? Array.isArray(value))) return [];
  return textsIn(value).flatMap((text, index) => {
    const item: unknown = Array.isArray(written) ? written[index] : written;
    const isEmpty = item instanceof Template && isEmptyValue(text);
    return gaps?.get(text) ?? (isEmpty ? emptyValueGap(`item ${index + 1}`, text) : []);
  });
}

function markedWords(param: Resolved | undefined): string {
  const mark = (text: string): string => param?.gaps?.get(text)?.marked ?? (isEmptyValue(text) ? GAP + text : text);
  return textsIn(param?.value).map(mark).join(' ');
}

function unmarked(marked: string): string {
  return marked.replaceAll(GAP, '');
}

/** Whether nothing but empty values is where a name should be. */
function isLost(name: string): boolean {
  return name.includes(GAP) && /^[\s.*]*$/.test(unmarked(name));
}

/** An empty prefix loses no name as long as one follows it, and neither does an empty part of a name. */
function losesName(marked: string): boolean {
  const [first = '', ...rest] = marked.split('/');
  if (rest.some(isLost) || (first.includes(GAP) && unmarked(first) === '~')) return true;
  return isLost(first) && rest.every((name) => isLost(GAP + name));
}

function widensTree(marked: string): boolean {
  if (losesName(marked)) return true;
  const text = unmarked(marked).trim();
  if (!text.startsWith('/')) return false;
  const path = tidyPath(posix.normalize(text).replace(/\/\*$/, ''));
  // In `{{ dir }}/data` the variable was meant to be the folder, as it is not in `{{ root }}/etc/app`.
  return SHARED_FOLDER.test(path) || (isLost(marked.split('/', 1).join()) && path.lastIndexOf('/') === 0);
}

/** A gap is harmless at the start of a word, or at the end of one that the pattern goes on to delimit. */
function widensPattern(marked: string): boolean {
  const [first = '', ...rest] = marked.split(new RegExp(`(?:${GAP} *)+`));
  return rest.some((after, index) => {
    const before = rest[index - 1] ?? first;
    if (/^(\w|\/.)/.test(after)) return false;
    const followsWord = /(?<!\\)\w[-_=:]?$/.test(before);
    return !followsWord || /^(\.?[*+]|\.?$)/.test(after);
  });
}

function recursiveArguments(words: readonly string[]): string[] {
  return RECURSIVE_COMMANDS.flatMap(([program, argument]) => {
    const args = argumentsOf(program, words) ?? [];
    return args.some((word) => argument.test(word)) ? args : [];
  });
}

function isRecursive(script: string): boolean {
  return commandsIn(script).some((words) => recursiveArguments(words).length > 0);
}

function widensScript(marked: string): boolean {
  if (!isRecursive(marked)) return false;
  // A word that is empty as a whole selects nothing, but without one `cd` goes home and `find` starts where it is.
  const widens = (word: string): boolean =>
    word.includes(GAP) &&
    unmarked(word) !== '' &&
    (widensTree(word) || word.includes(`${GAP}*`) || word.includes(`*${GAP}`));
  return commandsIn(marked).some((words) => {
    const args = recursiveArguments(words);
    const [folder = ''] = argumentsOf(args.length > 0 ? /^find$/ : /^cd$/, words) ?? [];
    return losesName(folder) || args.some(widens);
  });
}
