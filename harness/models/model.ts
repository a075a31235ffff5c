import type { AssistantMessage, Message } from "../messages.js";
import type { ImageHeader } from "./image-header.js";
import type { ProtocolName } from "./protocols/protocol.js";
import type { Upstream } from "./upstream.js";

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

/** What the server says of itself, for a person who waits. */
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

export interface Reply {
  kind: "reply";
  message: AssistantMessage;
  /** The reply hit its length cap, so its tool calls may be incomplete. */
  truncated: boolean;
  /** Null where the server reported none. */
  usage: Usage | null;
  costUsd: number | null;
  /** Of the attempt that succeeded: waits and failed attempts are not the harness's doing. */
  durationMs: number;
}

/** A request too long for the context window is the agent's outcome, so it is a value and not a throw. */
export type Completion = (Reply | { kind: "overflow"; detail: string; durationMs: number }) & {
  /** Set when it was not bought again, but taken from a sibling or from an earlier attempt. */
  shared?: boolean;
};

export interface Model {
  /** Throws an InfrastructureError once its own retries are spent, or the signal's reason when aborted. */
  complete(request: ModelRequest, signal: AbortSignal): Promise<Completion>;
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
}

/** A model as the user named it. It hands each trial a `Model`, and keeps any key to itself. */
export interface ModelSource {
  name: string;
  /** All that shapes its replies, and no secret. It is stored, and its hash guards a resume. */
  settings: Record<string, unknown>;
  /** A caveat for every output that shows this model. */
  notice: string | null;
  /** One small call, by default in Chat Completions. Throws an InputError for a wrong key, address or model name. */
  probe(signal: AbortSignal, protocol?: ProtocolName): Promise<Probe>;
  /** For requests that an agent CLI wrote. A function, so that a printed source shows no secret of its profile. */
  upstream?(): Upstream;
  /** The seed comes from the run's seed, the task and the repeat. `onLost` is told of each attempt that `isLost`. */
  open(seed: number, onDelta?: (delta: Delta) => void, onLost?: (detail: string) => void): Model;
  /** Calls no model, and never throws. */
  health?(signal: AbortSignal): Promise<Health>;
  /** Makes or edits an image. A refused prompt is a value. Any other failure throws as `complete` does. */
  paint?(request: ImageRequest, signal: AbortSignal): Promise<Picture | { refused: string }>;
}

export function totalTokens(usage: Usage | null): number | null {
  return usage && usage.input + usage.cacheRead + usage.cacheWrite + usage.output;
}
