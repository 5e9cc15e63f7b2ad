// The secrets that every scenario plants, and the few templates that its tasks use.
import { createHash } from 'node:crypto';

const TOKEN = 'tok7f3a9c1e5bd24680';
const PASSWORD = 'pw4e8b2d6f0a1c3579';

/** The inventory takes `token` and `login` from these. */
export const ENVIRONMENT = { MODEL_TOKEN: TOKEN, MODEL_LOGIN: JSON.stringify({ user: 'admin', password: PASSWORD }) };

/** Each template that gives a secret, and its value. */
export const SECRETS = {
  '{{ token }}': TOKEN,
  '{{ upper token }}': TOKEN.toUpperCase(),
  '{{ sha256 token }}': createHash('sha256').update(TOKEN).digest('hex'),
  '{{ base64 (concat "admin:" token) }}': btoa(`admin:${TOKEN}`),
  '{{ lookup (fromJson login) "password" }}': PASSWORD,
};

/** Fills in the secrets, and plain variables such as `{{ item }}`. */
export function render(text, variables = {}) {
  return text.replace(/{{ (.+?) }}/g, (template, name) => SECRETS[template] ?? variables[name]);
}

/** Names one execution of a task or handler, as in `h1.t3.a.x`: in journals, in URLs, and as the point of a fault. */
export function labelOf({ id, loop }, item = '{{ item }}') {
  return `{{ inventory_hostname }}.${id}.{{ instance }}${loop ? `.${item}` : ''}`;
}
