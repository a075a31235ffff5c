import type {
  ContentBlockParam,
  ImageBlockParam,
  MessageParam,
  TextBlockParam,
} from "@anthropic-ai/sdk/resources/messages";
import { z } from "zod";
import { memoised } from "../../../lib/memoised.js";
import { LONGEST_TIMER_MS } from "../../../lib/timers.js";
import type { AssistantMessage, Message, Part } from "../../loop/messages.js";
import { stateOf } from "../calls/provider-state.js";
import { replySchema } from "../calls/reply-schema.js";
import { claudeThinkingFields } from "../calls/thinking.js";
import { costSchema, type ReportedUsage, reportedCost, unlessZero } from "../cost/usage.js";
import { addCall, addReasoning, type Draft } from "../replies/draft.js";
import { StatedError } from "../transport/failure.js";
import { errorIn, isEventStream } from "../transport/server-events.js";
import type { HttpResponse } from "../transport/transport.js";
import { count, jsonIn, listOf, maybe, partsOf, text } from "./lenient.js";
import type { Body, Item, Protocol } from "./protocol.js";
import {
  asBody,
  CACHE_MARK,
  isImage,
  lowestCap,
  replyText,
  validCall,
  wellFormedJson,
  withoutToolTypes,
} from "./writing.js";

const PATH = "messages";
/** The protocol demands a cap. Every Claude model since 4 allows this one. */
const DEFAULT_CAP = 32_000;
const LOWEST_THINKING_BUDGET = 1024;

type Turn = MessageParam & { content: ContentBlockParam[] };

/** Another provider's ids may hold characters that this one rejects. */
const validId = (id: string): string => id.replace(/[^\w-]/g, "_");

/** A text block of nothing but white space is rejected, so it is left out. */
function writeParts(parts: readonly Part[]): (TextBlockParam | ImageBlockParam)[] {
  return parts
    .filter((part) => isImage(part) || part.text.trim() !== "")
    .map((part) =>
      isImage(part)
        ? { type: "image", source: { type: "base64", media_type: part.mediaType as "image/png", data: part.base64 } }
        : { type: "text", text: part.text },
    );
}

function writeReply(message: AssistantMessage): ContentBlockParam[] {
  const calls = message.toolCalls.map(validCall).map(({ id, name, arguments: json }): ContentBlockParam => {
    return { type: "tool_use", id: validId(id), name, input: JSON.parse(json) };
  });
  return [...writeParts([{ type: "text", text: replyText(message) }]), ...calls];
}

function writeBlocks(message: Message): object[] {
  if (message.role === "assistant") return stateOf(message).items ?? writeReply(message);
  const content = writeParts(message.content);
  return message.role === "tool" ? [{ type: "tool_result", tool_use_id: validId(message.callId), content }] : content;
}

const blocksOf = memoised((message: Message): ContentBlockParam[] => JSON.parse(wellFormedJson(writeBlocks(message))));

/** The results of one reply's calls must share a turn, so neighbours from one side are joined. */
function writeTurns(messages: readonly Message[]): Turn[] {
  const turns: Turn[] = [];
  for (const message of messages) {
    const role = message.role === "assistant" ? "assistant" : "user";
    const last = turns.at(-1);
    if (last?.role === role) last.content.push(...blocksOf(message));
    else turns.push({ role, content: [...blocksOf(message)] });
  }
  for (const { content } of turns) if (content.length === 0) content.push({ type: "text", text: "(empty)" });
  return turns;
}

function markLast(blocks: object[] | undefined): void {
  if (blocks?.length) blocks[blocks.length - 1] = { ...blocks.at(-1), cache_control: CACHE_MARK };
}

const writeRequest: Protocol["writeRequest"] = ({ messages, tools }, { options }) => {
  const system = messages.filter(({ role }) => role === "system").flatMap(blocksOf);
  const sendable = options.quirks?.refusesReasoning
    ? messages.map((message) => (message.role === "assistant" ? { ...message, providerState: undefined } : message))
    : messages;
  const turns = writeTurns(sendable.filter(({ role }) => role !== "system"));
  const specs = tools.map(({ name, description, parameters }) => ({ name, description, input_schema: parameters }));
  if (options.quirks?.cacheMarks !== false) {
    // The first mark is shared by all of an arm's trials, and the last is for the next step to read. The one between
    // repeats the last step's mark, since the server looks back only 20 blocks for it.
    markLast(system.length > 0 ? system : specs);
    for (const turn of turns.filter(({ role }) => role === "user").slice(-2)) markLast(turn.content);
  }
  const body = {
    stream: true,
    system: system.length > 0 ? system : undefined,
    messages: turns,
    tools: specs.length > 0 ? specs : undefined,
  };
  return { path: PATH, body };
};

const TOOL_CHOICES: Readonly<Record<string, string>> = { auto: "auto", required: "any", none: "none" };

