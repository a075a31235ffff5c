import { canonicalJson, hashBytes } from "../../lib/hash.js";
import { memoised } from "../../lib/memoised.js";

/** A piece of a message's content, such as text or an image. */
export type Part = { type: "text"; text: string } | { type: "image"; mediaType: string; base64: string };

/** A model's request to run a tool. */
export interface ToolCall {
  id: string;
  name: string;
  /** JSON text as the model wrote it, which may be malformed. */
  arguments: string;
}

export interface AssistantMessage {
  role: "assistant";
  content: Part[];
  toolCalls: ToolCall[];
  /** `field` is where the server put it, and where it is sent back. `inline` means think tags in the text. */
  reasoning?: { field: "reasoning_content" | "reasoning" | "inline"; text: string };
  /** Opaque provider state that must return with this message, such as thought signatures. */
  providerState?: Record<string, unknown>;
}

/**
 * A message of the conversation. It is never changed once made: caches key on their identity. Compaction keeps a
 * `pinned` one whole.
 */
export type Message =
  | { role: "system"; content: Part[] }
  | { role: "user"; content: Part[]; pinned?: boolean }
  | AssistantMessage
  | { role: "tool"; callId: string; name: string; content: Part[] };

/** A list of `Part` that holds some text. */
export function textParts(text: string): Part[] {
  return text === "" ? [] : [{ type: "text", text }];
}

/** The text of a message. */
export function textOf(message: { content: Part[] }): string {
  return message.content
    .filter((part) => part.type === "text")
    .map((part) => part.text)
    .join("\n");
}

/** The hash of a message or of a list of tools, as the server sees it. A history only grows, so each is hashed once. */
export const hashOnce = memoised((value: object): string =>
  hashBytes(canonicalJson("pinned" in value ? { ...value, pinned: undefined } : value)),
);

export const CHARACTERS_PER_TOKEN = 4;
const TOKENS_PER_IMAGE = 1000;

/** A rough size, for when no server has counted. */
export function estimateTokens(message: Message): number {
  const calls = message.role === "assistant" ? message.toolCalls : [];
  let characters = calls.reduce((sum, call) => sum + call.name.length + call.arguments.length, 0);
  if (message.role === "assistant") characters += message.reasoning?.text.length ?? 0;
  for (const part of message.content) {
    characters += part.type === "text" ? part.text.length : TOKENS_PER_IMAGE * CHARACTERS_PER_TOKEN;
  }
  return 4 + Math.ceil(characters / CHARACTERS_PER_TOKEN);
}
