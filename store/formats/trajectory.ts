import { z } from "zod";
import type { TrialRow } from "../../analysis/rows.js";
import type { TrajectoryEvent } from "../../harness/loop/events.js";
import { type Part, type ToolCall, textParts } from "../../harness/loop/messages.js";
import { type Reply, totalTokens, type Usage } from "../../harness/models/model.js";
import type { ToolResult } from "../../harness/tools/tool.js";
import type { Trial, TrialDetails } from "./results.js";

/** One trial, as a trajectory file tells it. */
export type Trajectory = TrialDetails & Pick<Trial, "row" | "setup">;

const ROLE = "agent";

/** Message content in the dialects of OpenAI, Anthropic, ATIF and Inspect. */
export const contentSchema = z
  .union([
    z.string(),
    z.array(
      z.object({
        type: z.string().optional(),
        text: z.string().nullish(),
        reasoning: z.string().nullish(),
        redacted: z.boolean().nullish(),
        image: z.string().nullish(),
        source: z.object({ path: z.string().nullish() }).nullish(),
      }),
    ),
  ])
  .nullish();
export type Content = z.infer<typeof contentSchema>;

/** An image that is not inline is named, never fetched. */
export function partsOf(content: Content): Part[] {
  if (!Array.isArray(content)) return textParts(content ?? "");
  return content.flatMap((part): Part[] => {
    if (typeof part.text === "string") return [{ type: "text", text: part.text }];
    const address = part.image ?? part.source?.path;
    if (!address) return [];
    const inline = /^data:([^;,]*);base64,/.exec(address);
    if (!inline || part.type !== "image") return textParts(`[${part.type}${inline ? "" : `: ${address}`}]`);
    return [{ type: "image", mediaType: inline[1] ?? "", base64: address.slice(inline[0].length) }];
  });
}

/** For the formats whose prompt count includes the cached tokens. */
export function usageFromPrompt(prompt: number, cacheRead: number, cacheWrite: number, output: number): Usage {
  return { input: Math.max(0, prompt - cacheRead - cacheWrite), cacheRead, cacheWrite, output };
}

export function messageEvent(role: "system" | "user", content: Part[]): TrajectoryEvent {
  return { kind: "message", role: ROLE, message: { role, content } };
}

export function replyEvent(
  content: Part[],
  toolCalls: ToolCall[],
  known: Partial<Pick<Reply, "usage" | "costUsd" | "durationMs" | "truncated">> & { reasoning?: string | null },
): TrajectoryEvent {
  const { usage = null, costUsd = null, durationMs = Number.NaN, truncated = false, reasoning } = known;
  const thought = reasoning ? { reasoning: { field: "reasoning_content" as const, text: reasoning } } : {};
  const message = { role: "assistant" as const, content, toolCalls, ...thought };
  return {
    kind: "model_call",
    role: ROLE,
    completion: { kind: "reply", message, truncated, usage, costUsd, durationMs },
  };
}

export function toolEvent(call: ToolCall, result: ToolResult, durationMs = Number.NaN): TrajectoryEvent {
  return { kind: "tool_call", role: ROLE, call, result, durationMs };
}

export function finishEvent(stopReason: string, claimed: boolean | null): TrajectoryEvent {
  return { kind: "finish", role: ROLE, stopReason, claimed };
}

export function resultOf(parts: Part[]): ToolResult {
  const text = parts
    .filter((part) => part.type === "text")
    .map((part) => part.text)
    .join("\n");
  const images = parts.filter((part) => part.type === "image");
  return images.length > 0 ? { text, images } : { text };
}

/** Other tools keep no separate stderr. A null exit code means that the command timed out. */
export function withProcess(result: ToolResult, exitCode: number | null, stdout = result.text): ToolResult {
  return { ...result, process: { stdout, stderr: "", exitCode, timedOut: exitCode === null, durationMs: Number.NaN } };
}

/** What the events say about the trial. A total with an unknown part is unknown. */
export function summariseEvents(
  events: TrajectoryEvent[],
): Pick<TrialRow, "tokens" | "costUsd" | "toolCalls" | "stopReason" | "claimed"> {
  const replies = events.flatMap((event) =>
    event.kind === "model_call" && event.completion.kind === "reply" ? [event.completion] : [],
  );
  const total = (values: (number | null)[]): number | null =>
    values.includes(null) ? null : values.reduce((sum: number, value) => sum + (value ?? 0), 0) || null;
  const finish = events.findLast((event) => event.kind === "finish");
  return {
    tokens: total(replies.map((reply) => totalTokens(reply.usage))),
    costUsd: total(replies.map((reply) => reply.costUsd)),
    toolCalls: replies.length === 0 ? null : events.filter((event) => event.kind === "tool_call").length,
    stopReason: finish?.stopReason ?? null,
    claimed: finish?.claimed ?? null,
  };
}
