import { split } from 'shlex';
import { InputError } from '../../diagnostics/diagnostic.ts';
import { mapOf, Type, type Static } from '../../schema/types.ts';
import { perHost, Scalar } from './schemas.ts';

/** Each depends on those before it. */
export const COMPONENTS = ['etcd', 'kube-apiserver', 'kube-controller-manager', 'kube-scheduler'] as const;
export type Component = (typeof COMPONENTS)[number];
export type Program = Component | 'kubelet';

export const FLAG_VARIABLE_OF = {
  etcd: 'kubernetes_etcd_extra_args',
  'kube-apiserver': 'kubernetes_apiserver_extra_args',
  'kube-controller-manager': 'kubernetes_controller_manager_extra_args',
  'kube-scheduler': 'kubernetes_scheduler_extra_args',
  kubelet: 'kubernetes_kubelet_extra_args',
} as const;

/** Those of the control plane. */
export const FLAG_VARIABLES = COMPONENTS.map((component) => FLAG_VARIABLE_OF[component]);

export const Flags = Type.Union([mapOf(Type.Union([Scalar, Type.Array(Scalar)])), Type.String()]);
export type Flags = Static<typeof Flags>;

export interface Flag {
  name: string;
  value: string;
}

/** Sorted by name, so that the order in which they are written restarts nothing. `variable` names them in errors. */
export function parseFlags(flags: string | Record<string, unknown>, variable: string): Flag[] {
  const parsed =
    typeof flags === 'string'
      ? fromCommandLine(flags, variable)
      : Object.entries(flags).flatMap(([name, values]) =>
          [values].flat().map((value) => ({ name: name.replace(/^--?/, ''), value: String(value) })),
        );
  for (const { name, value } of parsed) {
    const about = { variables: [[variable, name]] };
    if (!/^[A-Za-z\d][\w.-]*$/.test(name))
      throw new InputError({ message: `${variable}: "${name}" cannot name a flag`, about });
    if (/\p{Cc}/u.test(value))
      throw new InputError({ message: `${variable}: the value of ${name} must be one line`, about });
  }
  return parsed.sort((a, b) => Number(a.name > b.name) - Number(a.name < b.name));
}

export function flagMap(flags: readonly Flag[]): Record<string, string[]> {
  const valuesOf = (name: string): string[] => flags.filter((flag) => flag.name === name).map(({ value }) => value);
  return Object.fromEntries(flags.map(({ name }) => [name, valuesOf(name)]));
}

function fromCommandLine(line: string, variable: string): Flag[] {
  const about = { variables: [[variable]] };
  let words: string[];
  try {
    words = split(line);
  } catch {
    throw new InputError({ message: `${variable} has a quote that is not closed`, about });
  }
  const flags: { name: string; value: string | undefined }[] = [];
  for (const word of words) {
    const [, name, value] = /^--?([A-Za-z][^=]*)(?:=(.*))?$/s.exec(word) ?? [];
    const last = flags.at(-1);
    if (name !== undefined) flags.push({ name, value });
    else if (last && last.value === undefined) last.value = word;
    else throw new InputError({ message: `${variable}: "${word}" is not a flag`, hint: 'write --name=value', about });
  }
  return flags.map(({ name, value = 'true' }) => ({ name, value }));
}

export const KUBELET_FLAGS_VARIABLE = {
  kubernetes_kubelet_extra_args: perHost(
    Flags,
    'Flags for the kubelet, as a map or as on a command line. A list repeats its flag.',
    {},
  ),
};
