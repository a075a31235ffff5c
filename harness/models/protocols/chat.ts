import { z } from "zod";
import { memoised } from "../../../lib/memoised.js";
import { type AssistantMessage, type Message, type Part, textOf } from "../../loop/messages.js";
import { stateOf } from "../calls/provider-state.js";
import { replySchema } from "../calls/reply-schema.js";
import { chatThinkingFields } from "../calls/thinking.js";
import type { ToolSpec } from "../model.js";
import { readChatReply } from "./chat-reply.js";
import { listOf, partsOf, text } from "./lenient.js";
import type { Body, Item, Protocol } from "./protocol.js";
import {
  asBody,
  CACHE_MARK,
  dataUrl,
  isImage,
  lowestCap,
  replyText,
  validCall,
  withImagesAfterResults,
  withoutToolTypes,
} from "./writing.js";

const PATH = "chat/completions";

function writePart(part: Part): Body {
  return isImage(part) ? { type: "image_url", image_url: { url: dataUrl(part) } } : { type: "text", text: part.text };
}

function writeReply(message: AssistantMessage, withReasoning: boolean): Body {
  const state = stateOf(message);
  const reasoning = withReasoning ? message.reasoning : undefined;
  const calls = message.toolCalls.map(validCall).map(({ id, ...call }) => ({
    id,
    type: "function",
    function: call,
    extra_content: state.callExtraContent?.[id],
  }));
  return {
    role: "assistant",
    content: replyText(message, withReasoning) || null,
    tool_calls: calls.length > 0 ? calls : undefined,
    ...(reasoning && reasoning.field !== "inline" && { [reasoning.field]: reasoning.text }),
    reasoning_details: state.reasoningDetails,
    extra_content: state.extraContent,
  };
}

function writeMessage(message: Message, withReasoning: boolean): Body {
  if (message.role === "assistant") return writeReply(message, withReasoning);
  if (message.role === "tool") return { role: "tool", tool_call_id: message.callId, content: textOf(message) };
  // A plain string is the one form that every server reads, so it is used where possible.
  const content = message.content.some(isImage) ? message.content.map(writePart) : textOf(message);
  return { role: message.role, content };
}

const writeWithReasoning = memoised((message: Message) => writeMessage(message, true));
const writeWithoutReasoning = memoised((message: Message) => writeMessage(message, false));
const writeTool = memoised(({ name, description, parameters }: ToolSpec) => ({
  type: "function",
  function: { name, description, parameters },
}));

function withCacheMark(message: Body): Body {
  if (!message.content) return message;
  const parts: Body[] = Array.isArray(message.content) ? message.content : [{ type: "text", text: message.content }];
  return { ...message, content: parts.with(-1, { ...parts.at(-1), cache_control: CACHE_MARK }) };
}

const messagesSchema = listOf(
  z.object({
    role: text,
    content: z.unknown().optional(),
    tool_call_id: text,
    name: text,
    tool_calls: listOf(z.object({ id: text, function: z.object({ name: text }) })),
  }),
);

function readRequest(body: Body): Item[] {
  return messagesSchema.parse(body.messages).map(({ role, content, tool_call_id: id, name, tool_calls }): Item => {
    if (role === "assistant") {
      return { kind: "assistant", calls: tool_calls.map((call) => ({ id: call.id, name: call.function.name })) };
    }
    const parts = partsOf(content);
    if (role === "tool") return { kind: "result", id, name, parts, failed: false };
    return { kind: role === "user" ? "user" : "system", parts };
  });
}

export const chat: Protocol = {
  title: "OpenAI's Chat Completions",
  route: (path) => (path === PATH ? { path, purpose: "reply" } : null),

  writeRequest({ messages, tools }, { options: { quirks = {} } }) {
    const write = quirks.refusesReasoning ? writeWithoutReasoning : writeWithReasoning;
    const written = withImagesAfterResults(messages).map(write);
    // The first mark is shared by all of an arm's trials. The last lets the next step read this one's prompt.
    const isMarked = (at: number): boolean => quirks.cacheMarks === true && (at === 0 || at === written.length - 1);
    const body = {
      stream: true,
      messages: written.map((message, at) => (isMarked(at) ? withCacheMark(message) : message)),
      tools: tools.length > 0 ? tools.map(writeTool) : undefined,
    };
    return { path: PATH, body };
  },
  groupFields: ["chat_template_kwargs"],
  translateFields: (fields) => fields,
  finishRequest({ max_tokens, max_completion_tokens, ...body }, { options: { quirks = {} } }, cap) {
    const capField = quirks.maxTokensField ?? (max_completion_tokens ? "max_completion_tokens" : "max_tokens");
    const asksForUsage = body.stream && !quirks.refusesStreamOptions;
    return {
      ...body,
      [capField]: lowestCap(max_tokens, max_completion_tokens, cap),
      stream_options: asksForUsage ? { ...asBody(body.stream_options), include_usage: true } : undefined,
    };
  },
  withoutWebTools({ web_search_options: _openAi, search_parameters: _xAi, plugins: _openRouter, ...body }) {
    return withoutToolTypes(body, /search|fetch|^mcp$/);
  },

  readRequest,
  readReply: readChatReply,

  client: {
    thinkingFields: (level, { server }) => chatThinkingFields(level, server),
    schemaFields: (schema, { server }) => ({
      response_format: { type: "json_schema", json_schema: replySchema(schema, server) },
    }),
    bindsReasoning: (model) => /claude|anthropic/i.test(model),
    // Reasoning models behind Azure or a proxy take the cap only under its newer name.
    quirkBehind: ({ detail }) =>
      /max_tokens\W.{0,80}(not supported|unsupported)|use \W?max_completion_tokens|unsupported param\w*\W+max_tokens/i.test(
        detail,
      )
        ? { maxTokensField: "max_completion_tokens" }
        : undefined,
  },
};
