import { Dropped, onlyHungUp } from '../handshakes.ts';
import { changedHostKey, UnknownHostKey } from '../host-keys.ts';
import { fingerprint, KnownHostsFile } from '../known-hosts.ts';
import { Unreachable } from '../link.ts';
import { loginRefused } from '../login.ts';
import { hops, type SshSettings } from '../settings.ts';
import type { Transcript } from '../transcript.ts';
import type { Answers } from './askpass.ts';

/** Says why ssh did not log in, from what it printed and from the prompts that could not be answered. */
export function loginFailure(settings: SshSettings, output: Transcript, answers: Answers): Unreachable {
  const { text } = output;
  const [, name = settings.knownAs] = /Host key for (\S+) has changed|$/.exec(text) ?? [];
  const [, type, hash] = /fingerprint for the (\S+) key sent by the remote host is\s+(SHA256:[\w+/]+)/.exec(text) ?? [];
  const [, file, line] = /Offending \S+ key in (.+):(\d+)/.exec(text) ?? [];
  if (type && hash && file && line) {
    const recorded = new KnownHostsFile(file).at(Number(line));
    return changedHostKey(name, `${type} ${hash}`, recorded ? fingerprint(recorded) : 'another', `${file}:${line}`);
  }
  const [, revoked] = /host key for (\S+) is marked as revoked/.exec(text) ?? [];
  if (revoked) return new Unreachable(`the host key of ${revoked} is revoked in known_hosts`);
  const [, newType, newName] = /No (\S+) host key is known for (\S+)/.exec(text) ?? [];
  if (newType && newName) return new UnknownHostKey(newName, newType, false);

  const [denied, deniedHost] = /\S+@(\S+): Permission denied \(.*\)/.exec(text) ?? [];
  if (denied) {
    const refuser = hops(settings).find(({ host }) => host === deniedHost) ?? settings;
    return loginRefused(refuser, [output.summary, ...answers.problems].join('; '));
  }
  const dropped = onlyHungUp(output.summary) && !answers.sentPassword;
  return dropped ? new Dropped(settings.endpoint) : new Unreachable(output.explain('ssh failed'));
}
