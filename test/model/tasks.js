// A scenario is plain data: { hosts, instances, layouts, tasks, fault }.
//
// - The role is listed once for each of `instances`, and `layouts` names the files that each host starts with.
// - A task is { id, module, params } with kprov's keywords, or { id, block, rescue, always }.
// - `when` is one of { host }, { item }, { changed: ID } and { exists: ID }.
// - `fault` is { kind, task, points }, for the first run. A point is a label, or for `down` a host.

export const SECTIONS = ['block', 'rescue', 'always'];

/** All tasks and blocks, at any depth, in the order written. */
export function flatten(tasks) {
  return tasks.flatMap((task) => [task, ...SECTIONS.flatMap((section) => flatten(task[section] ?? []))]);
}

/** Puts the list that `change` returns in the place of each task or block. A block that ends up empty is dropped. */
export function rewrite(tasks, change) {
  return tasks.flatMap(change).flatMap((task) => {
    if (!task.block) return [task];
    const sections = SECTIONS.map((name) => [name, rewrite(task[name] ?? [], change)]);
    const block = { ...task, ...Object.fromEntries(sections) };
    return block.block.length > 0 ? [block] : [];
  });
}

/** The ids of the earlier tasks whose result or end a task uses. */
export function referencesOf({ when, needs = [], params }) {
  return [when?.changed, when?.exists, params?.var, ...needs.map((need) => need.task ?? need)].filter(Boolean);
}

/**
 * The role's handlers, in the order written. `restart` has no condition, `reload` asks whether one of its notifiers
 * changed, and `each-ID` loops over the results of the task ID and acts on those that changed.
 */
export function handlersOf(tasks) {
  const groups = new Map();
  for (const { id, notify } of flatten(tasks)) if (notify) groups.set(notify, [...(groups.get(notify) ?? []), id]);
  return [...groups.keys()].sort().map((id) => ({ id, notifiers: groups.get(id), loop: id.startsWith('each-') }));
}
