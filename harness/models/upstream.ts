import type { Dispatcher } from "undici";
import { InputError } from "../errors.js";
import { brokenFailure, type Failure, statedFailure, withoutKey } from "./failure.js";
import type { ModelSource } from "./model.js";
import type { Pacer } from "./pace.js";
import type { ProtocolName } from "./protocols/protocol.js";
import type { Environment } from "./proxy.js";
import { DEFAULT_TIMEOUT_SECONDS, readKey, readProxy, type Target } from "./target.js";
import { type Turn, turnOf } from "./turn.js";

export interface UpstreamRequest {
  protocol: ProtocolName;
  /** Below the protocol's base, such as `messages`. */
  path: string;
  query?: Record<string, string>;
  headers: Record<string, string>;
  body: object;
}

export interface UpstreamResponse {
  status: number;
  headers: Headers;
  body: AsyncIterable<Buffer>;
}

/** A model's endpoint, for requests in any protocol. It keeps the key to itself. */
export interface Upstream {
  target: Target;
  /** To be taken for each model call. */
  turn?: Turn;
  /** One attempt. It follows no redirect. */
  send(request: UpstreamRequest, signal: AbortSignal): Promise<UpstreamResponse>;
  /** Takes the key out of an error, or out of a reply. */
  conceal(text: string, place: "error" | "reply"): string;
  stated(status: number | null, body: unknown, headers?: Headers): Failure;
  broken(reason: string): Failure;
}

/** Local servers are given keys such as "none", and text that happens to hold that word must not be changed. */
export const SHORTEST_SECRET = 12;

const KEY_HEADERS: Partial<Record<ProtocolName, string>> = { messages: "x-api-key", gemini: "x-goog-api-key" };

function urlOf(baseUrl: URL, { protocol, path, query = {} }: UpstreamRequest): URL {
  const url = new URL(baseUrl);
  const base = url.pathname.replace(/(?<!\/)\/+$/, "");
  // Google's compatible endpoint lies below its native one. Servers that speak both put Gemini beside /v1.
  url.pathname = `${protocol === "gemini" ? base.replace(/\/openai$/, "").replace(/\/v1$/, "/v1beta") : base}/${path}`;
  for (const [name, value] of Object.entries(query)) url.searchParams.set(name, value);
  return url;
}

export function upstreamOf(target: Target, env: Environment, pacer?: Pacer): Upstream {
  const secret = (): string | null => (target.apiKeyEnv && env[target.apiKeyEnv]?.trim()) || null;
  let dispatcher: Dispatcher | undefined;
  return {
    target,
    turn: turnOf(target, env, pacer),
    async send(request, signal) {
      const key = readKey(target, env);
      const proxy = readProxy(target, env);
      const undici = await import("undici");
      dispatcher ??= proxy ? new undici.ProxyAgent(proxy) : new undici.Agent();
      const keyHeader = target.options.quirks?.bearerOnly ? undefined : KEY_HEADERS[request.protocol];
      const timeout = Math.ceil((target.options.timeout ?? DEFAULT_TIMEOUT_SECONDS) * 1000);
      const response = await undici.request(urlOf(target.baseUrl, request), {
        dispatcher,
        method: "POST",
        headers: {
          ...(request.protocol === "messages" && { "anthropic-version": "2023-06-01" }),
          ...request.headers,
          "content-type": "application/json",
          ...(key && (keyHeader ? { [keyHeader]: key } : { authorization: `Bearer ${key}` })),
        },
        body: JSON.stringify(request.body),
        signal,
        headersTimeout: timeout,
        bodyTimeout: timeout,
      });
      const headers = new Headers(Object.entries(response.headers).map(([name, value]) => [name, String(value)]));
      return { status: response.statusCode, headers, body: response.body };
    },
    conceal: (text, place) =>
      place === "error" || (secret()?.length ?? 0) >= SHORTEST_SECRET ? withoutKey(text, secret()) : text,
    stated: (status, body, headers) => statedFailure(status, body, headers, secret()),
    broken: (reason) => brokenFailure(reason, secret()),
  };
}

export function demandUpstream(source: ModelSource): Upstream {
  if (source.upstream) return source.upstream();
  throw new InputError(
    `An agent CLI needs a model behind an endpoint, and ${source.name} has none. ` +
      "Pass --model PROFILE/MODEL, or --model NAME with --base-url.",
  );
}
