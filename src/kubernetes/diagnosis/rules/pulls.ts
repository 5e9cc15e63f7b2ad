import type { Certainty } from '../../../modules/module.ts';
import type { Cause } from '../../model/finding.ts';
import { quoted } from '../../model/log-lines.ts';
import * as causes from '../causes.ts';
import { AT_ONCE, diagnosis, type Diagnosis } from '../diagnosis.ts';

const PULL_ERRORS: readonly (readonly [RegExp, Cause, string, Certainty])[] = [
  [/no match for platform/, causes.IMAGE_MISSING, "it is not built for the host's platform", AT_ONCE],
  [/: not found|manifest unknown/, causes.IMAGE_MISSING, 'the registry does not have it', AT_ONCE],
  [/InvalidImageName|invalid reference format/, causes.IMAGE_MISSING, 'its name is not valid', AT_ONCE],
  [/x509: |HTTP response to HTTPS client/, causes.IMAGE_UNTRUSTED, 'containerd does not trust the registry', AT_ONCE],
  [/Too Many Requests|toomanyrequests/, causes.IMAGE_DENIED, "the registry's rate limit is reached", { times: 2 }],
  [
    /Unauthorized|Forbidden|access denied|authorization failed/,
    causes.IMAGE_DENIED,
    'the registry refuses',
    { times: 2 },
  ],
  [/no space left on device/, causes.NODE_PRESSURE, 'the disk is full', { times: 2 }],
  // A registry that fails now and then does so three times running too often.
  [
    / 5\d\d [A-Z]|reset by peer|EOF\b|size of zero/,
    causes.IMAGE_UNREACHABLE,
    'the registry keeps failing',
    { times: 5 },
  ],
];

/** kubeadm drops a level from this one image's path for any repository but its own. */
const NESTED_DNS_IMAGE =
  'if the mirror has it as coredns/coredns, set dns.imageRepository to REPOSITORY/coredns in kubernetes_config_cluster_configuration';

/** `error` is the runtime's. */
export function pullFault(host: string, image: string, error: string): Diagnosis {
  const [, cause, why, certainAfter] = PULL_ERRORS.find(([pattern]) => pattern.test(error)) ?? [
    undefined,
    causes.IMAGE_UNREACHABLE,
    'containerd gets nothing from the registry',
    { times: 3 },
  ];
  return diagnosis(cause, host, {
    summary: ({ node }) => `${node} cannot pull ${quoted(image)}: ${why}`,
    evidence: quoted(error),
    certainAfter,
    ...(/\/pause\b/.test(image) && { subject: cause.subject ?? 'sandbox' }),
    ...(cause === causes.IMAGE_MISSING && /(?<!\/coredns)\/coredns:/.test(image) && { fix: NESTED_DNS_IMAGE }),
  });
}
