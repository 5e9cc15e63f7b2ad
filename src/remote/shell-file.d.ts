/**
 * `import clean from './clean.sh'` gives a function, and `clean(folder, names)` the script that runs the file with
 * these arguments. The file runs as a shell function: it shares its caller's variables, stdin and `set -e`, `return`
 * ends the file, and `exit` the whole script.
 *
 * An unindented line `. ./OTHER.sh` brings in that file's functions. Lines that start with "# " do not reach the host,
 * even from a here-document, so pass such text as an argument.
 */
declare module '*.sh' {
  export default function (...args: import('./script.ts').Argument[]): import('./script.ts').Script;
}
