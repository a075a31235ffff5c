import { type AssistantMessage, type Message, type Part, type ToolCall, textOf } from "../messages.js";
import { parseBoundedJson } from "../nesting.js";
import type { ModelRequest, ToolSpec } from "./model.js";
import type { ModelOptions, Quirks } from "./profiles.js";

type Json = Record<string, unknown>;

/** What this client keeps in a message's `providerState`. */
export type ProviderState = {
  /** OpenRouter's signed or encrypted reasoning. */
  reasoningDetails?: Json[];
  /** Gemini's thought signatures: the message's own, and each call's by its id. */
  extraContent?: unknown;
  callExtraContent?: Record<string, unknown>;
};

function wirePart(part: Part): Json {
  if (part.type === "text") return { type: "text", text: part.text };
  return { type: "image_url", image_url: { url: `data:${part.mediaType};base64,${part.base64}` } };
}

/** Servers parse past calls to fill their chat template, and refuse the whole request if one is malformed. */
function wireFunction(call: ToolCall): Json {
  const name = call.name.replace(/[^\w-]/g, "_").slice(0, 64) || "unnamed";
  try {
    parseBoundedJson(call.arguments);
    return { name, arguments: call.arguments.trimStart().startsWith("{") ? call.arguments : "{}" };
  } catch {
    return { name, arguments: "{}" };
  }
}

function wireAssistant(message: AssistantMessage, quirks: Quirks): Json {
  const state: ProviderState = message.providerState ?? {};
  const reasoning = quirks.refusesReasoning ? undefined : message.reasoning;
  const text = (reasoning?.field === "inline" ? `<think>${reasoning.text}</think>\n\n` : "") + textOf(message);
  const calls = message.toolCalls.map((call) => ({
    id: call.id,
    type: "function",
    function: wireFunction(call),
    extra_content: state.callExtraContent?.[call.id],
  }));
  return {
    role: "assistant",
    // Some servers refuse a turn that holds nothing at all.
    content: text || (calls.length > 0 ? null : "(no reply)"),
    tool_calls: calls.length > 0 ? calls : undefined,
    ...(reasoning && reasoning.field !== "inline" && { [reasoning.field]: reasoning.text }),
    reasoning_details: state.reasoningDetails,
    extra_content: state.extraContent,
  };
}

const isImage = (part: Part): boolean => part.type === "image";

function wireMessage(message: Message, quirks: Quirks): Json {
  if (message.role === "assistant") return wireAssistant(message, quirks);
  if (message.role === "tool") return { role: "tool", tool_call_id: message.callId, content: textOf(message) };
  // A plain string where possible: it is the one form that every server reads.
  return {
    role: message.role,
    content: message.content.some(isImage) ? message.content.map(wirePart) : textOf(message),
  };
}

function withCacheMark(wire: Json): Json {
  if (!wire.content) return wire;
  const parts: Json[] = Array.isArray(wire.content) ? wire.content : [{ type: "text", text: wire.content }];
  return { ...wire, content: parts.with(-1, { ...parts.at(-1), cache_control: { type: "ephemeral" } }) };
}

/** Half of a surrogate pair is legal in JSON, and strict servers refuse it. */
function encode(wire: Json): Buffer {
  const json = JSON.stringify(wire, (_key, value: unknown) =>
    typeof value === "string" ? value.toWellFormed() : value,
  );
  return Buffer.from(`,${json}`);
}

function memoised<Key extends object, Value>(make: (key: Key) => Value): (key: Key) => Value {
  const made = new WeakMap<Key, Value>();
  return (key) => {
    if (!made.has(key)) made.set(key, make(key));
    return made.get(key) as Value;
  };
}

/** Each item starts with a comma, which the first must lose. */
function jsonArray(key: string, items: Buffer[]): Buffer[] {
  return [
    Buffer.from(`,"${key}":[`),
    ...items.map((item, at) => (at === 0 ? item.subarray(1) : item)),
    Buffer.from("]"),
  ];
}

/**
 * Makes the bytes of request bodies. Every call resends the whole history, so each message and tool is encoded once
 * and after that only copied.
 */
export function requestEncoder(model: string, options: ModelOptions): (request: ModelRequest, wished?: Json) => Buffer {
  const quirks = options.quirks ?? {};
  const toolBytes = memoised(({ name, description, parameters }: ToolSpec) =>
    encode({ type: "function", function: { name, description, parameters } }),
  );
  const messageBytes = memoised((message: Message) => ({
    own: encode(wireMessage(message, quirks)),
    images:
      message.role === "tool" && message.content.some(isImage)
        ? encode({ role: "user", content: message.content.filter(isImage).map(wirePart) })
        : null,
  }));

  function history(messages: readonly Message[]): Buffer[] {
    const items: Buffer[] = [];
    const waiting: Buffer[] = [];
    for (const [at, message] of messages.entries()) {
      const { own, images } = messageBytes(message);
      // The first mark is shared by all of an arm's trials. The last lets the next step read this one's prompt.
      const marked = quirks.cacheMarks && (at === 0 || at === messages.length - 1);
      items.push(marked ? encode(withCacheMark(wireMessage(message, quirks))) : own);
      // Only a user message may hold an image, and nothing may come between the results of one reply's calls.
      if (images) waiting.push(images);
      if (waiting.length > 0 && messages[at + 1]?.role !== "tool") items.push(...waiting.splice(0));
    }
    return items;
  }

  return (request, wished) => {
    const cap = Math.min(request.maxOutputTokens ?? Infinity, options.maxOutputTokens ?? Infinity);
    const fields = JSON.stringify({
      model,
      stream: true,
      stream_options: quirks.refusesStreamOptions ? undefined : { include_usage: true },
      temperature: quirks.refusesTemperature ? undefined : options.temperature,
      ...options.extraBody,
      ...wished,
      ...(wished?.chat_template_kwargs !== undefined && {
        chat_template_kwargs: Object.assign({}, options.extraBody?.chat_template_kwargs, wished.chat_template_kwargs),
      }),
      // OpenAI refuses these in a request without tools, such as the probe or a summary.
      ...(request.tools.length === 0 && { tool_choice: undefined, parallel_tool_calls: undefined }),
      ...(cap < Infinity && { [quirks.maxTokensField ?? "max_tokens"]: cap }),
    });
    return Buffer.concat([
      Buffer.from(fields.slice(0, -1)),
      ...jsonArray("messages", history(request.messages)),
      ...(request.tools.length > 0 ? jsonArray("tools", request.tools.map(toolBytes)) : []),
      Buffer.from("}"),
    ]);
  };
}
