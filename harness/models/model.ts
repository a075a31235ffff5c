import type { AssistantMessage, Message } from "../loop/messages.js";
import type { ImageHeader } from "./images/image-header.js";
import type { ProtocolName } from "./protocols/registry.js";
import type { Transport } from "./transport/transport.js";

export interface ToolSpec {
  name: string;
  description: string;
  /** A JSON Schema. */
  parameters: Record<string, unknown>;
}

export interface ModelRequest {
  messages: readonly Message[];
  tools: readonly ToolSpec[];
  /** Lowers the model's own cap for this reply. */
  maxOutputTokens?: number;
  /** A role's own model, in place of the arm's. The request is routed by it, and it is not sent. */
  model?: string;
  thinking?: Thinking;
  /** A JSON Schema to which the reply is constrained, where the server can do that. */
  schema?: { name: string; schema: Record<string, unknown> };
}

export const THINKING = ["off", "low", "medium", "high"] as const;
export type Thinking = (typeof THINKING)[number];

/** A piece of a reply, as it streams. `restart` means that the attempt failed, and its pieces are void. */
export type Delta = { kind: "thinking" | "text" | "call"; text: string } | { kind: "restart" };

/** The server's status, to show a user who is waiting for a reply. */
export interface Health {
  ok: boolean;
  detail: string;
}

/** The four kinds do not overlap: `input` is fresh input only. */
export interface Usage {
  input: number;
  cacheRead: number;
  cacheWrite: number;
  output: number;
}

export const NO_TOKENS: Usage = Object.freeze({ input: 0, cacheRead: 0, cacheWrite: 0, output: 0 });

/** What one call used and cost. */
export interface Charge {
  /** Null where the server reported none. */
  usage: Usage | null;
  costUsd: number | null;
}

export interface Reply extends Charge {
  kind: "reply";
  message: AssistantMessage;
  /** The reply hit its length cap, so its tool calls may be incomplete. */
  truncated: boolean;
  /** Why the reply ended, in the provider's own words. `judgeReply` says what follows from it. */
  finishReason?: string;
  /** The error, where the endpoint stated a refusal or a malformed call as one. */
  detail?: string;
  /** The model that the reply names. */
  model?: string;
  /** The duration of the successful attempt only, because the harness does not cause waits and failed attempts. */
  durationMs: number;
}

/** A request too long for the context window is the agent's outcome, so it is a value and not a throw. */
export interface Overflow {
  kind: "overflow";
  detail: string;
  finishReason?: string;
  /** Set if the endpoint generated and billed a reply despite the overflow. */
  charge?: Charge;
  durationMs: number;
}

export type Completion = (Reply | Overflow) & {
  /** Set when the completion was replayed from a sibling trial or an earlier attempt, at no cost. */
  shared?: boolean;
};

export interface Model {
  /** Throws an InfrastructureError once its own retries are spent, or the signal's reason when aborted. */
  complete(request: ModelRequest, signal: AbortSignal): Promise<Completion>;
}

/** What a run will ask of a model, so that the probe can ask the same. */
export interface ModelNeeds {
  /** An agent CLI's own protocol. By default it is the profile's. */
  protocol?: ProtocolName;
  tools?: boolean;
  thinking?: Thinking;
  maxOutputTokens?: number;
}

export interface Probe {
  /** Null when the endpoint answered; else why it could not be reached. */
  unreachable: string | null;
  contextWindow: number | null;
  /** Whether replies will carry a cost, and a token count. */
  reportsCost: boolean;
  reportsUsage: boolean;
}

export interface Picture extends ImageHeader {
  bytes: Uint8Array;
}

export interface ImageRequest {
  prompt: string;
  /** More fields for the endpoint, such as `size`. */
  fields: Record<string, unknown>;
  /** The image to edit. */
  source?: Picture;
  /** Called for each billed image, even one that turns out to be unusable. */
  onCharge?(charge: Charge): void;
}

/** A model as the user named it. It hands each trial a `Model`, and keeps any key to itself. */
export interface ModelSource {
  name: string;
  /** All that shapes its replies, and no secret. It is stored, and its hash guards a resume. */
  settings: Record<string, unknown>;
  /** A caveat for every output that shows this model. */
  notice: string | null;
  /** A small call. Throws an InputError for a wrong key, address, model name, protocol or setting. */
  probe(signal: AbortSignal, needs?: ModelNeeds): Promise<Probe>;
  /** For requests that an agent CLI wrote. A function, so that a printed source shows no secret of its profile. */
  transport?(): Transport;
  /** The seed comes from the run's seed, the task and the repeat. `onLost` is told of each failed attempt that may have been billed. */
  open(seed: number, onDelta?: (delta: Delta) => void, onLost?: (detail: string) => void): Model;
  /** Calls no model, and never throws. */
  health?(signal: AbortSignal): Promise<Health>;
  /** Makes or edits an image. A refused prompt is a value. Any other failure throws as `complete` does. */
  generateImage?(request: ImageRequest, signal: AbortSignal): Promise<Picture | { refused: string }>;
}

export function promptTokens({ input, cacheRead, cacheWrite }: Usage): number {
  return input + cacheRead + cacheWrite;
}

/** What a completion cost, if it was billed. */
export function chargeOf(completion: Completion): Charge | undefined {
  return completion.kind === "reply" ? completion : completion.charge;
}

export function totalTokens(usage: Usage | null): number | null {
  return usage && promptTokens(usage) + usage.output;
}
