import { isDeepStrictEqual } from 'node:util';
import { parseAllDocuments, stringify } from 'yaml';
import { memoize } from '../../memoize.ts';
import { fileContent } from '../../modules/files/readers.ts';
import { TaskFailure, type Change, type HostReader, type Verdict } from '../../modules/module.ts';
import { prefetch } from '../../modules/prefetch.ts';
import { isMap, valueAt } from '../../schema/types.ts';
import type { Metadata } from '../model/objects.ts';
import { api, ask, deletion, get, send, type ApiRequest, type ApiResponse } from './api.ts';

export interface ApiObject extends Record<string, unknown> {
  apiVersion: string;
  kind: string;
  metadata: Metadata;
}

/** These come first, since other objects of the same manifest may need them. */
const FOUNDATIONS = ['Namespace', 'CustomResourceDefinition'];

/** A task probes once ahead and again when it runs, and parsing YAML is most of what that costs the controller. */
const parsed = new Map<string, readonly ApiObject[]>();
const PARSED_KEPT = 16;

/** Callers share the objects, and must copy them before any change. */
export function parseManifest(text: string): readonly ApiObject[] {
  if (parsed.size > PARSED_KEPT) parsed.clear();
  return memoize(parsed, text, () => objectsInYaml(text));
}

/** As kubectl reads it: by version 1.1, where 0644 is octal, but with no dates or base-60 numbers. */
function objectsInYaml(text: string): ApiObject[] {
  const documents = parseAllDocuments(text, {
    version: '1.1',
    customTags: (tags) =>
      tags.filter((tag) => typeof tag === 'string' || !(tag.format === 'TIME' || tag.tag.endsWith(':timestamp'))),
  });
  return documents.flatMap((document) => {
    const [error] = document.errors;
    if (error) throw new TaskFailure(`the manifest is not YAML: ${error.message.split('\n')[0] ?? ''}`);
    return objectsIn(document.toJS());
  });
}

export function objectsIn(value: unknown): ApiObject[] {
  if (value === null) return [];
  if (Array.isArray(value)) return value.flatMap(objectsIn);
  if (isMap(value) && String(value['kind']).endsWith('List') && Array.isArray(value['items']))
    return objectsIn(value['items']);
  if (isApiObject(value)) return [value];
  throw new TaskFailure('each object of a manifest needs apiVersion, kind and metadata.name');
}

export interface Comparison {
  object: ApiObject;
  label: string;
  /** Undefined while the API does not serve the kind. */
  path: string | undefined;
  live: ApiObject | undefined;
  /** The answer to a dry run of applying it. */
  trial: ApiResponse<ApiObject> | undefined;
}

export function applyRequest(path: string, object: object, dryRun: boolean): ApiRequest {
  const query = `fieldManager=kprov&force=true&fieldValidation=Strict${dryRun ? '&dryRun=All' : ''}`;
  return { method: 'PATCH', path: `${path}?${query}`, body: object, contentType: 'application/apply-patch+yaml' };
}

function groupPath(apiVersion: string): string {
  return `/${apiVersion.includes('/') ? 'apis' : 'api'}/${encodeURI(apiVersion)}`;
}

/** For a probe that has yet to get its objects: asks now which kinds the usual groups have, as `compare` will. */
export function prefetchKinds(master: HostReader): void {
  for (const version of ['v1', 'apps/v1', 'rbac.authorization.k8s.io/v1'])
    prefetch(master, api, { path: groupPath(version) });
}

