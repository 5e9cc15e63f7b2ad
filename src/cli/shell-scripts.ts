/**
 * Each script hands the words so far to `kprov complete`, so none goes out of date. The answer is `:files`, or one
 * candidate on each line, with a tab before its description.
 */
export const SHELL_SCRIPTS = {
  bash: `_kprov() {
  local words line
  # COMP_WORDS is also split at = and :, which flags and patterns hold.
  read -ra words <<<"\${COMP_LINE:0:COMP_POINT}."
  local last=$((\${#words[@]} - 1))
  words[last]=\${words[last]%.}
  local kept=\${words[last]%"$2"}
  COMPREPLY=()
  while IFS=$'\\t' read -r line _; do
    if [[ $line == :files ]]; then
      compopt -o default 2>/dev/null
    else
      COMPREPLY+=("\${line#"$kept"}")
    fi
  done < <(kprov complete -- "\${words[@]:1}" 2>/dev/null)
}
complete -F _kprov kprov
`,
  zsh: `_kprov() {
  local -a lines
  lines=(\${(f)"$(kprov complete -- "\${(@Q)words[2,CURRENT]}" 2>/dev/null)"})
  if [[ $lines[1] == :files ]]; then
    compset -P '--*='
    _files
  else
    lines=("\${(@)lines//:/\\\\:}")
    lines=("\${(@)lines/$'\\t'/:}")
    _describe kprov lines
  fi
}
compdef _kprov kprov
`,
  fish: `function __kprov_complete
    set -l word (commandline --current-token --cut-at-cursor)
    set -l words (commandline --current-process --tokenize --cut-at-cursor)
    set -l lines (kprov complete -- $words[2..] "$word" 2>/dev/null)
    if test "$lines[1]" = :files
        set -l flag (string match --regex -- '^--[^=]*=' "$word")
        set lines "$flag"(__fish_complete_path (string replace --regex -- '^--[^=]*=' '' "$word"))
    end
    string join \\n -- $lines
end
complete --command kprov --no-files --arguments '(__kprov_complete)'
`,
};

export type ShellName = keyof typeof SHELL_SCRIPTS;
