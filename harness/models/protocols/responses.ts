import type { FunctionTool, ResponseInputContent, ResponseInputItem } from "openai/resources/responses/responses";
import { z } from "zod";
import { memoised } from "../../../lib/memoised.js";
import { type AssistantMessage, type Message, type Part, textOf } from "../../loop/messages.js";
import { stateOf } from "../calls/provider-state.js";
import { replySchema } from "../calls/reply-schema.js";
import { effortOf } from "../calls/thinking.js";
import { costSchema, type ReportedUsage, reportedCost, separateCounts } from "../cost/usage.js";
import type { Delta, ToolSpec } from "../model.js";
import { addCall, addReasoning, type Draft } from "../replies/draft.js";
import { count, listOf, maybe, partsOf, text } from "./lenient.js";
import type { Body, Item, Protocol } from "./protocol.js";
import {
  asBody,
  dataUrl,
  isImage,
  lowestCap,
  replyText,
  validCall,
  withImagesAfterResults,
  withoutToolTypes,
} from "./writing.js";

const PATH = "responses";
/** OpenAI rejects a lower cap. */
const LOWEST_CAP = 16;
const WEB_TOOLS = /^(web_|x_search|mcp$|openrouter:web)/;

/** For current models, Codex and Pi list their tools in an item of the input. */
const offersTools = (item: unknown): item is Body => asBody(item).type === "additional_tools";

function writePart(part: Part): ResponseInputContent {
  if (isImage(part)) return { type: "input_image", image_url: dataUrl(part), detail: "auto" };
  return { type: "input_text", text: part.text };
}

/** A past reply with no reasoning to send back. Its items have no ids, since an id demands the reasoning before it. */
function writeReply(message: AssistantMessage): ResponseInputItem[] {
  const content = replyText(message);
  const calls = message.toolCalls
    .map(validCall)
    .map(({ id, ...call }): ResponseInputItem => ({ type: "function_call", call_id: id, ...call }));
  return content ? [{ type: "message", role: "assistant", content }, ...calls] : calls;
}

const writeMessage = memoised((message: Message): object[] => {
  if (message.role === "assistant") return stateOf(message).items ?? writeReply(message);
  if (message.role === "tool")
    return [{ type: "function_call_output", call_id: message.callId, output: textOf(message) }];
  const content = message.content.some(isImage) ? message.content.map(writePart) : textOf(message);
  return [{ type: "message", role: message.role, content }];
});

/** Tools are strict unless told otherwise, which would make every optional argument required. */
const writeTool = memoised(
  ({ name, description, parameters }: ToolSpec): FunctionTool => ({
    type: "function",
    name,
    description,
    parameters,
    strict: false,
  }),
);

function translateFields(fields: Body): Body {
  const { reasoning_effort: effort, verbosity, max_tokens, max_completion_tokens, ...native } = fields;
  const cap = lowestCap(max_tokens, max_completion_tokens);
  return {
    ...native,
    ...(effort !== undefined && { reasoning: { ...asBody(native.reasoning), effort } }),
    ...(verbosity !== undefined && { text: { ...asBody(native.text), verbosity } }),
    ...(cap !== undefined && { max_output_tokens: cap }),
  };
}

