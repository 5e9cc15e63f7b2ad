import { oneOf, roleModule, type Feature } from '../role/module.ts';
import { PKI_CHECKS } from './checks.ts';
import { renew, RENEW_DAYS } from './renewal.ts';
import { updateNames } from './serving-certificate.ts';

const certificates = roleModule(
  {
    name: 'kubernetes_certificates',
    summary: "Keeps a master's certificates valid, and for the right names.",
    keepsSecrets: true,
  },
  oneOf('phase', { renew, update_names: updateNames }),
);

export const pkiFeature: Feature = {
  variables: { kubernetes_certificate_renew_days: RENEW_DAYS },
  modules: [certificates],
  doctorChecks: PKI_CHECKS,
};
