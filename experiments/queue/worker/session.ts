import { environmentsOf } from "../../../benchmark/load/environment.js";
import { withToolchains } from "../../../benchmark/load/polyglot/toolchains.js";
import type { Task } from "../../../benchmark/task.js";
import { createComponentCheck } from "../../../benchmark/trial/check-components.js";
import { chooseSandbox, type SandboxChoice } from "../../../benchmark/trial/choose-sandbox.js";
import { layerOf } from "../../../benchmark/trial/layers.js";
import { withEnforceablePolicies } from "../../../benchmark/trial/network-policy.js";
import {
  openSandboxProvider,
  type ProviderOptions,
  runnableIn,
  type SandboxProvider,
} from "../../../benchmark/trial/sandbox-provider.js";
import type { ModelSource, Probe } from "../../../harness/models/model.js";
import { ProbeError } from "../../../harness/models/probe/probe.js";
import type { RateLimiter } from "../../../harness/models/rate-limits/rate-limit.js";
import { roleModelsOf } from "../../../harness/workflow/roles/model-bindings.js";
import { modelNeedsOf, probeForNeeds } from "../../../harness/workflow/roles/model-needs.js";
import { InputError, messageOf } from "../../../lib/errors.js";
import type { Observers, Settings } from "../../options.js";
import { capsOf } from "../../run/budget.js";
import { sandboxFor, warn } from "../../run/plan.js";
import type { Arm, Group, GroupSetup } from "../../run/sibling-group.js";
import type { BundleCache } from "../bundles/cache.js";
import { BundleUnavailable } from "../bundles/transfer.js";
import { type Grant, resolveGranted } from "../model-settings.js";
import { type Assignment, type Refusal, SCOPES } from "../protocol.js";

/** What a worker shares between all runs. */
export interface WorkerResources extends Observers {
  settings: Settings;
  sandbox: SandboxChoice;
  grants: readonly Grant[];
  bundleCache: BundleCache;
  rateLimiter: RateLimiter;
  /** Aborts when the worker leaves. */
  signal: AbortSignal;
}

export type Ready = { group: Group } & Pick<GroupSetup, "sandboxProvider" | "image" | "windowOf" | "sourceOf">;

/** What a worker keeps between the groups of one coordinator: models, probes, images. */
export interface WorkerSession {
  /** Finds out all that could stop the group from running here, before any trial of it starts. */
  prepare(assignment: Assignment): Promise<Ready | Refusal>;
  /** Lets the bundle cache evict the assignment's task. */
  release(assignment: Assignment): void;
  /** What the models have warned of since the last call. */
  takeWarnings(): string[];
  close(): Promise<void>;
}

/** Makes each value once. A failure is not kept. */
function once<Value>(cache: Map<string, Promise<Value>>, key: string, make: () => Promise<Value>): Promise<Value> {
  const value = cache.get(key) ?? make();
  cache.set(key, value);
  value.catch(() => cache.delete(key));
  return value;
}

