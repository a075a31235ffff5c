import { stripVTControlCharacters } from "node:util";
import { InfrastructureError } from "../../lib/errors.js";
import { clip } from "../../lib/text/clip.js";
import type { HarnessContent } from "../config/harness.js";
import type { ReplySource } from "../gateway/call-log.js";
import { type Gateway, openGateway } from "../gateway/gateway.js";
import type { CallCache } from "../gateway/recording.js";
import { claimsSuccess } from "../loop/claim.js";
import type { EventBody, StopReason } from "../loop/events.js";
import type { Meter } from "../loop/meter.js";
import { handOverServers } from "../mcp/hand-over.js";
import type { ModelSource, Reply } from "../models/model.js";
import { afterWorkingTime, workingTime } from "../models/rate-limits/working-time.js";
import { mapStrings } from "../models/transport/secrets.js";
import { requireTransport } from "../models/transport/transport.js";
import type { ExecResult, Sandbox } from "../sandboxes/sandbox.js";
import { type AgentConfig, agentLabel, invocationOf } from "./agent-config.js";
import { deliveryOf, topInstructions } from "./delivery.js";
import { type Command, nodeIn, prepareLaunch } from "./launch.js";
import { protocolOf } from "./protocol.js";

/** What the run gives a CLI in place of a `Model`. */
export interface ModelAccess {
  source: ModelSource;
  /** Whether the task may use the network. */
  network: boolean;
  /** Removes from a request what the model must not be sent. */
  conceal?<Body>(body: Body): Body;
  /** Throws if the budget allows no more model calls. */
  admit(): void;
  cache?: CallCache;
  /** Told of each reply that was bought. */
  onReply(reply: Reply, source?: ReplySource): void;
  onLost?(detail: string): void;
}

export interface CliParts {
  sandbox: Sandbox;
  instruction: string;
  access: ModelAccess;
  meter: Meter;
  contextWindow: number | null;
  signal: AbortSignal;
  emit(event: EventBody): void;
}

interface CallStats {
  asked: number;
  answered: number;
  modelMs: number;
  /** The last reply called a tool, so the model had not finished. */
  midWork: boolean;
  limit: StopReason | null;
}

const KEPT_OUTPUT = 4000;
const QUOTED_OUTPUT = 500;

function printed({ stdout, stderr }: ExecResult): string {
  return stripVTControlCharacters(`${stdout.trim()}\n${stderr.trim()}`).trim();
}

/** A key that the endpoint echoed in pieces passes the gateway, and the CLI may then print it or send it back whole. */
function withoutKey<Value>(value: Value, { source }: ModelAccess): Value {
  const { conceal, secrets } = requireTransport(source);
  return secrets().length === 0 ? value : mapStrings(value, (text) => conceal(text, "reply"));
}

async function openMetered(parts: CliParts, expected: Record<string, string>, stats: CallStats): Promise<Gateway> {
  const { sandbox, access, meter, signal } = parts;
  return openGateway({
    sandbox,
    signal,
    expected,
    source: access.source,
    network: access.network,
    conceal: access.conceal,
    node: await nodeIn(sandbox),
    cache: access.cache,
    admit(isBought) {
      stats.limit ??= meter.exceeded();
      if (stats.limit) throw new Error("A limit was reached.");
      if (isBought) access.admit();
      stats.asked++;
    },
    onReply: access.onReply,
    onLost: access.onLost,
    onPromptCut() {
      stats.limit = "context_overflow";
    },
    onEvent(event) {
      if (event.kind === "tool_call") meter.countToolCall(false);
      if (event.kind === "model_call") {
        const { completion } = event;
        meter.countStep(completion);
        stats.answered++;
        stats.modelMs += completion.durationMs;
        stats.midWork = completion.kind === "reply" && completion.message.toolCalls.length > 0;
      }
      parts.emit(event.kind === "model_call" ? event : withoutKey(event, access));
    },
  });
}

/** Runs the CLI. If the gateway refuses a call, the CLI would retry forever, so it is killed and the result is null. */
async function runUntilRefused(
  { script, env }: Command,
  gateway: Gateway,
  { sandbox, meter, signal }: CliParts,
): Promise<ExecResult | null> {
  const end = new AbortController();
  void gateway.refused.then(() => end.abort());
  signal.throwIfAborted();
  const either = AbortSignal.any([signal, end.signal]);
  // We time the CLI ourselves, because the sandbox's timeout would count waits for a lease. An aborted command returns
  // no output, so its tail is collected as it streams.
  const timedOutResult: ExecResult = { stdout: "", stderr: "", exitCode: null, timedOut: true, durationMs: 0 };
  const onOutput = (stream: "stdout" | "stderr", bytes: Uint8Array): void => {
    timedOutResult[stream] = (timedOutResult[stream] + Buffer.from(bytes.subarray(-KEPT_OUTPUT))).slice(-KEPT_OUTPUT);
  };
  const cancelTimer = afterWorkingTime(signal, Math.max(1, meter.remainingMs()), () => end.abort(timedOutResult));
  try {
    return await sandbox.exec(script, { env, signal: either, onOutput, timeoutMs: Number.POSITIVE_INFINITY });
  } catch (error) {
    signal.throwIfAborted();
    if (end.signal.aborted) return end.signal.reason === timedOutResult ? timedOutResult : null;
    throw error;
  } finally {
    cancelTimer();
  }
}