function translateFields(fields: Body): Body {
  const { reasoning_effort: effort, max_completion_tokens, stop, parallel_tool_calls, ...native } = fields;
  if (effort !== undefined) native.thinking ??= { type: effort === "none" ? "disabled" : "adaptive" };
  if (effort !== undefined && effort !== "none") native.output_config = { ...asBody(native.output_config), effort };
  if (max_completion_tokens !== undefined) native.max_tokens = max_completion_tokens;
  if (stop !== undefined) native.stop_sequences = [stop].flat();
  if (typeof native.tool_choice === "string") native.tool_choice = { type: TOOL_CHOICES[native.tool_choice] };
  if (parallel_tool_calls === false) {
    native.tool_choice = { type: "auto", ...asBody(native.tool_choice), disable_parallel_tool_use: true };
  }
  return native;
}

/** A thinking budget must be below the cap. A call with no room for the lowest, such as a short summary, has none. */
function thinkingWithin(cap: number, thinking: unknown, isProfileCap: boolean): unknown {
  const budget = asBody(thinking).budget_tokens;
  if (typeof budget !== "number" || budget < cap) return thinking;
  if (cap > LOWEST_THINKING_BUDGET) {
    return { ...asBody(thinking), budget_tokens: Math.max(LOWEST_THINKING_BUDGET, Math.floor(cap / 2)) };
  }
  // Where the profile's own cap leaves no room, the endpoint must get the chance to say so.
  return isProfileCap ? thinking : undefined;
}

/** A CLI may change the effort within the conversation, which would outrank the profile's. */
function withoutEffortChanges(turns: unknown): unknown {
  if (!Array.isArray(turns)) return turns;
  const saysSomething = ({ role, content }: Body): boolean => role !== "system" || [content].flat().some(Boolean);
  return turns.map((turn): Body => ({ ...turn, output_config: undefined })).filter(saysSomething);
}

const blockSchema = z.object({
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
const blocksSchema = listOf(blockSchema);
const turnsSchema = listOf(z.object({ role: text, content: z.unknown().optional() }));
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

type Block = z.infer<typeof blockSchema>;

function readTurn({ role, content }: { role: string; content?: unknown }): Item[] {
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

const readReply: Protocol["readReply"] = (draft, _quirks, onDelta) => {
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

/** The SDK makes the call and decodes the stream. The address, the key, time-outs and retries stay with us. */
async function* stream(body: Body, send: (json: string) => Promise<HttpResponse>): AsyncIterable<unknown> {
  // The SDK is slow to load, and most commands do not need it.
  const { Anthropic, APIError } = await import("@anthropic-ai/sdk");
  let sent: Promise<HttpResponse> | undefined;
  const sdk = new Anthropic({
    apiKey: "added by the transport",
    baseURL: "https://api.anthropic.com",
    async fetch(_url, init) {
      sent = send(String(init?.body));
      const response = await sent;
      // Node takes any async iterable as a body, which the types of a browser do not say.
      return new Response(response.body as unknown as ReadableStream, response);
    },
    timeout: LONGEST_TIMER_MS,
    streamIdleTimeout: null,
    maxRetries: 0,
    logLevel: "off",
    openTelemetry: false,
  });
  try {
    // `messages.create` would print its own warning about a deprecated model at every step.
    const call = sdk.post<AsyncIterable<unknown>>(`/v1/${PATH}`, { body, stream: true });
    const { data: events, response } = await call.withResponse();
    if (isEventStream(response)) yield* events;
    else yield jsonIn(await response.text());
  } catch (error) {
    // The SDK rewords an error of the transport, so the original is thrown here.
    await sent;
    throw error instanceof APIError ? (errorIn(error.error) ?? new StatedError(null, error.error)) : error;
  }
}

export const messages: Protocol = {
  title: "Anthropic's Messages API",
  keyHeader: "x-api-key",
  headers: { "anthropic-version": "2023-06-01" },
  route(path) {
    if (path === `${PATH}/count_tokens`) return { path, purpose: "count" };
    return path === PATH ? { path, purpose: "reply" } : null;
  },

  writeRequest,
  groupFields: ["output_config", "chat_template_kwargs"],
  translateFields,
  finishRequest(body, { options }, cap) {
    // A server with a small window rejects a cap that would not fit beside the prompt.
    const usual = Math.min(DEFAULT_CAP, Math.ceil((options.contextWindow ?? Number.POSITIVE_INFINITY) / 4));
    const maxTokens = lowestCap(body.max_tokens, cap) ?? usual;
    const thinking = thinkingWithin(maxTokens, body.thinking, maxTokens === options.maxOutputTokens);
    const setsEffort = asBody(translateFields(options.extraBody ?? {}).output_config).effort !== undefined;
    const messages = setsEffort ? withoutEffortChanges(body.messages) : body.messages;
    return { ...body, messages, max_tokens: maxTokens, thinking };
  },
  withoutWebTools: ({ mcp_servers: _servers, ...body }) => withoutToolTypes(body, /^(web_|mcp_toolset)/),

  readRequest: (body) => [
    { kind: "system", parts: partsOf(body.system) },
    ...turnsSchema.parse(body.messages).flatMap(readTurn),
  ],
  readReply,

  client: {
    thinkingFields: claudeThinkingFields,
    schemaFields: (schema, { server }) => ({
      output_config: { format: { type: "json_schema", schema: replySchema(schema, server).schema } },
    }),
    bindsReasoning: () => true,
    stream,
  },
};
