import type {
  ContentBlockParam,
  ImageBlockParam,
  MessageParam,
  TextBlockParam,
} from "@anthropic-ai/sdk/resources/messages";
import { z } from "zod";
import { memoised } from "../../../lib/memoised.js";
import type { AssistantMessage, Message, Part } from "../../loop/messages.js";
import { stateOf } from "../calls/provider-state.js";
import { replySchema } from "../calls/reply-schema.js";
import { claudeThinkingFields } from "../calls/thinking.js";
import { listOf, partsOf, text } from "./lenient.js";
import { type Block, blockSchema, readMessagesReply, validId } from "./messages-reply.js";
import { streamWithSdk } from "./messages-sdk.js";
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
/** The protocol requires a cap. Every Claude model since 4 allows this one. */
const DEFAULT_CAP = 32_000;
const LOWEST_THINKING_BUDGET = 1024;

type Turn = MessageParam & { content: ContentBlockParam[] };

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

const blocksSchema = listOf(blockSchema);
const turnsSchema = listOf(z.object({ role: text, content: z.unknown().optional() }));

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
    const defaultCap = Math.min(DEFAULT_CAP, Math.ceil((options.contextWindow ?? Number.POSITIVE_INFINITY) / 4));
    const maxTokens = lowestCap(body.max_tokens, cap) ?? defaultCap;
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
  readReply: readMessagesReply,

  client: {
    thinkingFields: claudeThinkingFields,
    schemaFields: (schema, { server }) => ({
      output_config: { format: { type: "json_schema", schema: replySchema(schema, server).schema } },
    }),
    bindsReasoning: () => true,
    stream: streamWithSdk,
  },
};