/** Decides why the CLI stopped. Throws if the cause was the infrastructure and not the agent. */
function stopReasonOf(
  agent: AgentConfig,
  ran: ExecResult,
  gateway: Gateway,
  stats: CallStats,
  meter: Meter,
): StopReason {
  const fault = gateway.fault();
  if (fault) throw fault;
  if (stats.answered === 0 && stats.asked > 0 && ran.timedOut)
    throw new InfrastructureError("endpoint", "The first model call got no reply in the trial's whole time.");
  // A command may do its work without our model.
  if (meter.read().steps === 0 && ("name" in agent || !(ran.exitCode === 0 || ran.timedOut))) {
    const ending = ran.timedOut ? "ran out of time" : `ended with exit code ${ran.exitCode ?? "unknown"}`;
    const output = clip(printed(ran), QUOTED_OUTPUT) || "nothing";
    throw new InfrastructureError(
      "agent",
      `${agentLabel(agent)} ${ending} before any model reply. It printed: ${output}`,
    );
  }
  if (ran.timedOut) return "time_limit";
  const afterLastCall = gateway.stopReason();
  if (afterLastCall) return afterLastCall;
  // A CLI that reaches its own turn cap exits without another request, so the gateway never saw the limit.
  const limit = ran.exitCode !== 0 || stats.midWork ? meter.exceeded() : null;
  return limit ?? (ran.exitCode === 0 ? "done" : "crashed");
}

/** Runs a CLI on one instruction, with a gateway as its only way to the model. */
export async function runCli(
  content: HarnessContent,
  agent: AgentConfig,
  parts: CliParts,
): Promise<{ stopReason: StopReason; claimed: boolean; text: string }> {
  const { sandbox, instruction, contextWindow, meter, emit } = parts;
  const invocation = invocationOf(agent);
  const delivery = deliveryOf(content, invocation.instructionFile);
  const stats: CallStats = { asked: 0, answered: 0, modelMs: 0, midWork: false, limit: null };
  const servers = await handOverServers(content.mcp, sandbox, parts.signal, emit);
  const gateway = await openMetered(parts, delivery.expected, stats);
  const refusals: unknown[] = [];
  void gateway.refused.then((reason) => refusals.push(reason));
  let ran: ExecResult | null;
  let durationMs: number;
  try {
    const { url, token, model } = gateway;
    const { network, source } = parts.access;
    const { target } = requireTransport(source);
    const protocol = protocolOf(agent, target) ?? target.protocol;
    const maxOutputTokens = target.options.maxOutputTokens ?? null;
    const instructions = topInstructions(content, invocation.instructionFile);
    const launch = { url, token, model, protocol, network, contextWindow, maxOutputTokens, instructions, instruction };
    const command = await prepareLaunch(sandbox, content, agent, { ...launch, mcp: servers.endpoints });
    const began = workingTime(parts.signal);
    ran = withoutKey(await runUntilRefused(command, gateway, parts), parts.access);
    durationMs = workingTime(parts.signal) - began;
  } finally {
    await gateway.close();
  }
  // The meter has already counted model time. Add the time spent in the CLI and its tools.
  meter.countTime(Math.max(0, durationMs - stats.modelMs));
  if (refusals.length > 0 && !stats.limit) throw refusals[0];
  if (ran && ran.exitCode !== 0)
    emit({ kind: "check", name: "agent", passed: false, output: clip(printed(ran), KEPT_OUTPUT), durationMs: 0 });
  const stopReason = stats.limit ?? stopReasonOf(agent, ran as ExecResult, gateway, stats, meter);

  const { checks, lost } = delivery.judge(gateway.unseen());
  for (const check of [...checks, ...(await servers.unstarted())]) emit(check);
  if (lost.length > 0 && stats.answered > 0) {
    throw new InfrastructureError(
      "agent",
      `${lost.join(" and ")} never reached the model, so the trial would not measure it. ${agentLabel(agent)} should read ${invocation.instructionFile}.`,
    );
  }
  const claimed = stopReason === "done" && claimsSuccess(gateway.lastText());
  // A command that calls no model of ours can answer only by printing.
  return { stopReason, claimed, text: stats.answered > 0 ? gateway.lastText() : (ran?.stdout ?? "") };
}
