import type { IncomingHttpHeaders } from "node:http";
import { geminiPath } from "../models/protocols/gemini.js";
import type { Body, ProtocolName } from "../models/protocols/protocol.js";
import type { Target } from "../models/target.js";
import type { UpstreamRequest } from "../models/upstream.js";

export interface Route {
  protocol: ProtocolName;
  /** Built from our own words and the arm's model, never from the client's. */
  path: string;
  /** Counting tokens is free, and no step. */
  metered: boolean;
}

/** A request as the client made it. */
export interface Asked {
  url: URL;
  headers: IncomingHttpHeaders;
  body: Body;
}

const VERSION = /^\/(v1(beta|alpha)?\/)?/;
const GEMINI_CALL = /^models\/.+(?::|%3A)(generateContent|streamGenerateContent|countTokens)$/;
const PATHS = new Map<string, ProtocolName>([
  ["chat/completions", "chat"],
  ["responses", "responses"],
  ["responses/compact", "responses"],
  ["messages", "messages"],
  ["messages/count_tokens", "messages"],
]);

/** Others could choose another project or account, or hold the trial's token. */
const SENT_HEADERS = ["accept", "user-agent", "anthropic-version", "anthropic-beta", "openai-beta"];
const SENT_QUERY = { alt: "sse", beta: "true" };
/** These would let another model answer, or leave the reply to be fetched later, unmetered. */
const DROPPED_FIELDS = ["model", "models", "fallbacks", "background"];

export function routeOf(url: URL, model: string): Route | null {
  const path = url.pathname.replace(VERSION, "");
  const method = GEMINI_CALL.exec(path)?.[1];
  if (method) return { protocol: "gemini", path: geminiPath(model, method), metered: method !== "countTokens" };
  const protocol = PATHS.get(path);
  return protocol ? { protocol, path, metered: path !== "messages/count_tokens" } : null;
}

/** The list of models, or one entry of it, with the fields of every protocol. Only the arm's model is in it. */
export function modelListing(url: URL, model: string): object | null {
  const path = url.pathname.replace(VERSION, "");
  if (!/^models(\/|$)/.test(path)) return null;
  if (/^\/v1(beta|alpha)\//.test(url.pathname)) {
    const entry = { name: `models/${model}`, supportedGenerationMethods: ["generateContent", "countTokens"] };
    return path === "models" ? { models: [entry] } : entry;
  }
  const openai = { id: model, object: "model", created: 0, owned_by: "harness-lab" };
  const entry = { ...openai, type: "model", display_name: model, created_at: new Date(0).toISOString() };
  return path === "models"
    ? { object: "list", data: [entry], has_more: false, first_id: model, last_id: model }
    : entry;
}

const asBody = (value: unknown): Body => (typeof value === "object" && value !== null ? { ...value } : {});

export function asksForUsage(body: Body): boolean {
  return asBody(body.stream_options).include_usage === true;
}

/** A profile is written in the fields of Chat Completions, so it shapes no other protocol's requests. */
function withProfile(asked: Body, { options }: Target): Body {
  const { quirks = {}, temperature, maxOutputTokens, extraBody } = options;
  const { max_tokens, max_completion_tokens, ...body } = asked;
  const capField = quirks.maxTokensField ?? (max_completion_tokens ? "max_completion_tokens" : "max_tokens");
  const caps = [max_tokens, max_completion_tokens, maxOutputTokens].filter((cap) => typeof cap === "number");
  const streamOptions = body.stream ? { ...asBody(body.stream_options), include_usage: true } : undefined;
  return {
    ...body,
    [capField]: caps.length > 0 ? Math.min(...caps) : undefined,
    temperature: quirks.refusesTemperature ? undefined : (temperature ?? body.temperature),
    stream_options: quirks.refusesStreamOptions ? undefined : streamOptions,
    ...extraBody,
  };
}

function pinned(protocol: ProtocolName, asked: Body, target: Target): Body {
  const body = Object.fromEntries(Object.entries(asked).filter(([name]) => !DROPPED_FIELDS.includes(name)));
  const { model } = target;
  if (protocol !== "gemini") return { model, ...(protocol === "chat" ? withProfile(body, target) : body) };
  if (!body.generateContentRequest) return body;
  const named = `models/${model.replace(/^models\//, "")}`;
  return { ...body, generateContentRequest: { ...asBody(body.generateContentRequest), model: named } };
}

export function upstreamRequest({ protocol, path }: Route, asked: Asked, target: Target): UpstreamRequest {
  const headers = SENT_HEADERS.flatMap((name) => (asked.headers[name] ? [[name, String(asked.headers[name])]] : []));
  const query = Object.entries(SENT_QUERY).filter(([name, value]) => asked.url.searchParams.get(name) === value);
  const body = pinned(protocol, asked.body, target);
  return { protocol, path, headers: Object.fromEntries(headers), query: Object.fromEntries(query), body };
}
