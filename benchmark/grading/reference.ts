import type { Sandbox } from "../../harness/sandboxes/sandbox.js";
import { applySolution, unsolvedPart } from "../check-task.js";
import type { Task } from "../task.js";
import type { SandboxProvider } from "../trial/sandbox-provider.js";
import { type Attempt, attempt, type Reference } from "../trial/steps.js";

interface CachedAttempt {
  attempt: Promise<Attempt | null>;
  expiresAt: number;
}

/** A grader that uses the network can break at any time, so its result is cached for only this long. */
const NETWORKED_TTL_MS = 60_000;

/** Each provider's reference attempts, by task hash. A provider lasts for one run, or for one worker. */
const caches = new WeakMap<SandboxProvider, Map<string, CachedAttempt>>();

/** Null if it cannot be graded. */
async function gradeReference(
  task: Task,
  sandboxProvider: SandboxProvider,
  signal: AbortSignal,
): Promise<Attempt | null> {
  const solve = async (step: Task, sandbox: Sandbox): Promise<void> => {
    if (!unsolvedPart(task)) await applySolution(step, sandbox, task.steps !== undefined, signal);
  };
  const watched: Task = { ...task, isWatched: true };
  return sandboxProvider
    .use(task, (sandbox) => attempt(watched, sandbox, sandboxProvider, signal, solve))
    .catch(() => null);
}

/** Grades the task's solution, or with none its untouched workspace, when first asked. No model is called. */
export function referenceOf(task: Task, sandboxProvider: SandboxProvider, signal: AbortSignal): Reference {
  const cache = caches.get(sandboxProvider) ?? new Map<string, CachedAttempt>();
  caches.set(sandboxProvider, cache);
  const hasNetwork = task.spec.network || task.verifier.separate?.environment.spec.network;

  function begin(): CachedAttempt {
    const entry = { attempt: gradeReference(task, sandboxProvider, signal), expiresAt: Number.POSITIVE_INFINITY };
    void entry.attempt.then((result) => {
      // An outage may be over by the time of the retry.
      if (!result) entry.expiresAt = 0;
      else if (hasNetwork) entry.expiresAt = performance.now() + NETWORKED_TTL_MS;
    });
    cache.set(task.hash, entry);
    return entry;
  }

  let own: Promise<Attempt | null> | undefined;
  return {
    isSolution: () => !unsolvedPart(task),
    async attempt() {
      const earlier = cache.get(task.hash);
      own ??= (earlier && performance.now() < earlier.expiresAt ? earlier : begin()).attempt;
      const result = await own;
      signal.throwIfAborted();
      return result;
    },
  };
}
