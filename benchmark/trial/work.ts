import type { AgentConfig } from "../../harness/cli-agents/agent-config.js";
import { type ModelAccess, runCli } from "../../harness/cli-agents/run-cli.js";
import { swapInstructions } from "../../harness/cli-agents/workspace-files.js";
import type { HarnessContent } from "../../harness/config/harness.js";
import { runAgent } from "../../harness/loop/agent.js";
import type { AgentParts } from "../../harness/loop/apply-middleware.js";
import { buildAgent } from "../../harness/loop/build-agent.js";
import { claimsSuccess } from "../../harness/loop/claim.js";
import type { EventBody, StopReason, TrajectoryEvent } from "../../harness/loop/events.js";
import { type Message, textOf, textParts } from "../../harness/loop/messages.js";
import type { Meter } from "../../harness/loop/meter.js";
import { startMcp } from "../../harness/mcp/session.js";
import { serversForLoop } from "../../harness/mcp/support.js";
import type { Charge, Model, ModelSource } from "../../harness/models/model.js";
import { afterWorkingTime, workingTime } from "../../harness/models/rate-limits/working-time.js";
import type { Sandbox } from "../../harness/sandboxes/sandbox.js";
import { withBashrc } from "../../harness/sandboxes/shell/bashrc.js";
import { runTool, type ToolRunner } from "../../harness/tools/dispatch.js";
import { hasWorkflow } from "../../harness/workflow/config/assemble.js";
import { HARNESS_ROLE } from "../../harness/workflow/context.js";
import { runWorkflow, stopReasonOf } from "../../harness/workflow/loop.js";
import { type ModelBinding, routedModel } from "../../harness/workflow/roles/model-bindings.js";
import { TRIAL_HOST } from "../../harness/workflow/trial-host.js";
import { unlessAborted } from "../../lib/abort.js";
import { InfrastructureError } from "../../lib/errors.js";
import { LONGEST_TIMER_MS } from "../../lib/timers.js";
import type { PackedEvidence } from "../evidence/manifest.js";
import { protectedMatcher } from "../grading/protected-files.js";
import type { Task } from "../task.js";
import type { SandboxProvider } from "./sandbox-provider.js";
import { rootOf } from "./setup-workspace.js";
import { withTaskComponents } from "./task-components.js";

/** The model and the tool runner, before any middleware wraps them. */
export interface BaseCalls {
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
  /** The models that roles name for themselves. */
  bindings?: ReadonlyMap<string, ModelBinding>;
  /** A model that a tool's settings name. */
  sourceOf?(name: string): ModelSource;
  /** Called with the cost of each model call that a tool makes. */
  onCharge?(charge: Charge): void;
  sandboxProvider: SandboxProvider;
  signal: AbortSignal;
  onEvent(event: TrajectoryEvent): void;
  intercept?(baseCalls: BaseCalls, sandbox: Sandbox): BaseCalls;
  /** Told when the agent's work on the task, or on one of its steps, has ended and before it is graded. */
  onWorkEnded?(ending: WorkEnding): void;
  /** Given what the trial did, once it has ended. */
  onEvidence?(evidence: PackedEvidence): void;
}

export interface WorkEnding {
  stopReason: StopReason;
  claimed: boolean;
}

/** An intercepted model throws this to end the agent's work, which is then graded as it stands. */
export class WorkOver extends InfrastructureError {
  readonly ending: WorkEnding;

  constructor(ending: WorkEnding) {
    super("harness", "The agent's work is over.");
    this.ending = ending;
  }
}

/** The meter enforces the time limit. Wall time ends only what the meter cannot see, such as a call that hangs. */
function backstopMs({ limits, remainingMs }: Meter): number {
  return Math.min(LONGEST_TIMER_MS, Math.max(0, remainingMs()) + (limits.seconds ?? 0) * 500 + 5000);
}

async function workAlone(setup: TrialSetup, parts: Omit<AgentParts, "emit">): Promise<WorkEnding> {
  const { task, harness } = setup;
  const emit = (event: EventBody): void => setup.onEvent({ ...event, role: "agent" });
  const agent = buildAgent(harness, task.testCommand !== null, parts.mcp);
  const history: Message[] = [{ role: "user", content: textParts(task.instruction) }];
  if (agent.systemPrompt) history.unshift({ role: "system", content: textParts(agent.systemPrompt) });
  for (const message of history) emit({ kind: "message", message });
  const { stopReason, history: ended } = await runAgent(agent, history, { ...parts, emit });
  return { stopReason, claimed: stopReason === "done" && claimsSuccess(ended.slice(-1).map(textOf).join("")) };
}

