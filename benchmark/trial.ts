import { type Fault, InfrastructureError, messageOf } from "../harness/errors.js";
import type { StopReason } from "../harness/events.js";
import { createMeter, type Reading } from "../harness/meter.js";
import { FileError } from "../harness/sandboxes/sandbox.js";
import { grade } from "./grade.js";
import { digestsAtStart } from "./protected-files.js";
import type { TestCounts } from "./reward.js";

import { type Ending, layerOf, type TrialSetup, work } from "./work.js";

/** The stop reason, the error and the reward are separate facts. A null reward means ungraded, and `fault` says why. */
export interface TrialOutcome extends Reading, TestCounts {
  reward: number | null;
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

/** One arm on one task, once. It throws only when it is aborted: any other trouble is an ungraded outcome. */
export async function runTrial(setup: TrialSetup): Promise<TrialOutcome> {
  const { task, harness, signal } = setup;
  const seconds = [harness.limits.seconds, task.agentSeconds].filter((limit) => limit !== null);
  const meter = createMeter({ ...harness.limits, seconds: seconds.length > 0 ? Math.min(...seconds) : null });
  let ending: Ending | undefined;
  try {
    return await setup.supply.use(
      task,
      async (sandbox) => {
        const before = await digestsAtStart(task, sandbox);
        ending = await work(setup, sandbox, meter);
        setup.onEvent({ kind: "finish", role: "agent", ...ending });
        const { violation, ...graded } = await grade(task, sandbox, before, signal);
        return { ...meter.read(), ...ending, ...graded, error: violation, fault: null };
      },
      layerOf(harness),
    );
  } catch (error) {
    signal.throwIfAborted();
    const other = error instanceof FileError ? "sandbox" : "harness";
    const fault = error instanceof InfrastructureError ? error.fault : other;
    const message = fault === "harness" ? `The harness threw: ${messageOf(error)}` : messageOf(error);
    const reading = meter.read();
    return { ...ungraded(fault, message), ...(reading.steps > 0 ? reading : {}), ...ending };
  }
}
