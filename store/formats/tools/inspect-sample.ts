import { z } from "zod";
import type { TrajectoryEvent } from "../../../harness/loop/events.js";
import type { ToolCall } from "../../../harness/loop/messages.js";
import type { ToolResult } from "../../../harness/tools/tool.js";
import { isObject } from "../../../lib/is-object.js";
import { checked } from "../files/json.js";
import {
  contentSchema,
  finishEvent,
  messageEvent,
  partsOf,
  replyEvent,
  resultOf,
  toolEvent,
  withProcess,
} from "../trajectory.js";

const text = z.string().nullish();
const count = z.number().nullish();
const usageSchema = z.object({
  input_tokens: z.number().default(0),
  output_tokens: z.number().default(0),
  total_tokens: z.number().default(0),
  input_tokens_cache_read: count,
  input_tokens_cache_write: count,
  total_cost: count,
});
const messageSchema = z.object({
  id: text,
  role: z.enum(["system", "user", "assistant", "tool"]),
  content: contentSchema,
  tool_calls: z.array(z.object({ id: z.string(), function: z.string(), arguments: z.unknown() })).nullish(),
  tool_call_id: z.unknown().optional(),
  error: z.object({ type: text, message: text }).nullish().catch(null),
});
const outputSchema = z.object({
  choices: z.array(z.object({ message: messageSchema, stop_reason: text })).default([]),
  usage: usageSchema.nullish(),
  time: count,
});
/** Of Inspect's many kinds of event, only these three add anything to the messages. */
const eventSchema = z.discriminatedUnion("event", [
  z.object({ event: z.literal("model"), output: outputSchema }),
  z.object({ event: z.literal("tool"), id: z.string(), working_time: count }),
  z.object({ event: z.literal("sandbox"), cmd: text, result: count }),
]);
const sampleSchema = z.object({
  id: z.union([z.string(), z.number()]),
  epoch: z.number().default(1),
  uuid: text,
  messages: z.array(messageSchema).default([]),
  events: z.array(eventSchema.nullable().catch(null)).default([]),
  scores: z.record(z.string(), z.object({ value: z.unknown() })).nullish(),
  metadata: z.record(z.string(), z.unknown()).nullish(),
  model_usage: z.record(z.string(), usageSchema).default({}),
  role_usage: z.record(z.string(), usageSchema).default({}),
  started_at: text,
  total_time: count,
  working_time: count,
  error: z.object({ message: z.string() }).nullish(),
  invalidation: z.unknown().optional(),
  limit: z.object({ type: z.string() }).nullish(),
});
export type Sample = z.infer<typeof sampleSchema>;
type SampleMessage = z.infer<typeof messageSchema>;

const STOP_REASONS = new Map([
  ["context", "context_overflow"],
  ["time", "time_limit"],
  ["working", "time_limit"],
  ["message", "step_limit"],
  ["turn", "step_limit"],
  ["token", "token_limit"],
  ["cost", "cost_limit"],
]);

export function parseSample(value: unknown, place: string): Sample {
  const attachments = isObject(value) && isObject(value.attachments) ? value.attachments : {};
  const attach = (node: unknown): unknown => {
    if (typeof node === "string") return attachments[/^(?:attachment|tc):\/\/(\w+)$/.exec(node)?.[1] ?? ""] ?? node;
    if (Array.isArray(node)) return node.map(attach);
    return isObject(node) ? Object.fromEntries(Object.entries(node).map(([key, item]) => [key, attach(item)])) : node;
  };
  // Checking first drops the bulk of a sample: each model event's copy of the whole conversation.
  return attach(checked(sampleSchema, value, place, "an Inspect sample")) as Sample;
}

export function eventsOfSample(sample: Sample): TrajectoryEvent[] {
  const outputs = sample.events.flatMap((event) => (event?.event === "model" ? [event.output] : []));
  const calls = new Map<unknown, ToolCall>();
  const events = sample.messages.map((message): TrajectoryEvent => {
    const parts = partsOf(message.content);
    if (message.role === "assistant") {
      const asked = (message.tool_calls ?? []).map(({ id, function: name, arguments: input }) => ({
        id,
        name,
        arguments: JSON.stringify(input ?? {}),
      }));
      for (const call of asked) calls.set(call.id, call);
      const place = outputs.findIndex(({ choices }) => choices.some((choice) => isSame(choice.message, message)));
      return replyEvent(parts, asked, replyMetadata(message, place < 0 ? undefined : outputs.splice(place, 1)[0]));
    }
    const call = calls.get(message.tool_call_id);
    if (message.role !== "tool" || !call) return messageEvent(message.role === "system" ? "system" : "user", parts);
    return answerEvent(call, message, sample.events);
  });
  if (sample.limit) return [...events, finishEvent(STOP_REASONS.get(sample.limit.type) ?? sample.limit.type, false)];
  return sample.error ? events : [...events, finishEvent("done", null)];
}

/** Old logs give their messages no id. */
function isSame(a: SampleMessage, b: SampleMessage): boolean {
  if (a.id && b.id) return a.id === b.id;
  return a.tool_calls?.[0]?.id === b.tool_calls?.[0]?.id && JSON.stringify(a.content) === JSON.stringify(b.content);
}

function replyMetadata(
  message: SampleMessage,
  output?: z.infer<typeof outputSchema>,
): Parameters<typeof replyEvent>[2] {
  const counts = output?.usage;
  const thoughts = Array.isArray(message.content) ? message.content.filter((part) => !part.redacted) : [];
  return {
    usage: counts && {
      input: counts.input_tokens,
      cacheRead: counts.input_tokens_cache_read ?? 0,
      cacheWrite: counts.input_tokens_cache_write ?? 0,
      output: counts.output_tokens,
    },
    costUsd: counts?.total_cost,
    durationMs: (output?.time ?? Number.NaN) * 1000,
    truncated: output?.choices[0]?.stop_reason === "max_tokens",
    reasoning: thoughts.flatMap((part) => part.reasoning ?? []).join("\n"),
  };
}

function answerEvent(call: ToolCall, message: SampleMessage, events: Sample["events"]): TrajectoryEvent {
  const place = events.findIndex((event) => event?.event === "tool" && event.id === call.id);
  const event = events[place];
  const durationMs = ((event?.event === "tool" ? event.working_time : null) ?? Number.NaN) * 1000;
  const shown = resultOf(partsOf(message.content));
  if (message.error) {
    const result: ToolResult = { ...shown, text: message.error.message ?? shown.text };
    if (message.error.type === "timeout") return toolEvent(call, withProcess(result, null, shown.text), durationMs);
    return toolEvent(call, { ...result, error: message.error.type === "parsing" ? "protocol" : "tool" }, durationMs);
  }
  const exitCode = event && call.name === "bash" ? exitCodeOf(call, events.slice(place + 1)) : undefined;
  return toolEvent(call, exitCode === undefined ? shown : withProcess(shown, exitCode), durationMs);
}

/** The model is not shown the exit code, but the sandbox logs it, with the command shell-quoted and cut short. */
function exitCodeOf(call: ToolCall, later: Sample["events"]): number | undefined {
  const input: unknown = JSON.parse(call.arguments);
  const command = isObject(input) ? String(input.command ?? input.cmd) : "";
  const start = (command.split("\n")[0] ?? "").slice(0, 200).replaceAll("'", `'"'"'`);
  for (const event of later) {
    if (event?.event === "model") break;
    if (event?.event === "sandbox" && event.cmd?.includes(start)) return event.result ?? undefined;
  }
  return undefined;
}
