// One `kprov apply`, after docs/roles.md and docs/interruptions.md. It takes the tasks in the order written, and each
// on one host after another. kprov may take them in any order that the manual allows: the result must be this one.
import { isDeepStrictEqual } from 'node:util';
import { Failure, MODULES, Unspecified } from './model-modules.js';
import { handlersOf } from './tasks.js';
import { labelOf, render } from './values.js';

const END_OF_ROLE = { module: 'meta' };
const VALIDATING = ['copy', 'template', 'lineinfile', 'blockinfile', 'replace'];

/** Whether `validate` would run: a file has new content. */
const hasNewText = (before, after) => Object.keys(after).some((path) => after[path].text !== before[path]?.text);

/** Throws Unspecified, with the `task`, if the scenario cannot be judged. */
export function modelApply(scenario, files, fault) {
  return new Run(scenario, files, fault).outcome;
}

class Run {
  outcome = {
    /** Each machine's files. */
    files: {},
    /** For each host, the labels of the commands and handlers that ran, in order. */
    journals: {},
    /** The labels of the `uri` requests. */
    requests: [],
    /** `host: task` and `status` of what ran to its end. The status of a result that `run_once` shares is open. */
    ended: [],
    open: [],
    /** The labels of the handlers that the next run must run, and of those that it may. */
    pending: new Set(),
    optional: new Set(),
    /** Where a fault could strike, and the labels of the points where it did. */
    points: [],
    struck: [],
    succeeded: true,
  };

  constructor({ hosts, instances, tasks }, files, fault) {
    this.fault = fault;
    this.isKilled = fault?.kind.startsWith('SIG') ?? false;
    this.handlers = handlersOf(tasks);
    this.outcome.files = { ...files };
    this.hosts = hosts.map((name) => {
      const isDown = fault?.kind === 'down' && fault.points.includes(name);
      this.outcome.journals[name] = [];
      return { name, isDown, isStopped: isDown, results: {}, passed: new Set(), notified: [] };
    });
    for (this.instance of instances) for (const task of [...tasks, END_OF_ROLE]) this.#onAllHosts(task);
    this.outcome.succeeded = !this.hosts.some((host) => host.isStopped);
  }

  /** A host stops at a failure, or where it waits until the run is killed. */
  #onAllHosts(task) {
    const ready = this.hosts.filter((host) => this.#isReady(task, host));
    const passed = task.run_once ? this.#once(task, ready) : ready.filter((host) => this.#run(task, host));
    for (const host of this.hosts) {
      if (passed.includes(host)) host.passed.add(`${task.id} ${this.instance}`);
      else host.isStopped = true;
      // A task that is held keeps back only what waits for it.
      host.isHeld = false;
    }
  }

