import { runAgent } from "../harness/agent.js";
import { claimsSuccess } from "../harness/claim.js";
import { equip } from "../harness/equip.js";
import { type Fault, InfrastructureError, messageOf } from "../harness/errors.js";
import type { EventBody, StopReason, TrajectoryEvent } from "../harness/events.js";
import type { HarnessContent } from "../harness/harness.js";
import { type Message, textOf, textParts } from "../harness/messages.js";
import { createMeter, type Meter, type Reading } from "../harness/meter.js";
import type { Model } from "../harness/models/model.js";
import { FileError, type Sandbox } from "../harness/sandboxes/sandbox.js";
import { runTool, type ToolRunner } from "../harness/tools/dispatch.js";
import { grade } from "./grade.js";
import { digestsAtStart, protectedMatcher } from "./protected-files.js";
import type { TestCounts } from "./reward.js";
import type { SandboxSupply } from "./sandbox-supply.js";
import type { Task } from "./task.js";

/** What lies beneath all middleware. */
export interface Ground {
  model: Model;
  runTool: ToolRunner;
}

export interface TrialSetup {
  task: Task;
  harness: HarnessContent;
  model: Model;
  contextWindow: number | null;
  supply: SandboxSupply;
  signal: AbortSignal;
  onEvent(event: TrajectoryEvent): void;
  intercept?(ground: Ground, sandbox: Sandbox): Ground;
}

/** The stop reason, the error and the reward are separate facts. A null reward means ungraded, and `fault` says why. */
export interface TrialOutcome extends Reading, TestCounts {
  reward: number | null;
  stopReason: StopReason | null;
  claimed: boolean | null;
  error: string | null;
  fault: Fault | null;
  graderOutput: string | null;
}

/** The meter enforces the time limit. Wall time ends only what the meter cannot see, such as a call that hangs. */
function backstopMs({ limits, remainingMs }: Meter): number {
  return Math.min(2 ** 31 - 1, Math.max(0, remainingMs()) + (limits.seconds ?? 0) * 500 + 5000);
}

async function work(
  setup: TrialSetup,
  sandbox: Sandbox,
  meter: Meter,
): Promise<{ stopReason: StopReason; claimed: boolean }> {
  const { task, contextWindow } = setup;
  const emit = (event: EventBody): void => setup.onEvent({ ...event, role: "agent" });
  const isProtected = protectedMatcher(task.protectedGlobs, sandbox.workdir);
  const workspace = { sandbox, testCommand: task.testCommand, isProtected };
  const plain: Ground = {
    model: setup.model,
    runTool: (tool, input, signal) => runTool(tool, input, { ...workspace, signal }),
  };
  const ground = setup.intercept?.(plain, sandbox) ?? plain;
  const equipment = equip(setup.harness, task.testCommand !== null);
  const history: Message[] = [{ role: "user", content: textParts(task.instruction) }];
  if (equipment.systemPrompt) history.unshift({ role: "system", content: textParts(equipment.systemPrompt) });
  for (const message of history) emit({ kind: "message", message });

  const backstop = new AbortController();
  const { signal } = backstop;
  const abort = (): void => backstop.abort(setup.signal.reason);
  setup.signal.throwIfAborted();
  let timer = setTimeout(abort, backstopMs(meter));
  setup.signal.addEventListener("abort", abort);
  const abandoned = new Promise<never>((_, reject) => signal.addEventListener("abort", () => reject(signal.reason)));
  let waitingSince: number | null = null;
  const model: Model = {
    async complete(request, callSignal) {
      waitingSince = performance.now();
      const completion = await ground.model.complete(request, callSignal);
      waitingSince = null;
      // Waiting out an endpoint's errors is not metered, and must not use up the backstop either.
      clearTimeout(timer);
      if (!signal.aborted) timer = setTimeout(abort, backstopMs(meter));
      return completion;
    },
  };
  try {
    const parts = { model, runTool: ground.runTool, meter, workspace, contextWindow, signal, emit };
    // A user's own tool may ignore the signal.
    const { stopReason, history: ended } = await Promise.race([runAgent(equipment, history, parts), abandoned]);
    return { stopReason, claimed: stopReason === "done" && claimsSuccess(ended.slice(-1).map(textOf).join("")) };
  } catch (error) {
    if (setup.signal.aborted || !signal.aborted) throw error;
    const waited = waitingSince === null ? 0 : (performance.now() - waitingSince) / 1000;
    if (waited < (meter.limits.seconds ?? 0)) return { stopReason: "time_limit", claimed: false };
    throw new InfrastructureError(
      "endpoint",
      `One model call got no reply in ${Math.round(waited)} s, the trial's whole time.`,
    );
  } finally {
    clearTimeout(timer);
    setup.signal.removeEventListener("abort", abort);
  }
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
  let ending: Awaited<ReturnType<typeof work>> | undefined;
  try {
    return await setup.supply.use(task, async (sandbox) => {
      const before = await digestsAtStart(task, sandbox);
      ending = await work(setup, sandbox, meter);
      setup.onEvent({ kind: "finish", role: "agent", ...ending });
      const { violation, ...graded } = await grade(task, sandbox, before, signal);
      return { ...meter.read(), ...ending, ...graded, error: violation, fault: null };
    });
  } catch (error) {
    signal.throwIfAborted();
    const other = error instanceof FileError ? "sandbox" : "harness";
    const fault = error instanceof InfrastructureError ? error.fault : other;
    const message = fault === "harness" ? `The harness threw: ${messageOf(error)}` : messageOf(error);
    const reading = meter.read();
    return { ...ungraded(fault, message), ...(reading.steps > 0 ? reading : {}), ...ending };
  }
}
