/** How often a test repeats with other seeds: `few` times, or `all` under `npm run test:rounds`. */
export function rounds({ few, all }) {
  return process.env.KPROV_ROUNDS === 'all' ? all : few;
}
