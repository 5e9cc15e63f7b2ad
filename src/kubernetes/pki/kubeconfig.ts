import { isSeq, parse, parseDocument, type Document } from 'yaml';
import { InputError } from '../../diagnostics/diagnostic.ts';
import { TaskFailure } from '../../modules/module.ts';
import { checked } from '../../modules/outside-data.ts';
import { alike } from '../../modules/schemas.ts';
import { Type, valueAt } from '../../schema/types.ts';
import { formatYaml, kubeconfigOf, KubeconfigEntry, type Kubeconfig } from '../clients/kubeadm-config.ts';
import { fingerprint } from '../model/certificates.ts';

const CA_DATA = 'certificate-authority-data';
const SECTIONS = ['clusters', 'users', 'contexts'] as const;
const Entries = Type.Object(alike(SECTIONS, Type.Optional(Type.Array(KubeconfigEntry))));

/** A master's `admin.conf`, named after the cluster and pointed at `server`, which is `HOST:PORT`. */
export function adminKubeconfig(adminConf: string, name: string, server: string): Kubeconfig {
  const { clusters, users } = checked(parse(adminConf), Entries, "the master's admin.conf");
  const [ca, user] = [clusters?.[0]?.cluster?.[CA_DATA], users?.[0]?.user];
  if (ca === undefined || !user) throw new TaskFailure("the master's admin.conf holds no credentials");
  // The certificate always has this name, whereas the address may be one that NAT put in front of the master.
  const cluster = { server: `https://${server}`, 'tls-server-name': 'kubernetes', [CA_DATA]: ca };
  return kubeconfigOf(name, cluster, { name: `${name}-admin`, user });
}

/** Adds `config` to the text of the user's file. Entries of the same name are replaced only if they are this cluster's. */
export function mergeKubeconfig(path: string, text: string, config: Kubeconfig): string {
  const document: Document = parseDocument(text);
  const content: unknown = document.errors.length > 0 ? {} : document.toJS();
  if (content == null) return formatYaml(config);
  const isList = (section: string): boolean => Array.isArray(valueAt(content, [section]) ?? []);
  if (valueAt(content, ['kind']) !== 'Config' || !SECTIONS.every(isList))
    throw new InputError({ message: `${path} is not a kubeconfig` });
  const existing = checked(content, Entries, path);

  const name = config['current-context'];
  const caOf = ({ clusters }: typeof existing): string | undefined =>
    fingerprint(Buffer.from(clusters?.find((entry) => entry.name === name)?.cluster?.[CA_DATA] ?? '', 'base64'));
  const servesAnother = (entry: KubeconfigEntry): boolean =>
    (entry.name === name || entry.context?.user === `${name}-admin`) && entry.context?.cluster !== name;
  const isOurs = caOf(existing) === caOf(config) && !existing.contexts?.some(servesAnother);

  for (const section of SECTIONS) {
    const [entry] = config[section];
    const index = existing[section]?.findIndex((other) => other.name === entry?.name) ?? -1;
    if (index >= 0 && !isOurs) {
      const hint = `if that cluster is gone, remove it with kubectl config delete-cluster, delete-user and delete-context`;
      throw new TaskFailure(`${path} has an entry "${entry?.name ?? name}" that belongs to another cluster`, { hint });
    }
    if (!isSeq(document.get(section))) document.set(section, document.createNode([]));
    if (index < 0) document.addIn([section], document.createNode(entry));
    // A context may have been given a namespace since.
    else if (section !== 'contexts') document.setIn([section, index], document.createNode(entry));
  }
  if (!document.get('current-context')) document.set('current-context', name);
  return document.toString({ lineWidth: 0 });
}
