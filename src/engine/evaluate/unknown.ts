import { UnknownValue } from '../../config/scope.ts';
import { InputError } from '../../diagnostics/diagnostic.ts';

/** Looks ahead: undefined if only the run can tell, which then also reports any mistake. */
export function unlessUnknown<T>(read: () => T): T | undefined {
  try {
    return read();
  } catch (error) {
    if (error instanceof UnknownValue || error instanceof InputError) return undefined;
    throw error;
  }
}
