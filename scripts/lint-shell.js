// Runs shellcheck on all shell: the scripts that travel to hosts as POSIX sh, and those of the tests and CI.
import { execFileSync, spawnSync } from 'node:child_process';
import { copyFileSync, mkdtempSync, readFileSync, rmSync, statSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import ts from 'typescript';

const listed = execFileSync('git', ['ls-files', '--cached', '--others', '--exclude-standard'], { encoding: 'utf8' });
const files = listed.split('\n').filter((file) => statSync(file, { throwIfNoEntry: false })?.isFile());
const hasShebang = (file) => /^#!\/bin\/(ba)?sh\n/.test(readFileSync(file, 'latin1'));
const scripts = files.filter((file) => file.endsWith('.sh') || hasShebang(file));

/** Returns the findings, one for each line of output. */
function shellcheck(paths, ...options) {
  const { error, status, stdout, stderr } = spawnSync('shellcheck', ['--format=gcc', ...options, ...paths]);
  if (error || status > 1) throw new Error(`cannot run shellcheck: ${error?.message ?? stderr}`);
  return String(stdout).split('\n').filter(Boolean);
}

/** The `sh` templates of a source file, each on its own lines, with a quoted word for every value that is put in. */
function templatesIn(file) {
  const source = ts.createSourceFile(file, readFileSync(file, 'utf8'), ts.ScriptTarget.Latest);
  const found = [];
  const visit = (node) => {
    if (ts.isTaggedTemplateExpression(node) && node.tag.getText(source) === 'sh') {
      const { head = node.template, templateSpans = [] } = node.template;
      const literals = [head, ...templateSpans.map(({ literal }) => literal)].map(({ rawText }) => rawText);
      const { line } = source.getLineAndCharacterOfPosition(node.getStart(source));
      found.push({ file, text: '\n'.repeat(line) + literals.join('"$part"').replaceAll('\\${', '${') });
    }
    ts.forEachChild(node, visit);
  };
  visit(source);
  return found;
}

/** A template is only a part of a script: its variables, its `set -e` and the rest of its syntax may be elsewhere. */
const NOT_FOR_PARTS = 'SC2034,SC2154,SC2164,SC2211,SC2215';
/** These mistake the word that stands for a value, which may as well be a list or a command. */
const NOT_FOR_VALUES = 'SC2027,SC2064,SC2066,SC2091,SC2163';
/** Splitting a program's output is meant, and a template has no room to say so. */
const MEANT = 'SC2010,SC2044,SC2045,SC2046,SC2174';

function checkTemplates(templates) {
  const folder = mkdtempSync(join(tmpdir(), 'kprov-shell-'));
  const paths = templates.map((_, index) => join(folder, String(index)));
  copyFileSync('.shellcheckrc', join(folder, '.shellcheckrc'));
  templates.forEach(({ text }, index) => writeFileSync(paths[index], text));
  const findings = shellcheck(
    paths,
    '--shell=sh',
    '--severity=warning',
    `--exclude=${[NOT_FOR_PARTS, NOT_FOR_VALUES, MEANT].join()}`,
  );
  rmSync(folder, { recursive: true });
  return findings
    .filter((finding) => !/\[SC1\d+\]$/.test(finding))
    .map((finding) => finding.replace(/^.*?\/(\d+):/, (_, index) => `${templates[index].file}:`));
}

const isForHosts = (file) => /^(src|roles|test\/unit)\//.test(file);
const tools = scripts.filter((file) => !isForHosts(file));
const findings = [
  ...shellcheck(scripts.filter(isForHosts), '--shell=sh'),
  // The lab's scripts source their parts by computed names. The parts share their variables and their `set -e`.
  ...shellcheck(tools.filter(hasShebang), '--exclude=SC1007,SC1090,SC2034'),
  ...shellcheck(
    tools.filter((file) => !hasShebang(file)),
    '--shell=bash',
    '--exclude=SC2034,SC2164',
  ),
  ...checkTemplates(files.filter((file) => /^src\/.*\.ts$/.test(file)).flatMap(templatesIn)),
];
for (const finding of findings) console.error(finding);
process.exitCode = findings.length > 0 ? 1 : 0;