  #isReady({ needs }, host) {
    const hasPassed = (id) => (other) => other.passed.has(`${id} ${this.instance}`);
    if (!needs) return !host.isStopped;
    if (!needs[0]?.hosts) return !host.isDown && needs.every((id) => hasPassed(id)(host));
    const [{ task, hosts, require }] = needs;
    const others = this.hosts.filter(({ name }) => hosts === 'all' || hosts === name);
    if (require === 'settled' && !this.isKilled) return !host.isStopped;
    return !host.isStopped && others[require === 'any' ? 'some' : 'every'](hasPassed(task));
  }

  #once(task, ready) {
    const eligible = this.hosts.filter((host) => this.#holds(task.when, host));
    const runner = eligible.find((host) => ready.includes(host));
    if (this.isKilled && ready.length > 0 && this.hosts.some((host) => host.isStopped))
      throw new Unspecified('run_once while a host has yet to get there');
    if (eligible.length === 0) return ready.filter((host) => this.#run(task, host));
    for (const host of this.hosts) if (host !== runner) this.outcome.open.push(this.#nameOf(task, host));
    if (!runner || !this.#run(task, runner)) return [];
    for (const host of ready) host.results[task.id] = runner.results[task.id];
    return ready;
  }

  /** Whether the host goes on after the task or block. */
  #run(task, host, isRescued = false) {
    if (task.module === 'meta') return this.handlers.every((handler) => this.#runHandler(handler, host));
    try {
      return task.block ? this.#runBlock(task, host, isRescued) : this.#runTask(task, host, isRescued);
    } catch (error) {
      error.task ??= task;
      throw error;
    }
  }

  #runBlock({ when, block, rescue, always }, host, isRescued) {
    if (!this.#holds(when, host)) return true;
    const runAll = (tasks, rescued) => tasks.every((task) => this.#run(task, host, rescued));
    const hasRescue = rescue.length > 0;
    const passed = runAll(block, isRescued || hasRescue) || (hasRescue && !host.isHeld && runAll(rescue, isRescued));
    return !host.isHeld && runAll(always, isRescued) && passed;
  }

  #runTask(task, host, isRescued) {
    const items = task.loop?.map((item) => render(item)) ?? [undefined];
    const results = [];
    for (const item of items)
      if (!host.isHeld && this.#holds(task.when, host, item)) results.push(this.#runItem(task, host, item));
    const [changed, failed, struck, exists] = ['changed', 'failed', 'struck', 'exists'].map((field) =>
      results.some((result) => result[field]),
    );
    const isHandled = task.ignore_errors || isRescued;
    if (failed && (task.notify || !isHandled)) throw new Unspecified('a failure that stops every run, or notifies');
    if (struck && isHandled && !this.isKilled) throw new Unspecified('a fault that does not stop the run');
    // A task that is cut short may have recorded its handler for a change that it did not get to.
    if (struck && task.notify) for (const item of items) this.outcome.optional.add(this.#noticeOf(task, host, item));
    host.results[task.id] = { changed, exists, isOpen: failed };
    if (results.length > 0) this.#end(task, host, failed || struck ? 'failed' : changed ? 'changed' : 'ok');
    return !struck && (!failed || Boolean(task.ignore_errors));
  }

  #runItem(task, host, item) {
    const machine = task.delegate_to ?? host.name;
    if (this.hosts.find(({ name }) => name === machine).isDown) throw new Unspecified('a delegate that is down');
    const fill = (value) => (typeof value === 'string' ? this.#render(value, host, item) : value);
    const params = Object.fromEntries(Object.entries(task.params).map(([key, value]) => [key, fill(value)]));
    const label = fill(labelOf(task));
    const before = this.outcome.files[machine];
    const after = { ...before };
    let result;
    try {
      result = MODULES[task.module](after, params) ?? {};
    } catch (error) {
      if (error instanceof Failure) return { failed: true };
      throw error;
    }

    // A fault strikes a write before it is made, and a command once it has done its work.
    const isWrite = VALIDATING.includes(task.module) && hasNewText(before, after);
    const makesFolder = Object.keys(after).some((path) => !before[path] && after[path].type === 'folder');
    const isShared = params.path && !params.path.startsWith(host.name);
    if (isWrite && !makesFolder && !isShared && this.#strikes(task, host, label)) return { struck: true };
    const changed = result.ran || !isDeepStrictEqual(before, after);
    this.outcome.files[machine] = after;
    if (result.ran) this.outcome.journals[host.name].push({ machine, label });
    if (result.requested) this.outcome.requests.push(label);
    if (changed && task.notify) this.#notify(task, host, item);
    return { ...result, changed, struck: result.ran && !result.failed && this.#strikes(task, host, label) };
  }

  #notify(task, host, item) {
    const label = this.#noticeOf(task, host, item);
    if (!this.outcome.pending.has(label)) host.notified.push({ id: task.notify, label });
    this.outcome.pending.add(label);
  }

  /** A fault strikes a handler before it has done its work. */
  #runHandler(handler, host) {
    const labels = host.notified.filter(({ id }) => id === handler.id).map(({ label }) => label);
    host.notified = host.notified.filter(({ id }) => id !== handler.id);
    const done = labels.filter((label) => !host.isHeld && !this.#strikes(handler, host, label));
    const passed = done.length === labels.length;
    for (const label of done) {
      this.outcome.journals[host.name].push({ machine: host.name, label });
      this.outcome.pending.delete(label);
      // The host may not have been told yet that the handler has run.
      if (this.isKilled || !passed) this.outcome.optional.add(label);
    }
    if (labels.length > 0) this.#end(handler, host, passed ? 'changed' : 'failed');
    return passed;
  }

  #strikes({ id }, host, label) {
    this.outcome.points.push({ task: id, label });
    if (!this.fault?.points.includes(label)) return false;
    this.outcome.struck.push(label);
    host.isHeld = this.isKilled;
    return true;
  }

  #holds(when, host, item) {
    if (!when) return true;
    if (when.host) return host.name === when.host;
    if (when.item) return item !== when.item;
    const result = host.results[when.changed ?? when.exists];
    if (result.isOpen) throw new Unspecified('whether a task that failed has changed something');
    return when.changed ? result.changed : result.exists;
  }

  #end(task, host, status) {
    if (!host.isHeld) this.outcome.ended.push({ name: this.#nameOf(task, host), status, isHandler: !task.module });
  }

  #nameOf({ id, module }, host) {
    return `${host.name}: ${module ? `${id} ${this.instance}` : id}`;
  }

  /** The label with which the task's handler runs. */
  #noticeOf({ notify }, host, item) {
    return this.#render(labelOf(this.handlers.find(({ id }) => id === notify)), host, item);
  }

  #render(text, host, item) {
    return render(text, { inventory_hostname: host.name, instance: this.instance, item });
  }
}
