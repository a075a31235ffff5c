import type { StopReason } from "../../harness/loop/events.js";
import { createMeter, type Meter, type Reading } from "../../harness/loop/meter.js";
import { FileError } from "../../harness/sandboxes/sandbox.js";
import { HARNESS_ROLE } from "../../harness/workflow/context.js";
import { type Fault, InfrastructureError, messageOf } from "../../lib/errors.js";
import { clip } from "../../lib/text/clip.js";
import { type EvidenceRecorder, recordEvidence } from "../evidence/recorder.js";
import { failure } from "../grading/grade.js";
import { referenceOf } from "../grading/reference.js";
import type { TestCounts } from "../grading/reward.js";
import { Breakdown } from "./breakdown.js";
import { layerOf } from "./layers.js";
import { type Act, type Attempt, attempt, type Reference } from "./steps.js";
import { type BaseCalls, type TrialSetup, type WorkEnding, work } from "./work.js";

/** The stop reason, the error and the reward are separate facts. A null reward means ungraded, and `fault` says why. */
export interface TrialOutcome extends Reading, TestCounts {
  reward: number | null;
  /** The other rewards that the grader named, and each step's as STEP/NAME. */
  rewards?: Record<string, number>;
  stopReason: StopReason | null;
  claimed: boolean | null;
  error: string | null;
  fault: Fault | null;
  graderOutput: string | null;
}

export function ungraded(fault: Fault, error: string): TrialOutcome {
  const nothing = { steps: 0, usage: null, costUsd: null, durationMs: 0, toolCalls: 0, protocolErrors: 0 };
  const unknown = {
    reward: null,
    stopReason: null,
    claimed: null,
    graderOutput: null,
    testsPassed: null,
    testsFailed: null,
  };
  return { ...nothing, ...unknown, fault, error };
}

/** The trial's one budget, with a time limit for the work that starts now. */
function withTimeLimit(meter: Meter, seconds: number | null): Meter {
  if (seconds === null) return meter;
  const allowedMs = Math.min(seconds * 1000, meter.remainingMs());
  const endMs = meter.read().durationMs + allowedMs;
  const remainingMs = (): number => endMs - meter.read().durationMs;
  return {
    ...meter,
    limits: { ...meter.limits, seconds: allowedMs / 1000 },
    remainingMs,
    exceeded: () => (remainingMs() <= 0 ? "time_limit" : meter.exceeded()),
  };
}

/**
 * All steps share one interceptor, so that it can tell a request repeated within this trial from another trial's
 * request.
 */
function interceptOnce(intercept: NonNullable<TrialSetup["intercept"]>): TrialSetup["intercept"] {
  let current: BaseCalls;
  let intercepted: BaseCalls | undefined;
  const latest: BaseCalls = {
    model: { complete: (...call) => current.model.complete(...call) },
    runTool: (...call) => current.runTool(...call),
  };
  return (baseCalls, sandbox) => {
    current = baseCalls;
    intercepted ??= intercept(latest, sandbox);
    return intercepted;
  };
}

/** A breakdown is the agent's failure only if the reference can be graded and a fresh sandbox is healthy. */
export async function gradeBreakdown(
  error: unknown,
  { task, sandboxProvider }: Pick<TrialSetup, "task" | "sandboxProvider">,
  reference: Reference,
): Promise<Attempt> {
  if (!(error instanceof Breakdown) || !(await reference.attempt())) throw error;
  // The reference's grade may be cached from long ago, so check that the machine is healthy now.
  await sandboxProvider.use(task, (fresh) => fresh.checkHealth());
  return { ...failure(error.reason), steps: [] };
}

/** A trial that failed before its grader named any reward scores 0 in those that the reference gets. */
export async function namedRewards(
  { rewards, violation }: Attempt,
  reference: Reference,
): Promise<Record<string, number>> {
  const referenceRewards = violation ? (await reference.attempt())?.rewards : undefined;
  const zeros = Object.fromEntries(Object.keys(referenceRewards ?? {}).map((name) => [name, 0]));
  const { reward: _reward, ...named } = { ...zeros, ...rewards };
  return named;
}

async function workAndGrade(setup: TrialSetup, recorder: EvidenceRecorder): Promise<TrialOutcome> {
  const { task, harness, sandboxProvider, signal } = setup;
  const meter = createMeter(harness.limits);
  const intercept = task.steps && setup.intercept ? interceptOnce(setup.intercept) : setup.intercept;
  let ending: WorkEnding | undefined;
  let isWorking = false;
  const act: Act = async (step, sandbox) => {
    await recorder.beforeWork(sandbox);
    isWorking = true;
    // Steps that the budget does not reach are graded all the same, or running out early would raise the mean.
    const spent = ending && meter.exceeded();
    const latest = spent
      ? { stopReason: spent, claimed: false }
      : await work({ ...setup, task: step, intercept }, sandbox, withTimeLimit(meter, step.agentSeconds));
    isWorking = false;
    setup.onWorkEnded?.(latest);
    ending = {
      stopReason: ending && latest.stopReason === "done" ? ending.stopReason : latest.stopReason,
      claimed: latest.claimed && ending?.claimed !== false,
    };
    await recorder.afterWork();
  };
  const reference = referenceOf(task, sandboxProvider, signal);
  const finished = async (): Promise<Attempt> => {
    const result = await sandboxProvider
      .use(
        task,
        (sandbox) => attempt(task, sandbox, sandboxProvider, signal, act, reference, recorder),
        layerOf(harness),
      )
      .catch(async (error: unknown) => {
        const failed = await gradeBreakdown(error, setup, reference);
        if (isWorking) ending = { stopReason: "crashed", claimed: false };
        return failed;
      });
    if (result.restored?.length) {
      const output = `Graded on the task's own protected files. The agent ${clip(result.restored.join(", "), 2000)}.`;
      setup.onEvent({
        kind: "check",
        role: HARNESS_ROLE,
        name: "protected-files",
        passed: true,
        output,
        durationMs: 0,
      });
    }
    return result;
  };
  try {
    const result = await finished().finally(
      () => ending && setup.onEvent({ kind: "finish", role: "agent", ...ending }),
    );
    const { reward, graderOutput, testsPassed, testsFailed, violation: error } = result;
    const rewards = await namedRewards(result, reference);
    return {
      ...meter.read(),
      ...(ending as WorkEnding),
      ...(Object.keys(rewards).length > 0 && { rewards }),
      reward,
      graderOutput,
      testsPassed,
      testsFailed,
      error,
      fault: null,
    };
  } catch (error) {
    signal.throwIfAborted();
    const defaultFault = error instanceof FileError ? "sandbox" : "harness";
    const fault = error instanceof InfrastructureError ? error.fault : defaultFault;
    const message = fault === "harness" ? `The harness threw: ${messageOf(error)}` : messageOf(error);
    const reading = meter.read();
    return { ...ungraded(fault, message), ...(reading.steps > 0 ? reading : {}), ...ending };
  }
}

/** One arm on one task, once. It throws only when it is aborted: any other trouble is an ungraded outcome. */
export async function runTrial(setup: TrialSetup): Promise<TrialOutcome> {
  const recorder = recordEvidence(setup.task, setup.sandboxProvider, setup.signal);
  const outcome = await workAndGrade(setup, recorder);
  const evidence = await recorder.pack();
  if (evidence) setup.onEvidence?.(evidence);
  return outcome;
}
