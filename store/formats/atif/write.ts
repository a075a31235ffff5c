import type { TrialRow } from "../../../analysis/rows.js";
import type { TrajectoryEvent } from "../../../harness/loop/events.js";
import type { Part, ToolCall } from "../../../harness/loop/messages.js";
import type { Reply, Usage } from "../../../harness/models/model.js";
import { parseBoundedJson } from "../../../lib/input/nesting.js";
import { isObject } from "../../../lib/is-object.js";
import type { TrialEvidence } from "../../evidence.js";
import type { TrialDetails } from "../results.js";
import { OURS } from "./schema.js";

interface Step {
  source: "system" | "user" | "agent";
  message: string | object[];
  observation?: { results: object[] };
  [key: string]: unknown;
}

interface ExportedTrial extends Partial<Pick<TrialDetails, "startedAt" | "testsPassed" | "testsFailed">> {
  id: string;
  row: TrialRow;
  version?: string;
  events: readonly TrajectoryEvent[];
  evidence?: Pick<TrialEvidence, "diff" | "graderOutput" | "tests" | "cuts">;
}

const IMAGE_TYPES = ["image/png", "image/jpeg", "image/gif", "image/webp"];

/**
 * Converts a trial to an ATIF 1.7 trajectory. Each text is stored once, in ATIF's own fields, and the rest of its event
 * in the `extra` beside it; restore.ts puts the two together again. Checks and the finish become system steps.
 */
export function toAtif(trial: ExportedTrial): object {
  const { id, row, version = "unknown", events, evidence, startedAt, testsPassed, testsFailed } = trial;
  const steps: Step[] = [];
  const usages: (Usage | null)[] = [];
  let calls: ToolCall[] = [];
  for (const event of events) {
    if (event.kind === "tool_call") {
      // A result may name only a call of its own step. After a check or a message, it starts a step of its own.
      const last = steps.at(-1);
      const step: Step = last?.source === "agent" || last?.observation ? last : { source: "system", message: "" };
      if (step !== last) steps.push(step);
      step.observation ??= { results: [] };
      step.observation.results.push(resultOf(event, step.source === "agent" ? calls : []));
    } else if (event.kind === "model_call" && event.completion.kind === "reply") {
      calls = event.completion.message.toolCalls;
      usages.push(event.completion.usage);
      steps.push(replyStep(event, event.completion));
    } else steps.push(otherStep(event));
  }
  // Harbor's validator wants at least one step.
  if (steps.length === 0) steps.push({ source: "system", message: "No trajectory was recorded." });

  const known = usages.filter((usage) => usage !== null);
  const total = (of: (usage: Usage) => number): number | undefined =>
    known.length > 0 && known.length === usages.length ? known.reduce((sum, usage) => sum + of(usage), 0) : undefined;
  return {
    schema_version: "ATIF-v1.7",
    session_id: id,
    agent: { name: row.harness, version, model_name: row.model },
    steps: steps.map((step, index) => ({ step_id: index + 1, ...step })),
    final_metrics: {
      total_prompt_tokens: total(promptTokens),
      total_completion_tokens: total((usage) => usage.output),
      total_cached_tokens: total((usage) => usage.cacheRead),
      total_cost_usd: row.costUsd ?? undefined,
      total_steps: steps.length,
    },
    extra: { task: row.task, reward: row.reward, evidence, [OURS]: { row, startedAt, testsPassed, testsFailed } },
  };
}

function promptTokens(usage: Usage): number {
  return usage.input + usage.cacheRead + usage.cacheWrite;
}

function contentOf(parts: Part[]): Step["message"] {
  const [first] = parts;
  if (!first) return "";
  if (parts.length === 1 && first.type === "text" && first.text !== "") return first.text;
  return parts.map((part) => {
    if (part.type === "text") return { type: "text", text: part.text };
    // ATIF admits four types. The data URL keeps the true one.
    const media_type = IMAGE_TYPES.includes(part.mediaType) ? part.mediaType : IMAGE_TYPES[0];
    return { type: "image", source: { media_type, path: `data:${part.mediaType};base64,${part.base64}` } };
  });
}

function otherStep(event: Exclude<TrajectoryEvent, { kind: "tool_call" }>): Step {
  if (event.kind === "message") {
    const { content, ...message } = event.message;
    const source = message.role === "system" ? "system" : "user";
    return { source, message: contentOf(content), extra: { [OURS]: { ...event, message } } };
  }
  if (event.kind === "check") {
    const { output, ...rest } = event;
    return { source: "system", message: output, extra: { [OURS]: rest } };
  }
  const message = event.kind === "finish" ? `Stopped: ${event.stopReason}` : "The context window overflowed.";
  return { source: "system", message, extra: { [OURS]: event } };
}

function replyStep(event: TrajectoryEvent, reply: Reply): Step {
  const { content, toolCalls, reasoning, ...message } = reply.message;
  const { usage, costUsd } = reply;
  const counts = usage && {
    prompt_tokens: promptTokens(usage),
    completion_tokens: usage.output,
    cached_tokens: usage.cacheRead,
  };
  const rest = { ...message, reasoning: reasoning && { field: reasoning.field } };
  return {
    source: "agent",
    message: contentOf(content),
    reasoning_content: reasoning?.text,
    tool_calls: toolCalls.length > 0 ? toolCalls.map(callOf) : undefined,
    metrics: { ...counts, cost_usd: costUsd ?? undefined },
    extra: { [OURS]: { ...event, completion: { ...reply, message: rest } } },
  };
}

/** ATIF wants an object. Where that would not give back the model's own text, the text is kept too. */
function callOf(call: ToolCall): object {
  const parsed = objectIn(call.arguments);
  const extra = JSON.stringify(parsed) === call.arguments ? undefined : { [OURS]: call.arguments };
  return { tool_call_id: call.id, function_name: call.name, arguments: parsed, extra };
}

function objectIn(json: string): object {
  try {
    const value: unknown = parseBoundedJson(json);
    return isObject(value) ? value : {};
  } catch {
    return {};
  }
}

function resultOf(event: Extract<TrajectoryEvent, { kind: "tool_call" }>, calls: ToolCall[]): object {
  const { text, images, process, ...result } = event.result;
  const asked = calls.find((call) => call.id === event.call.id);
  const unchanged = asked?.name === event.call.name && asked.arguments === event.call.arguments;
  const ran = process && { ...process, stdout: process.stdout === text ? undefined : process.stdout };
  const rest = { ...result, images: images && [], process: ran };
  return {
    source_call_id: asked?.id,
    content: images?.length ? contentOf([{ type: "text", text }, ...images]) : text,
    extra: { [OURS]: { ...event, call: unchanged ? undefined : event.call, result: rest } },
  };
}
