import { inspect } from 'node:util';
import { InputError, type Diagnostic } from '../diagnostics/diagnostic.ts';
import { isSystemError } from '../local/errors.ts';
import { TaskFailure } from '../modules/module.ts';
import { Unreachable } from '../remote/link.ts';
import { diagnosticEvent, formatDiagnostics } from '../report/diagnostics.ts';
import { jsonLine, painterFor } from '../report/text.ts';
import { EXIT } from './exit.ts';
import { EMPTY_SUMMARY } from './options.ts';

/** Prints what ended a command and returns its exit status. */
export function reportFailure(error: unknown, json: boolean): number {
  const invalid = error instanceof InputError;
  const diagnostics = diagnosticsOf(error);
  if (json) writeErrorEvents(diagnostics);
  process.stderr.write(formatDiagnostics(diagnostics, painterFor(process.stderr)));
  return invalid ? EXIT.invalid : EXIT.failure;
}

export function writeErrorEvents(diagnostics: readonly Diagnostic[]): void {
  const events = [...diagnostics.map(diagnosticEvent), { ...EMPTY_SUMMARY, errors: diagnostics.length }];
  process.stdout.write(events.map(jsonLine).join(''));
}

function diagnosticsOf(error: unknown): Diagnostic[] {
  if (error instanceof InputError) return error.diagnostics;
  if (error instanceof TaskFailure) return [{ message: error.message, hint: error.about.hint }];
  if (error instanceof Unreachable) return [{ message: error.message, hint: error.hint }];
  // Such as a file of the user's that cannot be written. Node's message names the cause and the path.
  if (isSystemError(error)) return [{ message: error.message }];
  return [{ message: `internal error: ${(error instanceof Error ? error.stack : undefined) ?? inspect(error)}` }];
}
