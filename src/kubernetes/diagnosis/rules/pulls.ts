import type { Certainty } from '../../../modules/module.ts';
import { quoted } from '../../model/log-lines.ts';
import { WAIT_CAUSES, type WaitCauseId } from '../causes.ts';
import { AT_ONCE, diagnosis, type Diagnosis } from '../diagnosis.ts';

const PULL_ERRORS: readonly (readonly [RegExp, WaitCauseId, string, Certainty])[] = [
  [/no match for platform/, 'image-missing', "it is not built for the host's platform", AT_ONCE],
  [/: not found|manifest unknown/, 'image-missing', 'the registry does not have it', AT_ONCE],
  [/InvalidImageName|invalid reference format/, 'image-missing', 'its name is not valid', AT_ONCE],
  [/x509: |HTTP response to HTTPS client/, 'image-untrusted', 'containerd does not trust the registry', AT_ONCE],
  [/Too Many Requests|toomanyrequests/, 'image-denied', "the registry's rate limit is reached", { times: 2 }],
  [/Unauthorized|Forbidden|access denied|authorization failed/, 'image-denied', 'the registry refuses', { times: 2 }],
  [/no space left on device/, 'node-under-pressure', 'the disk is full', { times: 2 }],
  // A registry that fails now and then would reach a lower count by chance.
  [/ 5\d\d [A-Z]|reset by peer|EOF\b|size of zero/, 'image-unreachable', 'the registry keeps failing', { times: 5 }],
];

const OTHER_ERROR = [
  undefined,
  'image-unreachable',
  'containerd gets nothing from the registry',
  { times: 3 },
] as const;

/** kubeadm drops a level from this one image's path for any repository but its own. */
const NESTED_DNS_IMAGE =
  'if the mirror has it as coredns/coredns, set dns.imageRepository to REPOSITORY/coredns in kubernetes_config_cluster_configuration';

/** `error` is the runtime's. */
export function pullFault(host: string, image: string, error: string): Diagnosis {
  const [, cause, why, certainAfter] = PULL_ERRORS.find(([pattern]) => pattern.test(error)) ?? OTHER_ERROR;
  return diagnosis(cause, host, {
    summary: ({ node }) => `${node} cannot pull ${quoted(image)}: ${why}`,
    evidence: quoted(error),
    certainAfter,
    ...(/\/pause\b/.test(image) && { subject: WAIT_CAUSES[cause].subject ?? 'sandbox' }),
    ...(cause === 'image-missing' && /(?<!\/coredns)\/coredns:/.test(image) && { fix: NESTED_DNS_IMAGE }),
  });
}
