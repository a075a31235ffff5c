import type { Sandbox } from "../../harness/sandboxes/sandbox.js";
import { applySolution, unsolvedPart } from "../check-task.js";
import type { Task } from "../task.js";
import type { SandboxProvider } from "../trial/sandbox-provider.js";
import { type Attempt, attempt, type Reference } from "../trial/steps.js";

interface Graded {
  attempt: Promise<Attempt | null>;
  expiresAt: number;
}

/** A grader that has the network can break at any time, so what was seen of it holds only this long. */
const NETWORKED_LIFE_MS = 60_000;

/** By the task's hash. A supply lasts for one run, or for one worker. */
const graded = new WeakMap<SandboxProvider, Map<string, Graded>>();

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
  const known = graded.get(sandboxProvider) ?? new Map<string, Graded>();
  graded.set(sandboxProvider, known);
  const hasNetwork = task.spec.network || task.verifier.separate?.environment.spec.network;

  function begin(): Graded {
    const entry = { attempt: gradeReference(task, sandboxProvider, signal), expiresAt: Number.POSITIVE_INFINITY };
    void entry.attempt.then((result) => {
      // An outage may be over by the time of the retry.
      if (!result) entry.expiresAt = 0;
      else if (hasNetwork) entry.expiresAt = performance.now() + NETWORKED_LIFE_MS;
    });
    known.set(task.hash, entry);
    return entry;
  }

  let own: Promise<Attempt | null> | undefined;
  return {
    isSolution: () => !unsolvedPart(task),
    async attempt() {
      const earlier = known.get(task.hash);
      own ??= (earlier && performance.now() < earlier.expiresAt ? earlier : begin()).attempt;
      const result = await own;
      signal.throwIfAborted();
      return result;
    },
  };
}
