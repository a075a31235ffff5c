import { FileError } from "../../harness/sandboxes/sandbox.js";
import { InfrastructureError } from "../../lib/errors.js";
import { type GradingRecorder, graderSettingsHash, recordGrading } from "../evidence/grading.js";
import { listWorkspace } from "../evidence/listing.js";
import { missingState, OTHER_START } from "../evidence/missing-state.js";
import {
  entryOf,
  requireSafeTree,
  restoreArtifacts,
  restoreChange,
  type StoredWork,
  storedHandover,
} from "../evidence/restore.js";
import { startHash } from "../evidence/starting-files.js";
import type { CollectedArtifact } from "../grading/artifacts.js";
import type { GradingObserver } from "../grading/grade.js";
import { referenceOf } from "../grading/reference.js";
import { gradeSeparately } from "../grading/verify.js";
import type { Task } from "../task.js";
import type { SandboxProvider } from "./sandbox-provider.js";
import { type Act, type Attempt, attempt, type Reference } from "./steps.js";
import { gradeBreakdown, namedRewards, type TrialOutcome } from "./trial.js";

/** The part of an outcome that comes from the grader. */
export type Grading = Pick<
  TrialOutcome,
  "reward" | "rewards" | "graderOutput" | "testsPassed" | "testsFailed" | "error" | "fault"
>;

export interface RegradeSetup {
  /** As it is now. */
  task: Task;
  work: StoredWork;
  /** The trial's grade so far, and the hash of the task that gave it. */
  earlier: Grading & { taskHash: string };
  sandboxProvider: SandboxProvider;
  signal: AbortSignal;
}

/** `isChecked` says that the original grader gave the restored work the grade that it gave the trial. */
export type Regrading = { grading: Grading; recorder: GradingRecorder; isChecked: boolean } | { skipped: string };

/** The stored work cannot be put back. It passes through the code that blames the agent or the sandbox for errors. */
class NotRestored extends Error {}

export function noGrade(fault: Grading["fault"], error: string): Grading {
  return { reward: null, rewards: undefined, graderOutput: null, testsPassed: null, testsFailed: null, error, fault };
}

/** Takes the agent's place in an attempt. */
function restoring({ work, signal }: RegradeSetup): Act {
  return async (task, sandbox) => {
    const start = await listWorkspace(sandbox, sandbox.workdir, signal);
    if (startHash(task, start.files.values()) !== work.manifest.change?.start) throw new NotRestored(OTHER_START);
    await restoreArtifacts(sandbox, work).catch(asNotRestored);
    await restoreChange(sandbox, start, work, signal).catch(asNotRestored);
  };
}

function asNotRestored(error: unknown): never {
  throw error instanceof FileError ? new NotRestored(`Its work could not be restored. ${error.message}`) : error;
}

function handoverOf(task: Task, work: StoredWork): CollectedArtifact[] | null {
  try {
    return storedHandover(task, work);
  } catch (error) {
    asNotRestored(error);
  }
}

/** A separate verifier sees only artifacts, so where those are stored the agent's sandbox is not needed. */
async function attemptRestored(
  task: Task,
  setup: RegradeSetup,
  reference: Reference,
  observer: GradingObserver,
): Promise<Attempt> {
  const { sandboxProvider, signal } = setup;
  const { separate } = task.verifier;
  const collected = handoverOf(setup.task, setup.work);
  if (separate && collected) {
    return { ...(await gradeSeparately(task, separate, collected, { sandboxProvider, signal, observer })), steps: [] };
  }
  return sandboxProvider.use(task, (sandbox) =>
    attempt(task, sandbox, sandboxProvider, signal, restoring(setup), reference, observer),
  );
}

/** Grades the stored work in a fresh sandbox, by the same rules as a trial. */
async function gradeRestored(
  task: Task,
  setup: RegradeSetup,
): Promise<{ grading: Grading; recorder: GradingRecorder }> {
  const { sandboxProvider, signal } = setup;
  const recorder = recordGrading(task);
  const observer = { onGraderRun: recorder.onGraderRun, onCollected: async () => {} };
  const reference = referenceOf(task, sandboxProvider, signal);
  try {
    const result = await attemptRestored(task, setup, reference, observer).catch((error: unknown) =>
      gradeBreakdown(error, { task, sandboxProvider }, reference),
    );
    const { reward, graderOutput, testsPassed, testsFailed, violation: error } = result;
    const named = await namedRewards(result, reference);
    const rewards = Object.keys(named).length > 0 ? named : undefined;
    return { grading: { reward, rewards, graderOutput, testsPassed, testsFailed, error, fault: null }, recorder };
  } catch (error) {
    signal.throwIfAborted();
    if (error instanceof FileError) return { grading: noGrade("sandbox", error.message), recorder };
    if (error instanceof InfrastructureError) return { grading: noGrade(error.fault, error.message), recorder };
    throw error;
  }
}

/** The task with the grader that the trial had, or null if that cannot be put together again. */
function withOriginalGrader({ task, work, earlier }: RegradeSetup): Task | null {
  if (task.hash === earlier.taskHash) return task;
  const { grader } = work.manifest;
  if (!grader || task.verifier.testsInImage || grader.settings !== graderSettingsHash(task.verifier)) return null;
  try {
    requireSafeTree(grader.files);
  } catch (error) {
    asNotRestored(error);
  }
  const tests = grader.files.map((file) => entryOf(file, work.read)).filter((entry) => entry !== null);
  if (tests.length < grader.files.length) throw new NotRestored("The stored copy of its grader is missing or damaged.");
  return {
    ...task,
    hash: earlier.taskHash,
    protectedGlobs: grader.protectedGlobs,
    verifier: { ...task.verifier, timeoutSeconds: grader.timeoutSeconds },
    files: { ...task.files, tests: () => tests },
  };
}

function describe({ reward, testsPassed, testsFailed, error }: Grading): string {
  if (reward === null) return `no grade (${error})`;
  return testsPassed === null ? `${reward}` : `${reward} (${testsPassed} tests passed, ${testsFailed} failed)`;
}

/** Grades a trial's stored work with its task as it is now, unless the state that it left cannot be had again. */
export async function regradeTrial(setup: RegradeSetup): Promise<Regrading> {
  const { task, work, earlier } = setup;
  if (task.steps) return { skipped: "The task has steps, and only the work after the last one is stored." };
  try {
    const missing = handoverOf(task, work) ? [] : missingState(task, work);
    if (missing.length > 0) return { skipped: missing.join(" ") };
    const original = earlier.reward === null ? null : withOriginalGrader(setup);
    const check = original && (await gradeRestored(original, setup));
    if (check && describe(check.grading) !== describe(earlier)) {
      return {
        skipped: `The original grader gives the restored work ${describe(check.grading)}, and gave the trial ${describe(earlier)}. Some state is not stored, or that grader is flaky.`,
      };
    }
    const graded = check && original === task ? check : await gradeRestored(task, setup);
    return { ...graded, isChecked: check !== null };
  } catch (error) {
    if (error instanceof NotRestored) return { skipped: error.message };
    throw error;
  }
}
