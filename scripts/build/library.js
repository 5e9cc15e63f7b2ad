// Becomes index.js: the exports of src/index.ts, from the program that the command runs too.
import { entries } from './program.js';

export const { load, plan, apply, exitStatus, positionOf, InputError, TaskFailure } = entries['src/index.ts']();
