// Lets Node run the source, with its TypeScript and shell files: node --import ./scripts/register.js
import { register } from 'node:module';
import 'tsx';

register('./shell-files.js', import.meta.url);
