import { NO_RESULT, type HostReader, type Module, type Verdict } from '../../modules/module.ts';
import { fields, mapValues, requiredKeys, Type, type Static, type TObject } from '../../schema/types.ts';
import type { Check } from '../model/check.ts';
import type { Cause } from '../model/finding.ts';
import { PROGRAM_FOLDERS } from '../model/paths.ts';
import type { Values } from '../model/schemas.ts';
import type { Variable } from './variables.ts';

/** What a step's functions get: the task's parameters, the variables that the step declares, and the task's host. */
type Input<Params extends Type.TProperties, Variables> = NoInfer<Values<Params> & Variables & { name: string }>;

interface StepDefinition<Params extends Type.TProperties, Variables, Observed, Returns extends TObject> {
  /** What matters to a reader of the task. */
  params?: Params;
  /**
   * The rest: the cluster's plan and settings, and whatever may hold a secret.
   * Name each in a constant: TypeScript infers nothing from a call of `variable` that is written here.
   */
  variables?: { [Name in keyof Variables]: Variable<Variables[Name]> };
  result?: Returns;
  probe?: (input: Input<Params, Variables>, host: HostReader) => Observed | Promise<Observed>;
  diff: (input: Input<Params, Variables>, observed: Observed) => Verdict<Static<Returns>>;
}

/** A module of the role without its name. A module is one step, or a choice among several. */
export type Step = Pick<Module, 'params' | 'prepare' | 'probe' | 'diff'> & { result: TObject };

export function step<
  Params extends Type.TProperties = typeof NO_RESULT.properties,
  Variables = unknown,
  Observed = undefined,
  Returns extends TObject = typeof NO_RESULT,
>(definition: StepDefinition<Params, Variables, Observed, Returns>): Step {
  const declared: Record<string, Variable<unknown>> = { ...definition.variables };
  const { params = {}, result = NO_RESULT, probe = () => undefined, diff } = definition;
  return {
    params: fields(params),
    result,
    prepare: (given, controller) => ({
      ...given,
      ...mapValues(declared, (read) => read(controller)),
      name: controller.hostName,
    }),
    probe,
    diff,
  };
}

/** The parameter `key` chooses among the steps. A parameter is required only by the steps that declare it. */
export function oneOf(key: string, steps: Record<string, Step>): Step {
  const merged = (schemaOf: (step: Step) => TObject): Type.TProperties =>
    Object.fromEntries(Object.values(steps).flatMap((each) => Object.entries(schemaOf(each).properties)));
  const allOf = Object.entries(steps)
    .filter(([, { params }]) => requiredKeys(params).length > 0)
    .map(([name, { params }]) => ({
      if: { properties: { [key]: { const: name } } },
      then: { required: params.required },
    }));
  const optional = mapValues(
    merged(({ params }) => params),
    (schema) => Type.Optional(schema),
  );
  type Chosen = [Step, unknown];
  return {
    params: fields({ [key]: Type.Enum(Object.keys(steps)), ...optional }, allOf.length > 0 ? { allOf } : {}),
    result: fields(merged(({ result }) => result)),
    prepare(params, controller): Chosen {
      const chosen = steps[String(params[key])];
      if (!chosen) throw new Error(`no step ${String(params[key])}`);
      return [chosen, chosen.prepare?.(params, controller)];
    },
    probe: ([chosen, input]: Chosen, host) => chosen.probe(input, host),
    diff: ([chosen, input]: Chosen, observed) => chosen.diff(input, observed),
  };
}

/** Where a node's programs and their configuration are. */
const NODE_FILES = [...PROGRAM_FOLDERS, '/etc/containerd', '/etc/kubernetes', '/var/lib/kubelet'];

/** A module that only the `kubernetes` role can call. */
export function roleModule(
  about: Pick<Module, 'name' | 'summary' | 'keepsSecrets' | 'conditions'>,
  body: Step,
): Module {
  return { ...about, ...body, inputs: NODE_FILES };
}

/** What one folder adds to kprov. */
export interface Feature {
  variables?: Type.TProperties;
  modules: readonly Module[];
  /** `apply` makes these before its first change, and `doctor` makes them too. */
  preflightChecks?: readonly Check[];
  /** These need what only `doctor` reads. */
  doctorChecks?: readonly Check[];
  /** The causes that the feature's own modules report, by when they do. */
  causes?: Partial<Record<'preflight' | 'wait' | 'connectivity', readonly Cause[]>>;
}
