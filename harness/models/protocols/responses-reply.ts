import { z } from "zod";
import { textOf } from "../../loop/messages.js";
import { costSchema, type ReportedUsage, reportedCost, separateCounts } from "../cost/usage.js";
import type { Delta } from "../model.js";
import { addCall, addReasoning, type Draft } from "../replies/draft.js";
import { count, listOf, maybe, partsOf, text } from "./lenient.js";
import type { Body, Protocol } from "./protocol.js";
import { asBody, validCall } from "./writing.js";

const anything = z.unknown().optional();
const itemSchema = z.object({
  type: text,
  role: text,
  call_id: text,
  name: text,
  namespace: text,
  phase: text,
  encrypted_content: text,
  content: anything,
  summary: anything,
  output: anything,
  arguments: anything,
  input: anything,
  action: anything,
  operation: anything,
});
export const itemsSchema = listOf(itemSchema);
const refusalsSchema = listOf(z.object({ refusal: z.string().min(1) }));
const rawItem = z.record(z.string(), z.unknown());

const responseSchema = z.object({
  id: text,
  model: text,
  status: text,
  service_tier: text,
  incomplete_details: maybe(z.object({ reason: text })),
  output: listOf(rawItem),
  usage: maybe(
    costSchema.extend({
      input_tokens: count,
      output_tokens: count,
      total_tokens: count,
      input_tokens_details: maybe(z.object({ cached_tokens: count, cache_write_tokens: count })),
    }),
  ),
});
const eventSchema = maybe(z.object({ type: text, delta: text, item: maybe(rawItem), response: maybe(responseSchema) }));

export type WireItem = z.infer<typeof itemSchema>;
type WireResponse = z.infer<typeof responseSchema>;

const textIn = (content: unknown): string => textOf({ content: partsOf(content) });
const refusalsIn = ({ content }: WireItem): string[] => refusalsSchema.parse(content).map(({ refusal }) => refusal);
const isCall = ({ call_id, type }: WireItem): boolean =>
  type === "function_call" || (call_id !== "" && !type.endsWith("_output"));
export function nameOf({ name, namespace, type }: WireItem): string {
  // Codex gives each MCP server a namespace, and two servers may have tools of one name.
  if (namespace.startsWith("mcp__")) return `${namespace}__${name}`;
  // Built-in tools that the client runs, such as `local_shell_call`, have a type and no name.
  return name || type.replace(/_call$/, "");
}

function argumentsOf(item: WireItem): string {
  if (typeof item.arguments === "string") return item.arguments;
  // A custom tool takes free text, and ours are always JSON.
  return JSON.stringify(item.arguments ?? item.action ?? item.operation ?? { input: item.input });
}

/**
 * The items to send back as they came, where more than text and calls is in them. Nothing is stored at the provider,
 * so reasoning can go back only with its content, and it must be followed by what it led to.
 */
function itemsToReturn(output: readonly Body[]): Body[] | undefined {
  const items = output.map((item) => itemSchema.parse(item));
  const reasoning = items.filter(({ type }) => type === "reasoning");
  if (reasoning.length === 0 && !items.some(({ phase }) => phase)) return undefined;
  if (!reasoning.every((item) => item.encrypted_content || textIn(item.content))) return undefined;
  const end = items.findLastIndex((item) => isCall(item) || (item.type === "message" && textIn(item.content).trim()));
  if (end < 0) return undefined;
  return output.slice(0, end + 1).map((raw, at) => {
    const item = items[at] as WireItem;
    if (item.type !== "function_call") return raw;
    const { name, arguments: json } = validCall({ id: item.call_id, name: item.name, arguments: argumentsOf(item) });
    return { ...raw, name, arguments: json };
  });
}

function takeOutput(draft: Draft, output: readonly Body[]): void {
  const items = itemsSchema.parse(output);
  const ofType = (wanted: string): WireItem[] => items.filter(({ type }) => type === wanted);
  const texts = ofType("message").flatMap((item) => [textIn(item.content), ...refusalsIn(item)]);
  const thoughts = ofType("reasoning").map((item) => textIn(item.content) || textIn(item.summary));
  draft.text = texts.filter(Boolean).join("\n") || draft.text;
  if (thoughts.some(Boolean)) draft.reasoning = { field: "reasoning", text: thoughts.join("\n") };
  draft.calls = [];
  for (const [index, item] of items.filter(isCall).entries()) {
    addCall(draft, { index, id: item.call_id, name: nameOf(item), arguments: argumentsOf(item) });
  }
  const returned = itemsToReturn(output);
  draft.state = returned ? { items: returned } : {};
}

function usageOf({ usage, service_tier }: WireResponse, items: readonly WireItem[]): ReportedUsage | null {
  if (!usage) return null;
  const tokens = separateCounts({
    prompt: usage.input_tokens,
    completion: usage.output_tokens,
    total: usage.total_tokens,
    cacheRead: usage.input_tokens_details?.cached_tokens ?? 0,
    cacheWrite: usage.input_tokens_details?.cache_write_tokens ?? 0,
  });
  const searches = items.filter(({ type }) => type === "web_search_call").length;
  const priceContext = service_tier ? { service_tier } : undefined;
  return { tokens, costUsd: reportedCost(usage), units: { web_searches: searches }, priceContext };
}

function finishReasonOf(status: string, response: WireResponse, items: readonly WireItem[]): string {
  if (response.incomplete_details?.reason) return response.incomplete_details.reason;
  return items.some((item) => refusalsIn(item).length > 0) ? "refusal" : status;
}

function deltaOf(type: string, delta: string, item: Body | undefined): Delta | null {
  if (/^response\.(output_text|refusal)\.delta$/.test(type)) return { kind: "text", text: delta };
  if (/^response\.reasoning(_summary)?_text\.delta$/.test(type)) return { kind: "thinking", text: delta };
  if (type === "response.function_call_arguments.delta") return { kind: "call", text: delta };
  const startsCall = type === "response.output_item.added" && item?.type === "function_call";
  return startsCall ? { kind: "call", text: `${item.name} ` } : null;
}

export const readResponsesReply: Protocol["readReply"] = (draft, _quirks, onDelta) => {
  let output: Body[] = [];
  return (json) => {
    const event = eventSchema.parse(json);
    if (!event) return;
    const delta = deltaOf(event.type, event.delta, event.item);
    if (delta) onDelta?.(delta);
    if (delta?.kind === "text") draft.text += delta.text;
    if (delta?.kind === "thinking") addReasoning(draft, delta.text);
    if (event.type === "response.output_item.done" && event.item) {
      output.push(event.item);
      takeOutput(draft, output);
    }
    const response = event.type ? event.response : responseSchema.parse(json);
    if (!response) return;
    draft.responseId = response.id;
    draft.model = response.model || draft.model;
    // A compaction's output is the conversation that it kept, and no reply.
    if (response.output.length > 0 && !response.output.some(({ role }) => role === "user")) {
      output = response.output;
      takeOutput(draft, output);
    }
    const items = itemsSchema.parse(output);
    draft.usage = usageOf(response, items) ?? draft.usage;
    const lastEvent = /^response\.(completed|done|incomplete|failed|cancelled)$/.exec(event.type)?.[1];
    const isWhole = !event.type && response.id !== "" && Array.isArray(asBody(json).output);
    if (lastEvent || isWhole)
      draft.finishReason = finishReasonOf(response.status || lastEvent || "completed", response, items);
  };
};
