import type { IncomingHttpHeaders } from "node:http";
import { withModel, withSettings } from "../models/calls/request-body.js";
import type { Body, Route } from "../models/protocols/protocol.js";
import { PROTOCOL_NAMES, PROTOCOLS, type ProtocolName } from "../models/protocols/registry.js";
import { asBody } from "../models/protocols/writing.js";
import type { Target } from "../models/target.js";
import type { HttpRequest } from "../models/transport/transport.js";

export interface GatewayRoute extends Route {
  protocol: ProtocolName;
}

/** A request as the client made it. */
export interface ClientRequest {
  url: URL;
  headers: IncomingHttpHeaders;
  body: Body;
}

/** A request as it goes to the endpoint. */
export type ForwardedRequest = HttpRequest & { protocol: ProtocolName; body: string };

const VERSION = /^\/(v1(beta|alpha)?\/)?/;

/** These say in which form the body is written. Others could choose another account, or hold the trial's token. */
const SENT_HEADERS = [
  "accept",
  "user-agent",
  "anthropic-version",
  "anthropic-beta",
  "openai-beta",
  "x-codex-beta-features",
  "x-openai-internal-codex-responses-lite",
];
const SENT_QUERY = { alt: "sse", beta: "true" };
/** These would let another model answer, or leave the reply to be fetched later, unmetered. */
const DROPPED_FIELDS = ["model", "models", "fallbacks", "background"];

export function routeOf(url: URL, model: string): GatewayRoute | null {
  const path = url.pathname.replace(VERSION, "");
  for (const protocol of PROTOCOL_NAMES) {
    const route = PROTOCOLS[protocol].route(path, model);
    if (route) return { ...route, protocol };
  }
  return null;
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

export function asksForUsage(body: Body): boolean {
  return asBody(body.stream_options).include_usage === true;
}

function bodyFor(route: GatewayRoute, asked: Body, target: Target, network: boolean): Body {
  const protocol = PROTOCOLS[route.protocol];
  const kept = Object.fromEntries(Object.entries(asked).filter(([name]) => !DROPPED_FIELDS.includes(name)));
  const body = network ? kept : protocol.withoutWebTools(kept);
  return route.purpose === "reply" ? withSettings(protocol, body, target) : withModel(protocol, body, target);
}

/** The request that goes to the endpoint. Without `network`, the provider may not search the web for the agent. */
export function forwardedRequest(
  route: GatewayRoute,
  asked: ClientRequest,
  target: Target,
  network: boolean,
): ForwardedRequest {
  const headers = SENT_HEADERS.filter((name) => asked.headers[name]).map((name) => [name, String(asked.headers[name])]);
  const query = Object.entries(SENT_QUERY).filter(([name, value]) => asked.url.searchParams.get(name) === value);
  return {
    protocol: route.protocol,
    path: route.path,
    headers: Object.fromEntries(headers),
    query: Object.fromEntries(query),
    body: JSON.stringify(bodyFor(route, asked.body, target, network)),
  };
}
