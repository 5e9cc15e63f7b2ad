export { getUrl } from './get-url.ts';
export { uri } from './uri.ts';
export { waitFor } from './wait-for.ts';
