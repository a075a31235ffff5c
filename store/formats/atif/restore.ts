import { z } from "zod";
import type { TrialRow } from "../../../analysis/rows.js";
import type { TrajectoryEvent } from "../../../harness/loop/events.js";
import type { ToolCall } from "../../../harness/loop/messages.js";
import { InputError } from "../../../lib/errors.js";
import { ROW_COLUMNS } from "../../columns.js";
import { checked } from "../files/json.js";
import { partsOf, resultOf, type Trajectory } from "../trajectory.js";
import { type Atif, type AtifResult, type AtifStep, OURS } from "./schema.js";
import { callsOfStep } from "./steps.js";

const WHAT = "a trajectory as harness-lab exports it";

const label = z.string().nullable();
const amount = z.number().nullable();
const truth = z.boolean().nullable();
/** JSON writes NaN as null. */
const durationMs = z.union([z.number(), z.nan(), z.null().transform(() => Number.NaN)]);
const callSchema = z.object({ id: z.string(), name: z.string(), arguments: z.string() });

const CELL_SCHEMAS = { text: label, boolean: truth, count: amount, amount, number: amount };
const rowSchema = z.object({
  ...Object.fromEntries(ROW_COLUMNS.map(({ field, type }) => [field, CELL_SCHEMAS[type]])),
  task: z.string(),
  harness: z.string(),
  model: z.string(),
  repeat: z.int().positive(),
  extra: z.record(z.string(), z.union([z.number(), z.string(), z.null()])),
}) as unknown as z.ZodType<TrialRow>;
const trialSchema = z.object({
  row: rowSchema,
  startedAt: label.default(null),
  testsPassed: amount.default(null),
  testsFailed: amount.default(null),
});

// The objects are loose, so that a field which events gain later survives the round trip unnamed.
const replySchema = z.looseObject({
  kind: z.literal("reply"),
  message: z.looseObject({
    role: z.literal("assistant"),
    reasoning: z.object({ field: z.enum(["reasoning_content", "reasoning", "inline"]) }).optional(),
  }),
  truncated: z.boolean(),
  usage: z.object({ input: z.number(), cacheRead: z.number(), cacheWrite: z.number(), output: z.number() }).nullable(),
  costUsd: amount,
  durationMs,
});
const overflowSchema = z.looseObject({ kind: z.literal("overflow"), detail: z.string(), durationMs });
const eventSchema = z.looseObject({ role: z.string() });
const stepRestSchema = z.discriminatedUnion("kind", [
  eventSchema.extend({ kind: z.literal("message"), message: z.looseObject({ role: z.enum(["system", "user"]) }) }),
  eventSchema.extend({ kind: z.literal("model_call"), completion: z.union([replySchema, overflowSchema]) }),
  eventSchema.extend({ kind: z.literal("check"), name: z.string(), passed: z.boolean(), durationMs }),
  eventSchema.extend({ kind: z.literal("finish"), stopReason: z.string(), claimed: truth }),
]);
const processSchema = z.looseObject({
  stdout: z.string().optional(),
  stderr: z.string(),
  exitCode: amount,
  timedOut: z.boolean(),
  durationMs,
});
const resultRestSchema = eventSchema.extend({
  kind: z.literal("tool_call"),
  call: callSchema.optional(),
  result: z.looseObject({
    error: z.enum(["protocol", "tool"]).optional(),
    images: z.tuple([]).optional(),
    process: processSchema.optional(),
  }),
  durationMs,
});

/** The inverse of `toAtif`. */
export function restoreTrajectory(root: Atif, path: string): Trajectory {
  const trial = checked(trialSchema, root.extra?.[OURS], path, WHAT);
  const events = root.steps.flatMap((step, index) => {
    const place = `${path}, step ${index + 1},`;
    const calls = callsOfStep(step).map((call, number) => {
      const written = step.tool_calls?.[number]?.extra?.[OURS];
      return typeof written === "string" ? { ...call, arguments: written } : call;
    });
    const results = (step.observation?.results ?? []).map((result) => restoreResult(result, calls, place));
    return step.extra?.[OURS] ? [restoreStep(step, calls, place), ...results] : results;
  });
  return { ...trial, id: root.session_id ?? null, events };
}

function restoreStep(step: AtifStep, toolCalls: ToolCall[], place: string): TrajectoryEvent {
  const event = checked(stepRestSchema, step.extra?.[OURS], place, WHAT);
  const content = partsOf(step.message);
  if (event.kind === "message") return { ...event, message: { ...event.message, content } };
  if (event.kind === "check") return { ...event, output: resultOf(content).text };
  if (event.kind === "finish") return event;
  const { completion } = event;
  if (completion.kind === "overflow") return { ...event, completion };
  const { reasoning, ...message } = completion.message;
  const thought = reasoning && { reasoning: { ...reasoning, text: step.reasoning_content ?? "" } };
  return { ...event, completion: { ...completion, message: { ...message, content, toolCalls, ...thought } } };
}

function restoreResult(observed: AtifResult, calls: ToolCall[], place: string): TrajectoryEvent {
  const event = checked(resultRestSchema, observed.extra?.[OURS], place, WHAT);
  const call = event.call ?? calls.find(({ id }) => id === observed.source_call_id);
  if (!call) throw new InputError(`${place} has a result for "${observed.source_call_id}", but no such call.`);
  const shown = resultOf(partsOf(observed.content));
  const { process, ...result } = event.result;
  const ran = process && { process: { ...process, stdout: process.stdout ?? shown.text } };
  return { ...event, call, result: { ...result, ...shown, ...ran } };
}
