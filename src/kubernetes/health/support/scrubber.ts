import { Redactor } from '../../../engine/secrets/redactor.ts';
import { isMap } from '../../../schema/types.ts';

const MASK = '********';
/** A shorter value is masked only where it was found, since it would turn up by chance in other text. */
const MIN_SECRET_LENGTH = 8;

const SECRET_WORD = String.raw`(?:passw(?:or)?d|passphrase|pwd|secret|token|credentials?|auth|authorization|(?:api|access|private|secret|certificate|encryption|etcd)[-_]?key|key-data|[-_]pass|[-_]key)`;
/** A name that ends in such a word, with what separates it from its value. `--token-auth-file` only names a file. */
const SECRET_NAME = String.raw`${SECRET_WORD}(?:\\?["'])?[ \t]*[:=][ \t]*`;

/** In each, the first group stays and the second is secret. */
const PATTERNS = [
  /()(-----BEGIN [A-Z ]*PRIVATE KEY-----[^]*?(?:-----END [A-Z ]*PRIVATE KEY-----|$))/g,
  /(:\/\/[^\s/:@]*:)([^\s/]+)(?=@)/g,
  /(:\/\/)([^\s/:@]+)(?=@)/g,
  /(_proxy["']?[:=] ?["']?[^\s/:@]+:)([^\s/]+)(?=@)/gi,
  /(\b(?:Bearer|Basic) )([\w+/=.~-]{8,})/g,
  /()(\beyJ[\w-]+\.[\w-]+\.[\w-]*)/g,
  /()((?<![\w./-])[a-z\d]{6}\.[a-z\d]{16}(?![\w/-]))/g,
  // The kubelet logs the whole of a container that it cannot start, with its command and environment.
  /(&Container\{Name:[^,]*,Image:[^,]*,)(.*?(?=\} start failed|$))/gm,
  /(\{Name:\w+,Value:)(.*?)(?=,ValueFrom:)/g,
  new RegExp(String.raw`(${SECRET_NAME}\[?\\")(.+?)(?=\\")`, 'gi'),
  new RegExp(String.raw`(${SECRET_NAME}\[?")((?:\\.|[^"\\\n])+)`, 'gi'),
  new RegExp(String.raw`(${SECRET_NAME}\[?')([^'\n]+)`, 'gi'),
  new RegExp(String.raw`(--[\w-]{0,40}?${SECRET_WORD} )([^\s/-]\S*)`, 'gi'),
  // After a colon, a plain word is prose: "failed to fetch token: connection refused". A path names a file.
  new RegExp(String.raw`(${SECRET_WORD}=|^[ \t-]*[\w.-]{0,60}?${SECRET_NAME})([^\s"'\\/[{][^\s"]*)`, 'gim'),
  new RegExp(String.raw`(${SECRET_NAME})((?=[^\s"]{0,80}\d)[^\s"'\\/[{][^\s"]{7,})`, 'gi'),
];
/** What is left of a key whose first line is not there. Digests have no capitals. */
const BASE64_RUN = /[A-Za-z\d+/]{60,}={0,2}/g;

/** Variables whose values a diagnosis needs. A proxy's login is masked as in any other text. */
const HARMLESS_VARIABLE =
  /^((https?|no|all)_proxy|\w*(CIDR|MTU|IFACE|INTERFACE|AUTODETECTION_METHOD)|KUBERNETES_SERVICE_(HOST|PORT)|KUBELET_\w*ARGS|FLANNEL_\w+)$/i;
const NO_SECRET = /^(true|false|)$/;
const SECRET_KEY = new RegExp(`${SECRET_WORD}$`, 'i');
/** Annotations hold whole objects as they were applied, and whatever else a tool cares to put there. */
const HARMLESS_ANNOTATION =
  /^((kubeadm|node\.alpha|volumes)\.kubernetes\.io|kubernetes\.io|flannel\.alpha\.coreos\.com|projectcalico\.org|kprov)\//;

/**
 * Takes secrets out of what hosts say: those that it is told of, and those that look like one. It remembers what it
 * has masked, so a password from a config file is also masked in a log that `again` sees later.
 */
export class Scrubber {
  readonly #known = new Redactor();

  constructor(secrets: unknown) {
    this.#known.add(secrets);
  }

  text(text: string): string {
    const masked = PATTERNS.reduce(
      (rest, pattern) => rest.replace(pattern, (_, kept: string, secret: string) => kept + this.#hide(secret)),
      this.#known.mask(text),
    );
    return masked.replace(BASE64_RUN, (run) => (/[A-Z]/.test(run) && /\d/.test(run) ? MASK : run));
  }

  again(scrubbed: string): string {
    return this.#known.mask(scrubbed);
  }

  /** A file of `NAME=value`, in which any value may be secret. */
  environment(text: string): string {
    return this.text(this.#assignments(text));
  }

  unit(text: string): string {
    return this.text(text.replace(/(?<=Environment=)(.*\\\n)*.*/g, (rest) => this.#assignments(rest)));
  }

  /** An object of the API, or a parsed config. */
  data(value: unknown, key = ''): unknown {
    if (typeof value === 'string')
      return SECRET_KEY.test(key) && !value.startsWith('/') ? this.#hide(value) : this.text(value);
    if (Array.isArray(value)) {
      // A flag may have its value in the next word.
      const flagBefore = (index: number): string => /^--?[\w-]+$/.exec(String(value[index - 1]))?.[0] ?? key;
      return value.map((item, index) => this.data(item, /^(command|args)$/.test(key) ? flagBefore(index) : key));
    }
    if (!isMap(value)) return value;
    const name = String(value['name']);
    const entries = Object.entries(value).filter(([field]) => field !== 'managedFields');
    return Object.fromEntries(
      entries.map(([field, part]) => {
        if (field === 'value' && /^(env|extraEnvs|httpHeaders)$/.test(key))
          return [field, this.#variable(name, String(part))];
        if (key === 'annotations' && !HARMLESS_ANNOTATION.test(field)) return [field, MASK];
        if (key === 'header') return [field, this.data(part, 'secret')];
        return [field, this.data(part, field === 'value' ? name : field)];
      }),
    );
  }

  /** Either the value is in quotes, or the whole assignment is. */
  #assignments(text: string): string {
    return text.replace(
      /(?<![\w-])(\w+)=((?<="\w+=)(?:\\.|[^"\\])*|(?<='\w+=)[^']*|"(?:\\.|[^"\\])*"|'[^']*'|.*?(?= +["']?\w+=|\s*\\?$))/gm,
      (whole, name: string, value: string) =>
        HARMLESS_VARIABLE.test(name) ? whole : `${name}=${this.#variable(name, value.replace(/^["']|["']$/g, ''))}`,
    );
  }

  #variable(name: string, value: string): string {
    if (HARMLESS_VARIABLE.test(name) || NO_SECRET.test(value)) return this.text(value);
    // Most values are no secret, and masking them in the logs too would leave little to read.
    return /pass|secret|token|key|auth|cred/i.test(name) ? this.#hide(value) : MASK;
  }

  #hide(secret: string): string {
    if (NO_SECRET.test(secret)) return secret;
    if (secret.length >= MIN_SECRET_LENGTH && secret.length < 200 && !secret.includes(MASK)) this.#known.add(secret);
    return MASK;
  }
}