/** Asks the API server what applying each object would do. */
export function compare(
  master: HostReader,
  objects: readonly ApiObject[],
  namespace: string,
  present: boolean,
): Promise<Comparison[]> {
  const ordered = objects.toSorted(
    (a, b) => Number(FOUNDATIONS.includes(b.kind)) - Number(FOUNDATIONS.includes(a.kind)),
  );
  return Promise.all(
    ordered.map(async (object) => {
      const { apiVersion, kind, metadata } = object;
      const group = groupPath(apiVersion);
      const served = await get<{ resources: { name: string; kind: string; namespaced: boolean }[] }>(master, group);
      const resource = served?.resources.find((entry) => entry.kind === kind && !entry.name.includes('/'));
      const space = resource?.namespaced ? (metadata.namespace ?? namespace) : undefined;
      const label = `${kind} ${space === undefined ? '' : `${space}/`}${metadata.name}`;
      if (!resource) return { object, label, path: undefined, live: undefined, trial: undefined };
      const scope = space === undefined ? group : `${group}/namespaces/${encodeURIComponent(space)}`;
      const path = `${scope}/${resource.name}/${encodeURIComponent(metadata.name)}`;
      const [live, trial] = await Promise.all([
        get<ApiObject>(master, path),
        present ? ask<ApiObject>(master, applyRequest(path, object, true)) : undefined,
      ]);
      return { object, label, path, live, trial };
    }),
  );
}

/** Without what the server keeps for itself. */
function contentOf(object: ApiObject | undefined): object | undefined {
  if (!object) return undefined;
  const { status, metadata, ...content } = object;
  const { managedFields, resourceVersion, generation, ...named } = metadata;
  return { ...content, metadata: named };
}

function shown(content: object | undefined): string {
  return content ? stringify(content, { sortMapEntries: true, lineWidth: 0 }) : '';
}

export function applyVerdict(comparisons: readonly Comparison[]): Omit<Verdict<object>, 'result'> {
  const changes = comparisons.flatMap(({ object, label, path, live, trial }): Change[] => {
    if (path === undefined) return [];
    // A new object's dry run fails while its namespace or service account is still to be made.
    const mayWorkLater = live === undefined && [403, 404].includes(trial?.status ?? 0);
    if (trial?.problem !== undefined && !mayWorkLater) throw new TaskFailure(`${label}: ${trial.problem}`);
    const [before, after] = [contentOf(live), contentOf(live === undefined ? object : trial?.body)];
    if (isDeepStrictEqual(before, after)) return [];
    const summary = `${live === undefined ? 'create' : 'update'} ${label}`;
    const diff = { before: shown(before), after: shown(after), private: object.kind === 'Secret' };
    return [{ summary, diff, apply: (master) => send(master, applyRequest(path, object, false)) }];
  });
  const unserved = comparisons.filter(({ path }) => path === undefined);
  const defined = comparisons.map(({ object }) => valueAt(object, ['spec', 'names', 'kind']));
  const unknown = unserved.find(({ object }) => !defined.includes(object.kind))?.object;
  if (unknown) throw new TaskFailure(`the cluster has no kind ${unknown.kind} in ${unknown.apiVersion}`);
  if (unserved.length === 0) return { changes };
  const labels = unserved.map(({ label }) => label).join(', ');
  if (changes.length > 0)
    return { changes, again: true, message: `once their kinds are defined, also create ${labels}` };
  return { waiting: { for: `the API server to serve the kinds of ${labels}`, timeout: 60 } };
}

export function deleteVerdict(comparisons: readonly Comparison[]): Omit<Verdict<object>, 'result'> {
  const changes = comparisons.toReversed().flatMap(({ label, path, live }) => {
    const isGone = path === undefined || !live || live.metadata.deletionTimestamp;
    return isGone ? [] : deletion(`delete ${label}`, `${path}?propagationPolicy=Background`);
  });
  return { changes };
}

function isApiObject(value: unknown): value is ApiObject {
  return [['apiVersion'], ['kind'], ['metadata', 'name']].every((path) => typeof valueAt(value, path) === 'string');
}

export async function readManifest(host: HostReader, path: string): Promise<readonly ApiObject[]> {
  const content = await host.read(fileContent, path);
  if (!content) throw new TaskFailure(`there is no file ${path}`);
  return parseManifest(content.toString());
}
