import type { Scope } from '../../config/scope.ts';
import { InputError } from '../../diagnostics/diagnostic.ts';
import { SecretWords } from './secret-words.ts';

/** How messages show a value: in quotes or brackets, or as a number. */
const SHOWN_VALUE = /["[{].*["\]}]|\b\d[\w.:/-]*/gs;

/** An error may quote a value in its message or hint. This removes those once `scope` has read a secret. */
export function withoutSecrets(error: unknown, scope: Scope): unknown {
  if (!(error instanceof InputError) || scope.trace.secretReads === 0) return error;
  const words = new SecretWords([...scope.trace.secretParts]);
  return new InputError(
    error.diagnostics.map(({ message, hint, at }) => ({
      message: words.hide(message.replace(SHOWN_VALUE, '...')),
      hint: hint === undefined || /["[{\d/]|: /.test(hint) ? undefined : words.hide(hint),
      at,
    })),
  );
}
