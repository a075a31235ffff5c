import type { Part } from "../../messages.js";
import type { Draft } from "../reply.js";

export const PROTOCOLS = ["chat", "responses", "messages", "gemini"] as const;
export type ProtocolName = (typeof PROTOCOLS)[number];

const TITLES: Record<ProtocolName, string> = {
  chat: "OpenAI's Chat Completions",
  responses: "OpenAI's Responses API",
  messages: "Anthropic's Messages API",
  gemini: "Google's Gemini API",
};

export type Body = Record<string, unknown>;

/** One piece of the conversation that a request holds. An id or a name that the protocol lacks is empty. */
export type Item =
  | { kind: "system" | "user"; parts: Part[] }
  | { kind: "assistant"; calls: { id: string; name: string }[] }
  | { kind: "result"; id: string; name: string; parts: Part[]; failed: boolean };

/** Its usage is put in the terms of Chat Completions, and a reply that hit its cap ends with `length`. */
export type ReplyDraft = Draft & { responseId?: string };

/** How to read one protocol. What it does not know is passed over: the endpoint judges requests, not we. */
export interface Dialect {
  items(body: Body): Item[];
  /** Gives a function that takes each event of a stream, or a whole reply. */
  reader(draft: ReplyDraft): (json: unknown) => void;
}

export function isWrongPath(status: number | null): boolean {
  return status === 404 || status === 405 || status === 501;
}

export function protocolMend(protocol: ProtocolName, model: string): string {
  return (
    `The agent CLI speaks ${TITLES[protocol]}, and the gateway does not translate. ` +
    `Check that the endpoint serves that protocol, and a model named "${model}".`
  );
}
