import { readTextFile } from '../../modules/files/write.ts';
import type { Change } from '../../modules/module.ts';
import { splitLines } from '../../modules/system/text-lines.ts';
import { sh } from '../../remote/script.ts';
import { REPOSITORY_VARIABLES } from '../host/variables.ts';
import { RECORD } from '../model/paths.ts';
import type { NodeRecord } from '../model/record.ts';
import { declaredSettings } from '../role/cluster-settings.ts';
import { roleModule, step, type Feature } from '../role/module.ts';
import { storeRecord } from '../role/record.ts';
import { groupOf, inventoryHosts, variable, type Variable } from '../role/variables.ts';
import { adopt } from './adopt.ts';

/** The role writes its own, and apt refuses two entries for one repository that name different keys. */
const OUR_SOURCES = '/etc/apt/sources.list.d/kubernetes.sources';

function disable(path: string, url: string): Change {
  // A deb822 file is switched off paragraph by paragraph, and a list line by line.
  const program = path.endsWith('.sources')
    ? 'BEGIN { RS = ""; ORS = "\\n\\n" } index($0, ENVIRON["url"]) { gsub(/\\n/, "\\n# "); $0 = "# " $0 } 1'
    : '!/^#/ && index($0, ENVIRON["url"]) { $0 = "# " $0 } 1';
  return {
    summary: `comment the Kubernetes repository out of ${path}`,
    predicts: [],
    apply: sh`cp -p ${path} ${path}.bak; url=${url} awk ${program} ${path} >${path}.bak; sync -d ${path}.bak; mv ${path}.bak ${path}`,
  };
}

const adoptedRecord: Variable<NodeRecord | null | undefined> = (controller) => {
  const involved = inventoryHosts(controller, [...new Set([...groupOf('masters')(controller), controller.hostName])]);
  const { hosts } = adopt(involved, controller.inventoryName, declaredSettings(controller), []);
  return hosts.find(({ name }) => name === controller.hostName)?.state?.record;
};

const repositoryUrl = variable(REPOSITORY_VARIABLES, 'kubernetes_repository_url');

const adoptNode = roleModule(
  {
    name: 'kubernetes_adopt',
    summary: 'Records what a node that plain kubeadm built has, before anything on it changes.',
    keepsSecrets: true,
  },
  step({
    variables: { record: adoptedRecord, url: repositoryUrl },
    probe: ({ url }, host) =>
      Promise.all([
        readTextFile(host, RECORD),
        host.query(sh`for file in /etc/apt/sources.list /etc/apt/sources.list.d/*.list /etc/apt/sources.list.d/*.sources; do
          grep -sv '^#' "$file" | grep -qF ${url} && echo "$file"; done; true`),
      ]),
    diff({ record, url }, [file, { stdout }]) {
      const sources = splitLines(stdout.toString()).filter((path) => path !== OUR_SOURCES);
      return { changes: [...sources.map((path) => disable(path, url)), ...(record ? storeRecord(file, record) : [])] };
    },
  }),
);

export const adoptionFeature: Feature = { modules: [adoptNode] };
