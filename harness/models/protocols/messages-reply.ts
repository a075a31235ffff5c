import { z } from "zod";
import { costSchema, type ReportedUsage, reportedCost, unlessZero } from "../cost/usage.js";
import { addCall, addReasoning, type Draft } from "../replies/draft.js";
import { count, listOf, maybe, text } from "./lenient.js";
import type { Body, Protocol } from "./protocol.js";
import { validCall } from "./writing.js";

export const blockSchema = z.object({
  type: text,
  id: text,
  name: text,
  text,
  thinking: text,
  signature: text,
  partial_json: text,
  stop_reason: text,
  input: z.unknown().optional(),
  tool_use_id: text,
  content: z.unknown().optional(),
  is_error: maybe(z.boolean()),
});
const rawBlock = z.record(z.string(), z.unknown());

const countsSchema = costSchema.extend({
  type: maybe(z.string()),
  input_tokens: count,
  output_tokens: count,
  cache_read_input_tokens: count,
  cache_creation_input_tokens: count,
});
const usageSchema = countsSchema.extend({
  iterations: maybe(z.array(countsSchema)),
  cache_creation: maybe(z.object({ ephemeral_1h_input_tokens: count })),
  server_tool_use: maybe(z.object({ web_search_requests: count })),
  speed: maybe(z.string()),
  inference_geo: maybe(z.string()),
});
const messageSchema = z.object({
  model: text,
  content: listOf(rawBlock),
  stop_reason: text,
  usage: maybe(usageSchema),
});
const eventSchema = maybe(
  messageSchema.extend({
    index: count,
    message: maybe(messageSchema),
    content_block: maybe(rawBlock),
    delta: maybe(blockSchema),
  }),
);

export type Block = z.infer<typeof blockSchema>;

/** Another provider's ids may hold characters that this one rejects. */
export const validId = (id: string): string => id.replace(/[^\w-]/g, "_");

/** The counts leave out a compaction that the server made, so that is added. */
function usageOf(usage: z.infer<typeof usageSchema>): ReportedUsage {
  const parts = [usage, ...(usage.iterations ?? []).filter(({ type }) => type === "compaction")];
  const sum = (field: Extract<keyof typeof usage, `${string}put_tokens`>): number =>
    parts.reduce((total, part) => total + (part[field] ?? 0), 0);
  const { speed, inference_geo } = usage;
  return {
    tokens: unlessZero({
      input: sum("input_tokens"),
      cacheRead: sum("cache_read_input_tokens"),
      cacheWrite: sum("cache_creation_input_tokens"),
      output: sum("output_tokens"),
    }),
    costUsd: reportedCost(usage),
    units: {
      cache_write_1h_tokens: usage.cache_creation?.ephemeral_1h_input_tokens ?? 0,
      web_searches: usage.server_tool_use?.web_search_requests ?? 0,
    },
    priceContext: { ...(speed && { speed }), ...(inference_geo && { inference_geo }) },
  };
}

/** The blocks to send back as they came, if there is thinking among them and something that it led to. */
function blocksToReturn(blocks: ReadonlyMap<number, Body>, draft: Draft): Body[] | undefined {
  const kept = [...blocks].flatMap(([index, block]): Body[] => {
    if (block.type === "text") return String(block.text ?? "").trim() === "" ? [] : [block];
    const call = draft.calls.find((one) => one.index === index);
    if (!call) return [block];
    const { id, name, arguments: json } = validCall(call);
    return [{ ...block, id: validId(id), name, input: JSON.parse(json) }];
  });
  const isThinking = ({ type }: Body): boolean => type === "thinking" || type === "redacted_thinking";
  const returned = kept.slice(0, kept.findLastIndex((block) => !isThinking(block)) + 1);
  return returned.some(isThinking) ? returned : undefined;
}

export const readMessagesReply: Protocol["readReply"] = (draft, _quirks, onDelta) => {
  const blocks = new Map<number, Body>();
  const counts = usageSchema.parse({});

  function addContent(index: number, piece: Block): void {
    draft.text += piece.text;
    addReasoning(draft, piece.thinking);
    const call = draft.calls.findLast((open) => open.index === index);
    if (call) call.arguments += piece.partial_json;
    if (piece.thinking) onDelta?.({ kind: "thinking", text: piece.thinking });
    if (piece.text) onDelta?.({ kind: "text", text: piece.text });
    if (call && piece.partial_json) onDelta?.({ kind: "call", text: piece.partial_json });
  }

  function startBlock(index: number, raw: Body): void {
    const block = blockSchema.parse(raw);
    blocks.set(index, { ...raw });
    addContent(index, block);
    if (block.type !== "tool_use") return;
    // A streamed call opens with an empty input, and the real one follows in pieces.
    const input = JSON.stringify(block.input ?? {});
    const call = addCall(draft, { index, id: block.id, name: block.name, arguments: input === "{}" ? "" : input });
    onDelta?.({ kind: "call", text: `${call.name} ${call.arguments}` });
  }

  function extendBlock(index: number, piece: Block): void {
    const block = blocks.get(index) ?? {};
    for (const field of ["text", "thinking", "signature"] as const) {
      if (piece[field]) block[field] = `${block[field] ?? ""}${piece[field]}`;
    }
    addContent(index, piece);
  }

  return (json) => {
    const event = eventSchema.parse(json);
    if (!event) return;
    const { model, content, usage, stop_reason } = event.message ?? event;
    draft.model = model || draft.model;
    for (const [index, block] of content.entries()) startBlock(index, block);
    if (event.content_block) startBlock(event.index ?? blocks.size, event.content_block);
    if (event.delta) extendBlock(event.index ?? blocks.size - 1, event.delta);
    const stopReason = stop_reason || event.delta?.stop_reason;
    if (stopReason) {
      const items = blocksToReturn(blocks, draft);
      draft.finishReason = stopReason;
      draft.state = items ? { items } : {};
    }
    if (!usage) return;
    // Counts are running totals. A later event leaves out, or some servers zero, those that it does not change.
    Object.assign(counts, Object.fromEntries(Object.entries(usage).filter(([, value]) => value)));
    draft.usage = usageOf(counts);
  };
};
