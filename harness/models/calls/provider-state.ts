import { hashBytes, hashJson } from "../../../lib/hash.js";
import { memoised } from "../../../lib/memoised.js";
import { type AssistantMessage, hashOnce, type Message } from "../../loop/messages.js";
import type { ModelRequest } from "../model.js";
import type { Body } from "../protocols/protocol.js";
import type { Target } from "../target.js";

/** What a message's `providerState` holds: signed or encrypted reasoning, which must go back as it came. */
export type ProviderState = {
  /** The whole reply in its protocol's own items, since the place of reasoning among them matters. */
  items?: Body[];
  /** OpenRouter's signed or encrypted reasoning. */
  reasoningDetails?: Body[];
  /** Gemini's thought signatures: the message's own, and each call's by its id. */
  extraContent?: unknown;
  callExtraContent?: Record<string, unknown>;
  /** Who wrote the state, and hashes of the request that it answers and of the message that it belongs to. */
  origin?: { model: string; request: string; message: string };
};

const modelOf = ({ protocol, model }: Target): string => `${protocol}:${model}`;
const contentHash = memoised(({ content, toolCalls }: AssistantMessage) => hashJson([content, toolCalls]));
const withoutState = memoised(({ providerState: _state, ...message }: AssistantMessage): Message => message);

export function stateOf(message: AssistantMessage): ProviderState {
  return message.providerState ?? {};
}

/** Entry n is the hash of a request that holds the tools and the first n messages. */
function prefixHashes({ tools, messages }: ModelRequest): string[] {
  const hashes = [hashOnce(tools)];
  for (const message of messages) hashes.push(hashBytes(hashes.at(-1) + hashOnce(message)));
  return hashes;
}

/** Records in a reply what its state depends on. */
export function withOrigin(message: AssistantMessage, request: ModelRequest, target: Target): AssistantMessage {
  if (!message.providerState) return message;
  const origin = { model: modelOf(target), request: prefixHashes(request).at(-1), message: contentHash(message) };
  return { ...message, providerState: { ...message.providerState, origin } };
}

/**
 * The request's messages without the state that the endpoint would reject. State is valid only for the model that
 * wrote it. Claude also binds it to all that came before, which compaction, a change of role or a user's middleware
 * may have rewritten since.
 */
export function withValidState(request: ModelRequest, target: Target, isBoundToPrefix: boolean): Message[] {
  let prefixes: string[] | undefined;
  return request.messages.map((message, at) => {
    if (message.role !== "assistant") return message;
    const { origin, items } = stateOf(message);
    if (!origin) return message;
    if (isBoundToPrefix) prefixes ??= prefixHashes(request);
    const isValid =
      origin.model === modelOf(target) &&
      (!items || origin.message === contentHash(message)) &&
      (!prefixes || origin.request === prefixes[at]);
    return isValid ? message : withoutState(message);
  });
}
