import type { TaskSettings } from '../../../config/task-schema.ts';
import type { Module, TextDiff } from '../../../modules/module.ts';
import { textsIn } from '../../../schema/types.ts';
import type { Invocation } from '../../evaluate/invocation.ts';
import type { ChangeReport, TaskMessage } from '../../events.ts';
import { Redactor } from '../../secrets/redactor.ts';
import { SecretWords } from '../../secrets/secret-words.ts';
import type { Outcome } from './outcome.ts';
import { unifiedDiff } from './unified-diff.ts';

/** Keys are private whatever the mode of their file. */
const HOLDS_KEYS = /\bEncryptionConfig(uration)?\b|PRIVATE KEY-----/;

/** The texts among a call's parameters that no secret went into. */
export function publicTexts({ params }: Invocation): string[] {
  return Object.values(params).flatMap(({ value, secret }) => (secret ? [] : textsIn(value)));
}

/** Decides what the output may show of one call of a module. */
export class RedactionPolicy {
  /** Whether output from the host may be shown. */
  readonly open: boolean;
  readonly #usesSecret: boolean;
  readonly #settings: TaskSettings;
  readonly #derived = new Redactor();
  readonly #secretFile: Outcome['secretFile'];
  /** What `register` stores of the call. */
  readonly #result: unknown;
  #words: SecretWords | undefined;

  /** Without an `outcome`, for a call that is still under way. */
  constructor(
    private readonly module: Module,
    private readonly invocation: Invocation | undefined,
    private readonly redactor: Redactor,
    outcome?: Outcome,
  ) {
    this.#settings = invocation?.settings ?? {};
    this.#secretFile = outcome?.secretFile;
    this.#result = [outcome?.result, outcome?.message];
    this.#derived.addVerbatim(invocation?.secrets);
    const made = module.keepsSecrets ? [] : (invocation?.secretParts ?? []);
    for (const text of [...made, ...(this.#secretFile?.checksums ?? [])]) redactor.learn(text);
    this.#usesSecret = invocation?.secrets !== undefined && !module.keepsSecrets;
    this.open = !(this.#settings.no_log ?? (this.#usesSecret || this.#secretFile !== undefined));
  }

  /** Whether what reads the result reads a secret. `no_log: false` shows one task's output, and changes nothing here. */
  get resultIsSecret(): boolean {
    const { module, invocation, redactor } = this;
    if (this.#usesSecret || this.#settings.no_log || this.#secretFile?.isInResult) return true;
    if (!invocation || module.keepsSecrets) return false;
    const isGiven = (found: string): boolean => publicTexts(invocation).some((text) => text.includes(found));
    return textsIn(this.#result).some((text) => redactor.finds(text, isGiven));
  }

  mask(text: string): string {
    return this.redactor.mask(this.#derived.mask(text));
  }

  /** Text about the task itself, such as a change's summary. */
  line(text: string): string {
    if (this.#settings.no_log) return 'hidden by no_log';
    const { secretParts, params = {} } = this.invocation ?? {};
    if (!secretParts || this.module.keepsSecrets) return this.mask(text);
    this.#words ??= new SecretWords(secretParts, textsIn(Object.values(params).map(({ value }) => value)));
    return this.#words.hide(this.mask(text));
  }

  shownMessage({ status, message, hint, detail }: Outcome): TaskMessage {
    if (this.open || status === 'unreachable') {
      return {
        message: message && this.mask(message),
        hint: hint && this.mask(hint),
        detail: detail && this.mask(detail),
      };
    }
    if (message === undefined || this.#settings.no_log) return { message: message && this.line(message) };
    // After the colon, failures quote the host, which may have turned the secret into anything.
    const gist = status === 'failed' ? `${this.line(message).replace(/: .*/s, '')}; the rest is` : 'the output is';
    return {
      message: `${gist} hidden because the task ${this.#usesSecret ? 'uses a' : 'reads a file that holds a'} secret`,
      hint: 'no_log: false shows it, with the secret masked',
    };
  }

  changes({ changes }: Outcome): ChangeReport[] {
    return changes.map(({ summary, diff, disruption }) => ({
      summary: this.line(summary),
      diff: diff && this.#diff(diff),
      disruption,
    }));
  }

  #diff({ before, after, private: isPrivate }: TextDiff): string | undefined {
    const { diff: wanted, no_log: noLog } = this.#settings;
    if (wanted === false || noLog) return undefined;
    // Masking cannot help here: the lines that go may hold the secret's old value.
    if (this.invocation?.secrets) return '(diff hidden: the task uses a secret)';
    // Beside a secret that is known there may be an older one, or one in another form.
    const holdsSecret = noLog === undefined && !this.module.keepsSecrets && this.redactor.finds(before);
    if (!this.open || holdsSecret) return '(diff hidden: the file holds a secret; "no_log: false" shows it)';
    if (!wanted && (isPrivate || HOLDS_KEYS.test(before) || HOLDS_KEYS.test(after)))
      return '(diff hidden: the content is private; "diff: true" shows it)';
    return unifiedDiff(this.mask(before), this.mask(after));
  }
}
