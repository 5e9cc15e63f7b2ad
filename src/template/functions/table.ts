import { collections } from './collections.ts';
import type { Definition } from './definition.ts';
import { formats } from './formats.ts';
import { logic } from './logic.ts';
import { networks } from './networks.ts';
import { numbers } from './numbers.ts';
import { patterns } from './patterns.ts';
import { text } from './text.ts';

export const FUNCTIONS: ReadonlyMap<string, Definition> = new Map(
  Object.entries({ ...logic, ...collections, ...text, ...patterns, ...formats, ...numbers, ...networks }),
);
