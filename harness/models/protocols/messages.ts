import { z } from "zod";
import { type WireUsage, wireUsageSchema } from "../usage.js";
import { count, listOf, maybe, partsOf, text } from "./lenient.js";
import type { Dialect, Item, ReplyDraft } from "./protocol.js";

const blockSchema = z.object({
  type: text,
  id: text,
  name: text,
  text,
  thinking: text,
  partial_json: text,
  stop_reason: text,
  input: z.unknown().optional(),
  tool_use_id: text,
  content: z.unknown().optional(),
  is_error: maybe(z.boolean()),
});
const blocksSchema = listOf(blockSchema);
const messagesSchema = listOf(z.object({ role: text, content: z.unknown().optional() }));

const countsSchema = wireUsageSchema.extend({ type: maybe(z.string()), input_tokens: count, output_tokens: count });
const usageSchema = countsSchema.extend({ iterations: maybe(z.array(countsSchema)) });
const replySchema = z.object({ content: blocksSchema, stop_reason: text, usage: maybe(usageSchema) });
const eventSchema = maybe(
  replySchema.extend({
    type: text,
    index: count,
    message: maybe(replySchema),
    content_block: maybe(blockSchema),
    delta: maybe(blockSchema),
  }),
);

type Block = z.infer<typeof blockSchema>;

function itemsOf({ role, content }: { role: string; content?: unknown }): Item[] {
  const ofType = (wanted: string): Block[] => blocksSchema.parse(content).filter(({ type }) => type === wanted);
  if (role === "assistant") return [{ kind: "assistant", calls: ofType("tool_use") }];
  const results = ofType("tool_result").map(
    (block): Item => ({
      kind: "result",
      id: block.tool_use_id,
      name: "",
      parts: partsOf(block.content),
      failed: block.is_error === true,
    }),
  );
  return [...results, { kind: role === "user" ? "user" : "system", parts: partsOf(content) }];
}

function addBlock(draft: ReplyDraft, block: Block, index: number | null | undefined): void {
  draft.text += block.text;
  if (block.thinking) draft.reasoning = { field: "reasoning", text: (draft.reasoning?.text ?? "") + block.thinking };
  if (block.type === "tool_use") {
    // A streamed call opens with an empty input, and the real one follows in pieces.
    const input = JSON.stringify(block.input ?? {});
    draft.calls.push({ index, id: block.id, name: block.name, arguments: input === "{}" ? "" : input });
  }
  const call = draft.calls.findLast((open) => open.index === index);
  if (call) call.arguments += block.partial_json;
}

/** The input count leaves out what was cached, and all counts leave out a compaction that the server made. */
function inChatTerms(usage: z.infer<typeof usageSchema>): WireUsage {
  const parts = [usage, ...(usage.iterations ?? []).filter(({ type }) => type === "compaction")];
  const sum = (field: Extract<keyof typeof usage, `${string}put_tokens`>): number =>
    parts.reduce((total, part) => total + (part[field] ?? 0), 0);
  const [read, written] = [sum("cache_read_input_tokens"), sum("cache_creation_input_tokens")];
  return {
    ...usage,
    prompt_tokens: sum("input_tokens") + read + written,
    prompt_tokens_details: { cached_tokens: read, cache_write_tokens: written },
    completion_tokens: sum("output_tokens"),
  };
}

export const messages: Dialect = {
  items: (body) => [
    { kind: "system", parts: partsOf(body.system) },
    ...messagesSchema.parse(body.messages).flatMap(itemsOf),
  ],
  reader(draft) {
    const sums = usageSchema.parse({});
    return (json) => {
      const event = eventSchema.parse(json);
      if (!event) return;
      const { content, usage, stop_reason } = event.message ?? event;
      for (const [index, block] of content.entries()) addBlock(draft, block, index);
      const piece = event.content_block ?? event.delta;
      if (piece) addBlock(draft, piece, event.index);
      const stop = stop_reason || event.delta?.stop_reason;
      if (stop) draft.finishReason = /^(max_tokens|model_context_window_exceeded)$/.test(stop) ? "length" : "stop";
      if (!usage) return;
      // Counts are running totals. A later event leaves out, or some servers zero, those that it does not change.
      Object.assign(sums, Object.fromEntries(Object.entries(usage).filter(([, value]) => value)));
      draft.usage = inChatTerms(sums);
    };
  },
};