/** A workflow claims success by ending as done: its checks, or failing those its worker, passed every item. */
async function workInRoles(setup: TrialSetup, parts: Omit<AgentParts, "emit">): Promise<WorkEnding> {
  const { task, harness, access, bindings = new Map(), onEvent: emit } = setup;
  const ending = await runWorkflow(harness, {
    ...parts,
    prompt: task.instruction,
    access,
    bindings,
    host: TRIAL_HOST,
    emit,
  });
  const claimed = ending.ending === "done";
  emit({ kind: "check", role: HARNESS_ROLE, name: "workflow", passed: claimed, output: ending.why, durationMs: 0 });
  return { stopReason: stopReasonOf(ending), claimed };
}

async function workWithCli(setup: TrialSetup, agent: AgentConfig, sandbox: Sandbox, meter: Meter): Promise<WorkEnding> {
  const { task, harness, access, contextWindow } = setup;
  // Time spent waiting for a lease is tracked per signal. Other trials share the run's signal, so this one needs its
  // own.
  const signal = AbortSignal.any([setup.signal]);
  if (!access) throw new TypeError("A trial of an agent CLI needs `access`.");
  const emit = (event: EventBody): void => setup.onEvent({ ...event, role: "agent" });
  const parts = { sandbox, instruction: task.instruction, access, meter, contextWindow, signal, emit };
  const { stopReason, claimed } = await runCli(harness, agent, parts);
  return { stopReason, claimed };
}

/** A provider that searched the web for an agent CLI would get around the phase's policy. */
function withoutWebTools({ access, bindings }: TrialSetup): Pick<TrialSetup, "access" | "bindings"> {
  const closed = (given?: ModelAccess): ModelAccess | undefined => given && { ...given, network: false };
  return {
    access: closed(access),
    bindings: bindings && new Map([...bindings].map(([name, one]) => [name, { ...one, access: closed(one.access) }])),
  };
}

/** Lets the agent work on `setup.task.instruction` until it stops or a limit is reached. */
export async function work(given: TrialSetup, opened: Sandbox, meter: Meter): Promise<WorkEnding> {
  const { task } = given;
  const sandbox = await withBashrc(opened, given.signal);
  const harness = await withTaskComponents(given.harness, task, sandbox);
  const isLimited = task.agentNetwork && task.agentNetwork.mode !== "public";
  const setup = { ...given, ...(isLimited && withoutWebTools(given)), harness };
  const { agent } = harness;
  const restore = await swapInstructions(harness, { agent: sandbox, root: rootOf(task, sandbox) });
  const ending = await (agent && !hasWorkflow(harness)
    ? workWithCli(setup, agent, sandbox, meter)
    : workWithLoop(setup, sandbox, meter));
  await restore();
  return ending;
}

async function workWithLoop(setup: TrialSetup, sandbox: Sandbox, meter: Meter): Promise<WorkEnding> {
  const { task, contextWindow, bindings, sourceOf } = setup;
  const isProtected = protectedMatcher(task.protectedGlobs, sandbox.workdir);
  const onCharge = (charge: Charge): void => {
    meter.countCharge(charge);
    setup.onCharge?.(charge);
  };
  const workspace = { sandbox, testCommand: task.testCommand, isProtected, sourceOf, onCharge };
  const plain: BaseCalls = {
    model: bindings ? routedModel(setup.model, bindings) : setup.model,
    runTool: (tool, input, signal) => runTool(tool, input, { ...workspace, signal }),
  };
  const baseCalls = setup.intercept?.(plain, sandbox) ?? plain;
  const mcp = await startMcp(serversForLoop(setup.harness), sandbox, setup.signal, (event) =>
    setup.onEvent({ ...event, role: HARNESS_ROLE }),
  );
  const backstop = new AbortController();
  const signal = AbortSignal.any([setup.signal, backstop.signal]);
  signal.throwIfAborted();
  const arm = (): (() => void) => afterWorkingTime(signal, backstopMs(meter), () => backstop.abort());
  let disarm = arm();
  let waitingSince: number | null = null;
  const model: Model = {
    async complete(request, callSignal) {
      waitingSince = workingTime(signal);
      const { thinking } = setup.harness;
      const completion = await baseCalls.model.complete(thinking ? { thinking, ...request } : request, callSignal);
      waitingSince = null;
      // Waiting out an endpoint's errors is not metered, and must not use up the backstop either.
      disarm();
      if (!signal.aborted) disarm = arm();
      return completion;
    },
  };
  try {
    const parts = { model, runTool: baseCalls.runTool, meter, workspace, mcp, contextWindow, signal };
    // A user's own tool may ignore the signal.
    return await unlessAborted((hasWorkflow(setup.harness) ? workInRoles : workAlone)(setup, parts), signal);
  } catch (error) {
    if (error instanceof WorkOver) return error.ending;
    if (setup.signal.aborted || !signal.aborted) throw error;
    const waited = waitingSince === null ? 0 : (workingTime(signal) - waitingSince) / 1000;
    if (waited < (meter.limits.seconds ?? 0)) return { stopReason: "time_limit", claimed: false };
    throw new InfrastructureError(
      "endpoint",
      `One model call got no reply in ${Math.round(waited)} s, the trial's whole time.`,
    );
  } finally {
    disarm();
    await mcp.close();
  }
}
