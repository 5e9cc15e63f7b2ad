import type { Host, Inventory } from '../config/inventory.ts';
import type { Project } from '../config/project.ts';
import { InputError } from '../diagnostics/diagnostic.ts';
import { didYouMean } from '../diagnostics/suggest.ts';
import { Fleet, revealTargets } from '../engine/hosts/fleet.ts';
import { Frames } from '../engine/evaluate/frame.ts';
import { writerFor } from '../engine/hosts/host-access.ts';
import { lockWaitReporter } from '../engine/run/progress/notices.ts';
import { Redactor } from '../engine/secrets/redactor.ts';
import { validate } from '../engine/validate/validate.ts';
import { Variables } from '../engine/evaluate/variables.ts';
import { megabytes, openBundle, verifyBundle, type Bundle } from '../kubernetes/bundle/format.ts';
import { gather, GATHER_SETTINGS, type BundleOrder } from '../kubernetes/bundle/gather.ts';
import { httpProxyOf } from '../kubernetes/host/http-proxy.ts';
import { nodeSettings } from '../kubernetes/plan/read-node.ts';
import { variables, type HostVariables } from '../kubernetes/role/variables.ts';
import type { Facts } from '../modules/facts.ts';
import { receive } from '../modules/files/fetch.ts';
import { withScratchFolder } from '../modules/files/transfer.ts';
import { TaskFailure, type HostWriter } from '../modules/module.ts';
import { assertNewFile, makeNewFile } from '../local/new-file.ts';
import { sh } from '../remote/script.ts';
import { printable } from '../report/text.ts';
import { EXIT } from './exit.ts';
import { exitOnInterrupt } from './interrupts.ts';
import { load } from '../load.ts';
import type { ProjectOptions } from './options.ts';
import { terminalPrompter } from './prompter.ts';

export interface BundleFlags extends ProjectOptions {
  host?: string;
}

/** Programs run from the scratch folder, which /tmp and /var/tmp often forbid. */
const SCRATCH = { locate: sh`folder=/var/cache/`, purpose: 'kprov bundle' };

export async function bundleCommand(path: string, file: string, flags: BundleFlags): Promise<number> {
  const project = await load(path, flags);
  validate(project, {});
  const host = chooseHost(project.inventory, flags.host);
  assertNewFile(file, 'a bundle');
  exitOnInterrupt();
  const bundle = await makeNewFile(file, async (draft) => {
    await fetchBundle(project, host, draft);
    return verifyBundle(await openBundle(draft));
  });
  process.stdout.write(`Wrote ${file}: ${describe(bundle)}\n`);
  return EXIT.success;
}

async function fetchBundle(project: Project, host: Host, draft: string): Promise<void> {
  const redactor = new Redactor();
  redactor.add([await project.secrets.fetch(), revealTargets([host])]);
  const progress = (message: string): void => void process.stdout.write(`${host.name}: ${printable(message)}\n`);
  const onWait = lockWaitReporter((event) => {
    if (event.type === 'notice') progress(event.message);
  });
  const fleet = new Fleet(project.inventory, { lock: true, prompter: terminalPrompter(), onWait });
  try {
    const session = await fleet.open(host);
    const hooks = { what: 'making the bundle', showOutput: false, progress, conceal: () => undefined };
    const controller = roleVariables(project, host, session.facts);
    const order = { settings: variables(GATHER_SETTINGS)(controller), own: nodeSettings(controller) };
    const proxy = httpProxyOf(controller);
    const environment = proxy && { http_proxy: proxy.url, https_proxy: proxy.url, no_proxy: proxy.direct.join() };
    await makeBundle(writerFor(fleet, session, { environment }, hooks), order, draft);
  } catch (error) {
    throw error instanceof TaskFailure ? new TaskFailure(redactor.mask(error.message), error.about) : error;
  } finally {
    fleet.close();
  }
}

function chooseHost({ hosts }: Inventory, name: string | undefined): Host {
  const host =
    name === undefined
      ? [...hosts.values()].find(({ groups, absent }) => groups.includes('masters') && !absent)
      : hosts.get(name);
  if (host) return host;
  throw new InputError(
    name === undefined
      ? { message: 'the inventory has no host in the group "masters"', hint: 'name one with --host' }
      : { message: `the inventory has no host "${name}"`, hint: didYouMean(name, hosts.keys()) },
  );
}

/** The variables that the role sees on the host. */
function roleVariables(project: Project, host: Host, facts: Facts): HostVariables {
  const variables = new Variables(project, new Frames(), (peer) => (peer === host ? facts : undefined));
  const role = variables.listedRoles(host).find(({ roles }) => roles[0]?.name === 'kubernetes');
  if (!role) throw new InputError({ message: `${host.name} does not have the role kubernetes` });
  const scope = variables.scope(host, role);
  return {
    variable: (name) => scope.get([name]),
    isSecretVariable: (name) => scope.watch(() => scope.get([name])).secret,
  };
}

function makeBundle(host: HostWriter, order: BundleOrder, draft: string): Promise<void> {
  return withScratchFolder(host, SCRATCH, async (scratch) => {
    const path = await gather(host, scratch, order);
    const size = Number(await host.run(sh`stat -c %s ${path}`));
    host.progress(`sending ${megabytes(size)}`);
    await receive(host, { path, size, isPublic: true }, draft);
  });
}

function describe({ index: { kubernetes, os, architecture, packages, images } }: Bundle): string {
  const counts = `${Object.keys(packages).length} packages and ${Object.values(images).flat().length} images`;
  return `Kubernetes ${kubernetes} for ${os.id} ${os.version} on ${architecture}, ${counts}`;
}
