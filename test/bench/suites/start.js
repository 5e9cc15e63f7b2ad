import { buildRelease } from '../../support/released.js';
import { compare, fleetProject, timeApply, withLab } from '../measure.js';

const HOSTS = 200;

const CONFIGS = {
  'no SSH config': () => undefined,
  'an SSH config with patterns': () => 'Host 10.213.*\n  ConnectTimeout 60\nHost *\n  ServerAliveInterval 30\n',
  'a Host block for each host': (addresses) =>
    addresses.map((address) => `Host ${address}\n  HostName ${address}\n  ConnectTimeout 60\n`).join(''),
};

function contender(lab, config, program) {
  const project = fleetProject(lab, HOSTS, ['nothing']).write({
    'roles/nothing/tasks/main.yml': [{ stat: { path: '/' } }],
    ...(config && { '.ssh/config': config }),
  });
  project.program = program;
  return () => timeApply(project, { changes: false });
}

export default {
  'against the first release': (rounds) =>
    withLab(HOSTS, async (lab) => {
      const release = buildRelease();
      const addresses = Array.from({ length: HOSTS }, (_, i) => lab.address(i + 1));
      // The first login to a host is the slowest.
      await contender(lab)();
      for (const [name, configFor] of Object.entries(CONFIGS)) {
        await compare(`One task on ${HOSTS} hosts, with ${name}`, rounds, {
          'the first release': contender(lab, configFor(addresses), release),
          kprov: contender(lab, configFor(addresses)),
        });
      }
    }),
};
