import { lines, sh, type Script } from '../../remote/script.ts';
import { asUser } from '../../remote/wrappers.ts';
import { decodeText } from '../files/encoding.ts';
import { byLine, TaskFailure, type Change, type HostWriter, type Reader } from '../module.ts';
import { applyChange } from './apply-change.ts';

/**
 * Runs the script with no more rights than `user` has. In a folder that a user can write to, that is the only
 * defence against a link: the user could put one in place between any check and the use.
 */
export function withRightsOf(user: string, script: Script): Script {
  const strict = lines([sh`set -e`, script]);
  return lines([sh`(if [ "$(id -un)" = ${user} ]; then`, strict, sh`else`, asUser(user, strict), sh`fi)`]);
}

export function changeAs(user: string, change: Change): Change {
  return {
    ...change,
    apply(host) {
      const run: HostWriter['run'] = (script, options) => host.run(withRightsOf(user, script), options);
      return applyChange({ ...host, run }, change);
    },
  };
}

/** A file's text as the user can read it; undefined when absent. */
export const textSeenBy: Reader<{ user: string; path: string }, string | undefined> = {
  paths: ({ path }) => [path],
  script: (files) =>
    lines(
      files.map(({ user, path }) => {
        const read = sh`if [ -f ${path} ]; then base64 -w 0 <${path}; else printf %s -; fi`;
        return sh`${withRightsOf(user, read)} 2>/dev/null; echo " $?"`;
      }),
    ),
  parse: byLine((line, { user, path }) => {
    const [content = '', status] = line.split(' ');
    if (status !== '0') return new TaskFailure(`${user} cannot read ${path}`, { hint: `give it to ${user} with file` });
    return content === '-' ? undefined : decodeText(Buffer.from(content, 'base64'));
  }),
};
