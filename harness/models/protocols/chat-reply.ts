import { z } from "zod";
import { costSchema, type ReportedUsage, reportedCost, separateCounts } from "../cost/usage.js";
import type { Delta } from "../model.js";
import type { Quirks } from "../profiles.js";
import { addCall, addReasoning, type Draft, type DraftCall } from "../replies/draft.js";
import { classifyFinish } from "../replies/finish-reason.js";
import { count, jsonIn, maybe } from "./lenient.js";

const text = z.string().nullish();
const record = z.record(z.string(), z.unknown());

const fragmentSchema = z.object({
  index: z.number().nullish(),
  id: text,
  function: z.object({ name: text, arguments: z.union([text, record]).optional() }).nullish(),
  extra_content: z.unknown().optional(),
});

const deltaSchema = z.object({
  content: z.union([text, z.array(z.object({ text }))]).optional(),
  refusal: text,
  reasoning_content: text,
  reasoning: text,
  reasoning_details: z.array(record).nullish(),
  tool_calls: z.array(fragmentSchema).nullish(),
  extra_content: z.unknown().optional(),
});

/** `message` stands in for `delta` when a server ignores `stream` and answers all at once. */
const choiceSchema = z.object({
  delta: deltaSchema.nullish(),
  message: deltaSchema.nullish(),
  finish_reason: text,
  native_finish_reason: maybe(z.string()),
});
const chunkSchema = z.object({ model: maybe(z.string()), choices: z.array(choiceSchema).nullish() });

const usageSchema = costSchema.extend({
  prompt_tokens: count,
  completion_tokens: count,
  total_tokens: count,
  prompt_tokens_details: maybe(z.object({ cached_tokens: count, cache_write_tokens: count })),
  cache_read_input_tokens: count,
  cache_creation_input_tokens: count,
  prompt_cache_hit_tokens: count,
  cached_tokens: count,
});
const billSchema = maybe(z.object({ usage: usageSchema, service_tier: maybe(z.string()) }));

type Fragment = z.infer<typeof fragmentSchema>;
type OnDelta = (delta: Delta) => void;

/** Gemini sends whole calls with no index, or all with index 0, so a new id or a second name also starts a call. */
function startsAnother(call: DraftCall, { id, index, function: named }: Fragment): boolean {
  if (!named?.name || !call.name) return false;
  if (id && call.id && id !== call.id) return true;
  return index == null ? !id : !id && Boolean(named.arguments) && jsonIn(call.arguments) !== undefined;
}

function addFragment(draft: Draft, fragment: Fragment, onDelta?: OnDelta): void {
  let call = draft.calls.findLast(({ index }) => fragment.index == null || index === fragment.index);
  if (!call || startsAnother(call, fragment)) {
    call = addCall(draft, { index: fragment.index, id: "", name: "", arguments: "" });
  }
  const name = fragment.function?.name ?? "";
  const piece = fragment.function?.arguments ?? "";
  call.id ||= fragment.id ?? "";
  // Some servers repeat the name in every fragment, and others split it.
  const named = name === call.name ? "" : name;
  const argued = typeof piece === "string" ? piece : JSON.stringify(piece);
  if (named || argued) onDelta?.({ kind: "call", text: named + (argued && !call.arguments ? " " : "") + argued });
  call.name += named;
  call.arguments += argued;
  call.extraContent ??= fragment.extra_content;
}

/** A signature covers a whole block of reasoning, so the block's streamed pieces must go back as one. */
function addDetail(details: Record<string, unknown>[], piece: Record<string, unknown>): void {
  const last = details.at(-1);
  const field = piece.type === "reasoning.text" ? "text" : piece.type === "reasoning.summary" ? "summary" : null;
  if (!last || !field || last.type !== piece.type || last.index !== piece.index) {
    details.push(piece);
    return;
  }
  const joined = `${last[field] ?? ""}${piece[field] ?? ""}`;
  Object.assign(last, Object.fromEntries(Object.entries(piece).filter(([, value]) => value)), { [field]: joined });
}