export function openWorkerSession(resources: WorkerResources, runSettings: Assignment["settings"]): WorkerSession {
  const { settings, sandbox, bundleCache, signal, rateLimiter } = resources;
  const sources = new Map<string, ModelSource>();
  const probes = new Map<string, Promise<Probe>>();
  const sandboxProviders = new Map<string, Promise<SandboxProvider>>();
  const checked = new Map<string, Promise<void>>();
  const checkComponents = createComponentCheck(signal);
  const cached = new Set<Assignment>();
  const warnings: string[] = [];

  function sourceOf(name: string): ModelSource {
    const options = { ...runSettings, rateLimiter, onWarning: (message: string) => void warnings.push(message) };
    const source = sources.get(name) ?? resolveGranted(name, options, resources.grants, settings.allowEnv);
    sources.set(name, source);
    return source;
  }

  const providerOptions: ProviderOptions = {
    image: settings.image,
    network: settings.network,
    signal,
    hidden: [bundleCache.folder, settings.store],
    onProgress: (line) => resources.onEvent?.({ kind: "image", line }),
    onWarning: (message) => warn(resources, message),
  };

  /** A provider checks the network for its tasks, so tasks with the same network needs share one. */
  function sandboxProviderOf(task: Task): Promise<SandboxProvider> {
    const networked = environmentsOf(task).filter(({ spec }) => spec.network);
    return once(sandboxProviders, `${networked.length > 0} ${networked.some(({ compose }) => compose)}`, () =>
      openSandboxProvider(sandbox, [task], providerOptions),
    );
  }

  async function checkTask(task: Task): Promise<void> {
    const { gpus } = await chooseSandbox([task], { sandbox: sandbox.kind, trusted: false });
    const runnable = runnableIn(sandbox.kind, { tasks: [task], skipped: [] }, gpus);
    const enforceable = await withEnforceablePolicies(sandbox.kind, runnable, providerOptions);
    const { skipped } = await withToolchains(enforceable, sandboxProviderOf);
    if (skipped[0]) throw new InputError(skipped[0].reason);
  }

  async function prepare(assignment: Assignment): Promise<Ready | Refusal> {
    const windows = new Map<string, number | null>();
    let scope = SCOPES.model(assignment.model);
    /** Returns why the endpoint is out of reach, unless the group is to run all the same. */
    const probe = async (name: string, arms: Arm[]): Promise<string | null> => {
      const source = sourceOf(name);
      const needs = arms.flatMap(({ harness }) => modelNeedsOf(harness.content, source, assignment.model));
      const caps = capsOf(runSettings, arms);
      const key = JSON.stringify([name, needs, caps]);
      const found = await once(probes, key, () => probeForNeeds(source, needs, caps, signal));
      windows.set(name, found.contextWindow);
      if (!found.unreachable || assignment.insist) return null;
      probes.delete(key);
      return found.unreachable;
    };
    try {
      const model = sourceOf(assignment.model);
      scope = SCOPES.task(assignment.task.name);
      const task = await bundleCache.task(assignment.task.bundle);
      cached.add(assignment);
      if ("reason" in task) throw new InputError(task.reason);
      await once(checked, assignment.task.bundle, () => checkTask(task));
      const sandboxProvider = await sandboxProviderOf(task);
      const image = await sandboxProvider.imageOf(task);
      const trials: Group["trials"] = [];
      for (const { id, harness: name, bundle, unshared } of assignment.trials) {
        scope = SCOPES.harness(name);
        const harness = { ...(await bundleCache.harness(bundle)), name };
        const arm = { harness, model, unshared };
        sandboxFor([harness], sandbox.kind);
        for (const role of roleModelsOf(harness.content)) {
          const reason = await probe(role, [arm]);
          if (reason) return { scope, reason, passing: true };
        }
        scope = SCOPES.pair(task.name, name);
        await sandboxProvider.imageOf(task, layerOf(harness.content));
        await checkComponents(harness, task, sandboxProvider);
        trials.push({ id, arm });
      }
      scope = SCOPES.model(assignment.model);
      const arms = trials.map(({ arm }) => arm);
      const reason = await probe(assignment.model, arms);
      if (reason) return { scope, reason, passing: true };
      const group = { id: assignment.group, task, model, repeat: assignment.repeat, trials };
      return { group, sandboxProvider, image, sourceOf, windowOf: (name) => windows.get(name) ?? null };
    } catch (error) {
      if (error instanceof BundleUnavailable) throw error;
      const isOfComponent = assignment.trials.some(
        ({ harness }) => scope === SCOPES.pair(assignment.task.name, harness),
      );
      const badInput = error instanceof ProbeError || (error instanceof InputError && isOfComponent);
      return { scope, reason: messageOf(error), passing: false, badInput };
    }
  }

  return {
    prepare,
    release(assignment) {
      if (cached.delete(assignment)) bundleCache.release(assignment.task.bundle);
    },
    takeWarnings: () => warnings.splice(0),
    async close() {
      await Promise.allSettled(
        [...sandboxProviders.values()].map(async (sandboxProvider) => (await sandboxProvider).close()),
      );
    },
  };
}
