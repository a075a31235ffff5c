import { runAgent } from "../harness/agent.js";
import { type AgentConfig, invocationOf } from "../harness/agents/agent-config.js";
import { imageWithAgent } from "../harness/agents/layer.js";
import { type ModelAccess, runCli } from "../harness/agents/run-cli.js";
import { swapInstructions } from "../harness/agents/workspace-files.js";
import { claimsSuccess } from "../harness/claim.js";
import { equip } from "../harness/equip.js";
import { InfrastructureError } from "../harness/errors.js";
import type { EventBody, StopReason, TrajectoryEvent } from "../harness/events.js";
import type { HarnessContent } from "../harness/harness.js";
import { hashJson } from "../harness/hash.js";
import { type Message, textOf, textParts } from "../harness/messages.js";
import type { Meter } from "../harness/meter.js";
import type { Model } from "../harness/models/model.js";
import type { Sandbox } from "../harness/sandboxes/sandbox.js";
import { runTool, type ToolRunner } from "../harness/tools/dispatch.js";
import { rootOf } from "./furnish.js";
import { protectedMatcher } from "./protected-files.js";
import type { ImageLayer, SandboxSupply } from "./sandbox-supply.js";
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
  /** What an agent CLI gets in place of `model`. */
  access?: ModelAccess;
  contextWindow: number | null;
  supply: SandboxSupply;
  signal: AbortSignal;
  onEvent(event: TrajectoryEvent): void;
  intercept?(ground: Ground, sandbox: Sandbox): Ground;
}

export interface Ending {
  stopReason: StopReason;
  claimed: boolean;
}

/** The meter enforces the time limit. Wall time ends only what the meter cannot see, such as a call that hangs. */
function backstopMs({ limits, remainingMs }: Meter): number {
  return Math.min(2 ** 31 - 1, Math.max(0, remainingMs()) + (limits.seconds ?? 0) * 500 + 5000);
}

/** What the harness needs on top of a task's image, if anything. */
export function layerOf({ agent }: HarnessContent): ImageLayer | undefined {
  if (!agent) return undefined;
  return {
    id: "name" in agent ? hashJson(agent) : "node",
    over: (base, options) => imageWithAgent(agent, base, options),
  };
}

async function workWithCli(setup: TrialSetup, agent: AgentConfig, sandbox: Sandbox, meter: Meter): Promise<Ending> {
  const { task, harness, access, contextWindow, signal } = setup;
  if (!access) throw new TypeError("A trial of an agent CLI needs `access`.");
  const emit = (event: EventBody): void => setup.onEvent({ ...event, role: "agent" });
  const restore = await swapInstructions(harness, invocationOf(agent), { agent: sandbox, root: rootOf(task, sandbox) });
  const parts = { sandbox, instruction: task.instruction, access, meter, contextWindow, signal, emit };
  const ending = await runCli(harness, agent, parts);
  await restore();
  return ending;
}

/** Lets the agent work on `setup.task.instruction` until it stops or a limit is reached. */
export async function work(setup: TrialSetup, sandbox: Sandbox, meter: Meter): Promise<Ending> {
  if (setup.harness.agent) return workWithCli(setup, setup.harness.agent, sandbox, meter);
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
