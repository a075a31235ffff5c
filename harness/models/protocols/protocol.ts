import type { Part } from "../../loop/messages.js";
import type { Delta, ModelRequest, Thinking } from "../model.js";
import type { Quirks } from "../profiles.js";
import type { Draft } from "../replies/draft.js";
import type { Target } from "../target.js";
import type { Failure } from "../transport/failure.js";
import type { HttpResponse } from "../transport/transport.js";

/** A JSON object on the wire: a request's body, or a part of one. */
export type Body = Record<string, unknown>;

/** One piece of the conversation that a request holds. An id or a name that the protocol lacks is empty. */
export type Item =
  | { kind: "system" | "user"; parts: Part[] }
  | { kind: "assistant"; calls: { id: string; name: string }[] }
  | { kind: "result"; id: string; name: string; parts: Part[]; failed: boolean };

/** Where the gateway sends a request. */
export interface Route {
  /** Built from our own words and the arm's model, never from the client's. */
  path: string;
  /** A `reply` takes the profile's settings. A `compaction` is only metered, and a `count` of tokens is free. */
  purpose: "reply" | "compaction" | "count";
}

export interface Conversation extends Pick<ModelRequest, "messages" | "tools"> {}

/** What our own loop needs of a protocol, beyond what the gateway does. */
export interface Client {
  /** The ways to ask for a level of thinking, in the order in which they are tried. */
  thinkingFields(level: Thinking, target: Target): Body[];
  schemaFields(schema: NonNullable<ModelRequest["schema"]>, target: Target): Body;
  /** Whether this model's signed reasoning is valid only after the very messages that it first followed. */
  bindsReasoning(model: string): boolean;
  /** Corrects a finished reply by what its request allowed. */
  reviseReply?(draft: Draft, body: Body): void;
  /** A quirk that this failure reveals, and that changes nothing in what the model is asked. */
  quirkBehind?(failure: Failure): Quirks | undefined;
  /** Makes the call through the provider's SDK, and gives the events of the reply. `send` is the shared transport. */
  stream?(body: Body, send: (json: string) => Promise<HttpResponse>): AsyncIterable<unknown>;
}

/** One provider API. To add one, write this object in a file of its own, and list it in `registry.ts`. */
export interface Protocol {
  title: string;
  /** The header that takes the key, if that is not `Authorization: Bearer`. */
  keyHeader?: string;
  headers?: Record<string, string>;
  /** Where the protocol lies, if that is not at the base URL's own path. */
  basePath?(path: string): string;
  /** The route for a path that a CLI called, or null if the path is not this protocol's. */
  route(path: string, model: string): Route | null;

  /** A request for a streamed reply, before the profile's settings are applied. */
  writeRequest(conversation: Conversation, target: Target): { path: string; body: Body };
  /** Fields that group several settings. Where two sources set one of them, their keys are merged. */
  groupFields: readonly string[];
  /** Puts a profile's fields, which may be in the words of Chat Completions, into this protocol's. */
  translateFields(fields: Body): Body;
  /** Lowers the output cap to `cap`, and leaves out what the target's quirks say that it refuses. */
  finishRequest(body: Body, target: Target, cap: number | undefined): Body;
  /** Names the model in a body, where that is not done by the field `model`. */
  withModel?(body: Body, model: string): Body;
  /** Removes the tools with which the provider would reach the web on the model's behalf. */
  withoutWebTools(body: Body): Body;

  /** The tools that a request offers, where they are not just its `tools`. */
  toolsIn?(body: Body): unknown[];
  /**
   * Reads the conversation in a request. Unknown content is skipped, because validating requests is the endpoint's job.
   */
  readRequest(body: Body): Item[];
  /** Gives a function that takes each event of a stream, or a whole reply. That may throw on what is no reply. */
  readReply(draft: Draft, quirks: Quirks, onDelta?: (delta: Delta) => void): (json: unknown) => void;

  /** Absent where only agent CLIs speak the protocol. */
  client?: Client;
}
