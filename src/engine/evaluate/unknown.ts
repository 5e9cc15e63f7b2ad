import { UnknownValue } from '../../config/scope.ts';
import { InputError } from '../../diagnostics/diagnostic.ts';

/** Any other error is a bug. */
export function isUnknownOrWrong(error: unknown): boolean {
  return error instanceof UnknownValue || error instanceof InputError;
}

/** Undefined if the value is unknown or has a mistake. The task that needs the value reports the mistake when it runs. */
export function unlessUnknown<T>(read: () => T): T | undefined {
  try {
    return read();
  } catch (error) {
    if (isUnknownOrWrong(error)) return undefined;
    throw error;
  }
}
