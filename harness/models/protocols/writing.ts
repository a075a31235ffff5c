import { isObject } from "../../../lib/is-object.js";
import { memoised } from "../../../lib/memoised.js";
import type { AssistantMessage, Message, Part, ToolCall } from "../../loop/messages.js";
import { textOf } from "../../loop/messages.js";
import { jsonIn } from "./lenient.js";
import type { Body } from "./protocol.js";

// Helpers for writing requests, which all protocols share.

export const CACHE_MARK = { type: "ephemeral" } as const;

export const isImage = (part: Part): part is Extract<Part, { type: "image" }> => part.type === "image";

export const dataUrl = ({ mediaType, base64 }: Extract<Part, { type: "image" }>): string =>
  `data:${mediaType};base64,${base64}`;

export const asBody = (value: unknown): Body => (isObject(value) ? value : {});

/** Servers parse past calls to fill their chat template, and reject the whole request if one is malformed. */
export function validCall({ id, name, arguments: json }: ToolCall): ToolCall {
  return {
    id,
    name: name.replace(/[^\w-]/g, "_").slice(0, 64) || "unnamed",
    arguments: isObject(jsonIn(json)) ? json : "{}",
  };
}

/** The text of a past reply. Some servers reject a turn that holds nothing at all. */
export function replyText(message: AssistantMessage, withReasoning = true): string {
  const { reasoning, toolCalls } = message;
  const thoughts = withReasoning && reasoning?.field === "inline" ? `<think>${reasoning.text}</think>\n\n` : "";
  const text = thoughts + textOf(message);
  return text.trim() === "" && toolCalls.length === 0 ? "(no reply)" : text;
}

const imagesAsUserMessage = memoised((result: Message): Message => {
  return { role: "user", content: result.content.filter(isImage) };
});

/** Most servers take images only from the user, and nothing may come between the results of one reply's calls. */
export function withImagesAfterResults(messages: readonly Message[]): Message[] {
  const ordered: Message[] = [];
  const waiting: Message[] = [];
  for (const [at, message] of messages.entries()) {
    ordered.push(message);
    if (message.role === "tool" && message.content.some(isImage)) waiting.push(imagesAsUserMessage(message));
    if (messages[at + 1]?.role !== "tool") ordered.push(...waiting.splice(0));
  }
  return ordered;
}

/** The lowest of those caps that are set. */
export function lowestCap(...caps: unknown[]): number | undefined {
  const set = caps.filter((cap) => typeof cap === "number");
  return set.length > 0 ? Math.min(...set) : undefined;
}

/** Removes the tools whose type matches, and with the last tool the fields that a server rejects without one. */
export function withoutToolTypes(body: Body, types: RegExp): Body {
  if (!Array.isArray(body.tools)) return body;
  const isRemoved = (tool: unknown): boolean => types.test(String(asBody(tool).type));
  const tools = body.tools.filter((tool) => !isRemoved(tool));
  if (tools.length === body.tools.length) return body;
  if (tools.length === 0) return { ...body, tools: undefined, tool_choice: undefined, parallel_tool_calls: undefined };
  return { ...body, tools, tool_choice: isRemoved(body.tool_choice) ? undefined : body.tool_choice };
}

/** Half of a surrogate pair is legal in JSON, and strict servers reject it. */
export function wellFormedJson(value: unknown): string {
  return JSON.stringify(value, (_key, inner: unknown) => (typeof inner === "string" ? inner.toWellFormed() : inner));
}

const COMMA = Buffer.from(",");
const itemBytes = memoised((item: object) => Buffer.from(wellFormedJson(item)));

/** Every call resends the whole history, so each object in a list is encoded once, and after that only copied. */
export function encodeBody(body: Body): Buffer {
  const chunks: Buffer[] = [];
  for (const [name, value] of Object.entries(body)) {
    if (value === undefined) continue;
    chunks.push(Buffer.from(`${chunks.length === 0 ? "{" : ","}${JSON.stringify(name)}:`));
    if (!Array.isArray(value) || !value.every(isObject)) {
      chunks.push(Buffer.from(wellFormedJson(value)));
      continue;
    }
    chunks.push(Buffer.from("["));
    for (const [at, item] of value.entries()) chunks.push(...(at > 0 ? [COMMA] : []), itemBytes(item));
    chunks.push(Buffer.from("]"));
  }
  return Buffer.concat([...chunks, Buffer.from("}")]);
}