function addDelta(draft: Draft, delta: z.infer<typeof deltaSchema>, onDelta?: OnDelta): void {
  const content = Array.isArray(delta.content) ? delta.content.map((part) => part.text ?? "").join("") : delta.content;
  const said = content || delta.refusal || "";
  draft.text += said;
  // vLLM can send the same text under both names.
  const field = delta.reasoning_content ? "reasoning_content" : "reasoning";
  addReasoning(draft, delta[field] ?? "", field);
  if (delta[field]) onDelta?.({ kind: "thinking", text: delta[field] });
  if (said) onDelta?.({ kind: "text", text: said });
  for (const fragment of delta.tool_calls ?? []) addFragment(draft, fragment, onDelta);
  for (const piece of delta.reasoning_details ?? []) {
    draft.state.reasoningDetails ??= [];
    addDetail(draft.state.reasoningDetails, piece);
  }
  if (delta.extra_content) draft.state.extraContent = delta.extra_content;
}

/** A later chunk may state only a cost, or only zeros, so what it leaves out stays as it was. */
function usageAfter(earlier: ReportedUsage | null, json: unknown, quirks: Quirks): ReportedUsage | null {
  const bill = billSchema.parse(json);
  if (!bill) return earlier;
  const { usage, service_tier } = bill;
  const details = usage.prompt_tokens_details;
  const counts = {
    prompt: usage.prompt_tokens,
    completion: usage.completion_tokens,
    total: usage.total_tokens,
    // A proxy may fill OpenAI's fields with zeros, and pass on the provider's own beside them.
    cacheRead:
      details?.cached_tokens ||
      usage.cache_read_input_tokens ||
      usage.prompt_cache_hit_tokens ||
      usage.cached_tokens ||
      0,
    cacheWrite: details?.cache_write_tokens || usage.cache_creation_input_tokens || 0,
  };
  return {
    tokens: separateCounts(counts, quirks.promptExcludesCache) ?? earlier?.tokens ?? null,
    costUsd: reportedCost(usage) ?? earlier?.costUsd ?? null,
    priceContext: service_tier ? { service_tier } : earlier?.priceContext,
  };
}

/** OpenRouter maps the provider's reason to a few of its own, which can hide a refusal, a cut or a broken call. */
function finishReasonOf(choice: z.infer<typeof choiceSchema>): string | null {
  const { finish_reason, native_finish_reason: native, message } = choice;
  if (native && ["refusal", "malformed", "overflow", "length"].includes(classifyFinish(native))) return native;
  return finish_reason || (message && !choice.delta ? "stop" : null);
}

/** Reads the chunks of a chat completion. The function that it returns throws on anything else. */
export function readChatReply(draft: Draft, quirks: Quirks, onDelta?: OnDelta): (json: unknown) => void {
  let isRefusal = false;
  return (json) => {
    // The usage comes first, since it counts even where the rest of the chunk is not understood.
    draft.usage = usageAfter(draft.usage, json, quirks);
    const chunk = chunkSchema.safeParse(json).data;
    if (!chunk) throw new Error(`it sent something that is not a chat completion: ${JSON.stringify(json)}`);
    draft.model = chunk.model || draft.model;
    const choice = chunk.choices?.[0];
    if (!choice) return;
    const wholeCalls = choice.message?.tool_calls?.map((call, index) => ({ ...call, index }));
    const delta = choice.delta ?? { ...choice.message, tool_calls: wholeCalls };
    addDelta(draft, delta, onDelta);
    isRefusal ||= Boolean(delta.refusal);
    const reason = finishReasonOf(choice);
    // Some proxies add a last chunk that says "stop", whatever the reason was.
    if (reason && (draft.finishReason === null || reason !== "stop")) draft.finishReason = reason;
    if (isRefusal && draft.finishReason === "stop") draft.finishReason = "refusal";
  };
}