const anything = z.unknown().optional();
const itemSchema = z.object({
  type: text,
  role: text,
  call_id: text,
  name: text,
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
const itemsSchema = listOf(itemSchema);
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

type WireItem = z.infer<typeof itemSchema>;
type WireResponse = z.infer<typeof responseSchema>;

const textIn = (content: unknown): string => textOf({ content: partsOf(content) });
const refusalsIn = ({ content }: WireItem): string[] => refusalsSchema.parse(content).map(({ refusal }) => refusal);
const isCall = ({ call_id, type }: WireItem): boolean =>
  type === "function_call" || (call_id !== "" && !type.endsWith("_output"));
/** Built-in tools that the client runs, such as `local_shell_call`, have a type and no name. */
const nameOf = ({ name, type }: WireItem): string => name || type.replace(/_call$/, "");

function readItem(item: WireItem): Item[] {
  const { type, role, call_id: id, output } = item;
  if (type.endsWith("_output")) {
    const parts = partsOf(output);
    const shown = parts.length > 0 || typeof output !== "object" ? parts : partsOf(JSON.stringify(output));
    return [{ kind: "result", id, name: "", parts: shown, failed: false }];
  }
  if (id) return [{ kind: "assistant", calls: [{ id, name: nameOf(item) }] }];
  if (role === "assistant") return [{ kind: "assistant", calls: [] }];
  return role ? [{ kind: role === "user" ? "user" : "system", parts: partsOf(item.content) }] : [];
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

const readReply: Protocol["readReply"] = (draft, _quirks, onDelta) => {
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

export const responses: Protocol = {
  title: "OpenAI's Responses API",
  route(path) {
    if (path === `${PATH}/compact`) return { path, purpose: "compaction" };
    return path === PATH ? { path, purpose: "reply" } : null;
  },

  writeRequest({ messages, tools }, { options }) {
    const withReasoning = !options.quirks?.refusesReasoning;
    const input = withImagesAfterResults(messages).flatMap((message) =>
      message.role === "assistant" && !withReasoning ? writeReply(message) : writeMessage(message),
    );
    const body = {
      stream: true,
      store: false,
      include: withReasoning ? ["reasoning.encrypted_content"] : undefined,
      input,
      tools: tools.length > 0 ? tools.map(writeTool) : undefined,
    };
    return { path: PATH, body };
  },
  groupFields: ["reasoning", "text", "chat_template_kwargs"],
  translateFields,
  finishRequest(body, { options }, cap) {
    const lowest = lowestCap(body.max_output_tokens, cap);
    // A CLI may change the effort within the conversation, which would outrank the profile's.
    const setsEffort = asBody(translateFields(options.extraBody ?? {}).reasoning).effort !== undefined;
    const input =
      setsEffort && Array.isArray(body.input)
        ? body.input.filter((item) => asBody(item).type !== "configuration_update")
        : body.input;
    return { ...body, input, max_output_tokens: lowest && Math.max(lowest, LOWEST_CAP) };
  },
  withoutWebTools(body) {
    const withoutIn = (item: unknown): unknown => (offersTools(item) ? withoutToolTypes(item, WEB_TOOLS) : item);
    return {
      ...withoutToolTypes(body, WEB_TOOLS),
      input: Array.isArray(body.input) ? body.input.map(withoutIn) : body.input,
    };
  },

  toolsIn: (body) => [body, ...[body.input].flat().filter(offersTools)].flatMap(({ tools }) => tools ?? []),
  readRequest: ({ instructions, input }) => [
    { kind: "system", parts: partsOf(instructions) },
    ...itemsSchema.parse(typeof input === "string" ? [{ role: "user", content: input }] : input).flatMap(readItem),
  ],
  readReply,

  client: {
    thinkingFields: (level) => [{ reasoning: { effort: effortOf(level) } }],
    schemaFields: (schema, { server }) => ({
      text: { format: { type: "json_schema", ...replySchema(schema, server) } },
    }),
    bindsReasoning: () => false,
    // llama.cpp calls a reply completed even when the cap ended it.
    reviseReply(draft, { max_output_tokens: cap }) {
      const isAtCap = cap !== undefined && draft.usage?.tokens?.output === cap;
      if (isAtCap && draft.finishReason === "completed") draft.finishReason = "max_output_tokens";
    },
    // A model that does not reason rejects the request for its encrypted reasoning.
    quirkBehind: ({ detail }) =>
      /encrypted.content\W.{0,20}not supported|(unsupported|unknown) param\w*\W+include/i.test(detail)
        ? { refusesReasoning: true }
        : undefined,
  },
};
