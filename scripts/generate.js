// Rewrites the files that are made from the source. A test fails when they are out of date.
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { referenceFiles } from './references.js';
import { defaultsFiles } from './role-defaults.js';
import { schemaFiles } from './schemas.js';

for (const [path, text] of Object.entries({ ...schemaFiles(), ...referenceFiles(), ...defaultsFiles() })) {
  writeFileSync(join(import.meta.dirname, '..', path), text);
}
