// Lets Node run the source, with its TypeScript and shell files: node --import ./scripts/register.js
import { register } from 'node:module';
import 'tsx';
// Node 20 fails on ajv's circular requires when a .cts file is the first to load it.
import 'ajv';

register('./shell-files.js', import.meta.url);
