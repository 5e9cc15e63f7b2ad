/**
 * The words of each command in shell text, with the variables that the text itself sets filled in. Quotes are dropped,
 * so that the commands inside `sh -c '...'` show too. This is for spotting paths, and never for running anything.
 */
export function commandsIn(script: string): string[][] {
  const variables = new Map<string, string>();
  const expand = (word: string): string =>
    word.replace(/\$\{(\w+)\}|\$(\w+)/g, (written, braced?: string, bare?: string) => {
      return variables.get(braced ?? bare ?? '') ?? written;
    });
  const commands = script
    .replace(/^[ \t]*#.*/gm, '')
    .replaceAll('\\\n', ' ')
    .replace(/["']/g, '')
    .split(/[;&|()`\n]/);
  return commands.map((command) =>
    (command.match(/[<>]+|[^\s<>]+/g) ?? []).map((written) => {
      const [, name, value = ''] = /^(\w+)=(.*)/.exec(written) ?? [];
      // Unexpanded, since a variable that doubles itself line by line would outgrow any memory.
      if (name !== undefined) variables.set(name, value);
      return expand(written);
    }),
  );
}

/** The words after the first one that names such a program, which `sudo` or `xargs` may precede. */
export function argumentsOf(program: RegExp, words: readonly string[]): string[] | undefined {
  const index = words.findIndex((word) => program.test(word.slice(word.lastIndexOf('/') + 1)));
  return index < 0 ? undefined : words.slice(index + 1);
}
