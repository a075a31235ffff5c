import { z } from "zod";
import { MOST, shownLimit } from "../input-limits.js";
import { type AssistantMessage, type Message, type ToolCall, textParts } from "../messages.js";
import { isTooDeep, TOO_DEEP } from "../nesting.js";
import { freshCallIds } from "./call-ids.js";
import type { Delta as Piece } from "./model.js";
import { type WireUsage, wireUsageSchema } from "./usage.js";
import type { ProviderState } from "./wire.js";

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
const chunkSchema = z.object({
  choices: z
    .array(z.object({ delta: deltaSchema.nullish(), message: deltaSchema.nullish(), finish_reason: text }))
    .nullish(),
  usage: wireUsageSchema.nullish().catch(null),
});

type Delta = z.infer<typeof deltaSchema>;
type Fragment = z.infer<typeof fragmentSchema>;
type OnPiece = (piece: Piece) => void;
type JoinedCall = ToolCall & { index: Fragment["index"]; extraContent?: unknown };

/** A reply as far as it has arrived. */
export interface Draft {
  text: string;
  reasoning?: AssistantMessage["reasoning"];
  calls: JoinedCall[];
  state: ProviderState;
  finishReason: string | null;
  usage: WireUsage | null;
}

export function emptyDraft(): Draft {
  return { text: "", calls: [], state: {}, finishReason: null, usage: null };
}

/** Gemini sends whole calls with no index, or all with index 0, so a new id or a second name also starts a call. */
function startsAnother(call: JoinedCall, { id, index, function: named }: Fragment): boolean {
  if (!named?.name || !call.name) return false;
  if (id && call.id && id !== call.id) return true;
  return index == null ? !id : !id && Boolean(named.arguments) && isWholeJson(call.arguments);
}

function isWholeJson(json: string): boolean {
  try {
    JSON.parse(json);
    return true;
  } catch {
    return false;
  }
}

function addFragment(calls: JoinedCall[], fragment: Fragment, onPiece?: OnPiece): void {
  let call = calls.findLast(({ index }) => fragment.index == null || index === fragment.index);
  if (!call || startsAnother(call, fragment)) {
    call = { index: fragment.index, id: "", name: "", arguments: "" };
    if (calls.push(call) > MOST.callsInReply) {
      throw new Error(`it sent more than the limit of ${shownLimit("callsInReply")} tool calls in one reply`);
    }
  }
  const name = fragment.function?.name ?? "";
  const piece = fragment.function?.arguments ?? "";
  call.id ||= fragment.id ?? "";
  // Some servers repeat the name in every fragment, and others split it.
  const named = name === call.name ? "" : name;
  const argued = typeof piece === "string" ? piece : JSON.stringify(piece);
  if (named || argued) onPiece?.({ kind: "call", text: named + (argued && !call.arguments ? " " : "") + argued });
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

function addDelta(draft: Draft, delta: Delta, onPiece?: OnPiece): void {
  const content = Array.isArray(delta.content) ? delta.content.map((part) => part.text ?? "").join("") : delta.content;
  const said = content || delta.refusal || "";
  draft.text += said;
  // vLLM can send the same text under both names.
  const field = delta.reasoning_content ? "reasoning_content" : "reasoning";
  if (delta[field]) draft.reasoning = { field, text: (draft.reasoning?.text ?? "") + delta[field] };
  if (delta[field]) onPiece?.({ kind: "thinking", text: delta[field] });
  if (said) onPiece?.({ kind: "text", text: said });
  for (const fragment of delta.tool_calls ?? []) addFragment(draft.calls, fragment, onPiece);
  for (const piece of delta.reasoning_details ?? []) {
    draft.state.reasoningDetails ??= [];
    addDetail(draft.state.reasoningDetails, piece);
  }
  if (delta.extra_content) draft.state.extraContent = delta.extra_content;
}

/** Throws if the chunk is not part of a chat completion. */
export function addChunk(draft: Draft, json: unknown, onPiece?: OnPiece): void {
  if (isTooDeep(json)) throw new Error(`it sent JSON that cannot be used: ${TOO_DEEP}`);
  const chunk = chunkSchema.safeParse(json);
  if (!chunk.success) throw new Error(`it sent something that is not a chat completion: ${JSON.stringify(json)}`);
  const choice = chunk.data.choices?.[0];
  if (choice?.delta) addDelta(draft, choice.delta, onPiece);
  else if (choice?.message) {
    const calls = choice.message.tool_calls?.map((call, index) => ({ ...call, index }));
    addDelta(draft, { ...choice.message, tool_calls: calls }, onPiece);
    draft.finishReason = "stop";
  }
  draft.finishReason = choice?.finish_reason || draft.finishReason;
  draft.usage = chunk.data.usage ?? draft.usage;
}

/** A chat template may open the tag itself, so that only the closing one shows. A cut reply may never close it. */
function splitThinking(reply: string): Pick<Draft, "text" | "reasoning"> {
  const match =
    /^\s*<think>(.*?)(?:<\/think>\s*|$)/s.exec(reply) ??
    (reply.includes("<think>") ? null : /^(.*?\n)<\/think>(?:\n\s*|$)/s.exec(reply));
  if (!match) return { text: reply };
  return { text: reply.slice(match[0].length), reasoning: { field: "inline", text: match[1] ?? "" } };
}

export function messageFrom(draft: Draft, history: readonly Message[]): AssistantMessage {
  const { text, reasoning } = draft.reasoning ? draft : splitThinking(draft.text);
  const state = { ...draft.state };
  const given = draft.calls.map((call) => call.id);
  let freshId: (() => string) | undefined;
  const toolCalls = draft.calls.map((call, at) => {
    let id = call.id;
    if (id === "" || given.indexOf(id) < at) {
      freshId ??= freshCallIds(history, given.filter(Boolean));
      id = freshId();
    }
    if (call.extraContent) state.callExtraContent = { ...state.callExtraContent, [id]: call.extraContent };
    // A call that takes no arguments may stream none.
    return { id, name: call.name, arguments: call.arguments.trim() === "" ? "{}" : call.arguments };
  });
  return {
    role: "assistant",
    content: textParts(text),
    toolCalls,
    ...(reasoning && { reasoning }),
    ...(Object.keys(state).length > 0 && { providerState: state }),
  };
}
