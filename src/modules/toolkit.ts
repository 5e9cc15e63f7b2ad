import { InputError } from '../diagnostics/diagnostic.ts';
import { lines, sh } from '../remote/script.ts';
import { fields, mapOf, Type, type Static, type TObject } from '../schema/types.ts';
import { fileContent, fileStatus } from './files/readers.ts';
import { readTextFile, removeFile, writeTextFile } from './files/write.ts';
import { predict, TaskFailure, type Module } from './module.ts';

export type { Change, Controller, HostReader, HostWriter, Reader, Result, Verdict } from './module.ts';

/** A module whose name is that of its file. */
export type UserModule<
  Params extends TObject = TObject,
  Wanted = unknown,
  Observed = unknown,
  Returns extends TObject = TObject,
> = Omit<Module<Params, Wanted, Observed, Returns>, 'name' | 'summary' | 'custom' | 'inputs'>;

/** Returns its argument. Through it, an editor infers the arguments of `probe` and `diff` from the schema. */
function define<Params extends TObject, Observed, Wanted = Static<Params>, Returns extends TObject = TObject>(
  module: UserModule<Params, Wanted, Observed, Returns>,
): UserModule {
  return module;
}

/** What a user's module is built from. It is handed in, so that the file needs no package installed beside it. */
export const toolkit = {
  define,
  fields,
  mapOf,
  Type,
  sh,
  lines,
  fileStatus,
  fileContent,
  readTextFile,
  writeTextFile,
  removeFile,
  predict,
  InputError,
  TaskFailure,
};

/** The default export of a file in `modules/` beside the inventory. */
export type ModuleFactory = (kprov: typeof toolkit) => UserModule;
