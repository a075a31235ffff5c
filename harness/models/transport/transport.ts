import type { Dispatcher } from "undici";
import { codeOf, InputError } from "../../../lib/errors.js";
import { LIMITS, shownLimit } from "../../../lib/input/limits.js";
import type { ModelSource } from "../model.js";
import { jsonIn } from "../protocols/lenient.js";
import { PROTOCOLS, type ProtocolName } from "../protocols/registry.js";
import { type Permit, permitOf } from "../rate-limits/permit.js";
import type { RateLimiter } from "../rate-limits/rate-limit.js";
import { DEFAULT_TIMEOUT_SECONDS, readKey, readProxy, type Target } from "../target.js";
import { type Failure, failureFrom, StatedError } from "./failure.js";
import type { Environment } from "./proxy.js";
import { SHORTEST_SECRET, secretRemover, secretsOf } from "./secrets.js";

export interface HttpRequest {
  /** Relative to the base URL. */
  path: string;
  /** Decides where the key goes. By default it is the target's own. */
  protocol?: ProtocolName;
  query?: Record<string, string>;
  headers?: Record<string, string>;
  /** Makes it a POST, of JSON unless the headers say otherwise. */
  body?: string | Buffer;
}

export interface HttpResponse {
  status: number;
  headers: Headers;
  body: AsyncIterable<Buffer>;
}

/** A whole response to a request that succeeded. `json` is undefined if it is something else. */
export interface Document {
  bytes: Buffer;
  json: unknown;
}

/** The one way to a model's endpoint, for our own loop, the gateway, images and embeddings. It keeps the key to itself. */
export interface Transport {
  target: Target;
  /** To be taken for each model call. */
  permit?: Permit;
  /** One attempt. It follows no redirect, so the key goes only where the user sent it. */
  send(request: HttpRequest, signal: AbortSignal): Promise<HttpResponse>;
  /** One attempt, read to its end. It throws only the signal's reason. */
  fetch(request: HttpRequest, signal: AbortSignal): Promise<Document | Failure>;
  /** The secrets that are long enough to be looked for in a reply. */
  secrets(): string[];
  /** Takes the secrets out of an error, or out of a reply. */
  conceal(text: string, place: "error" | "reply"): string;
  /** Judges an error that an attempt threw, or a reason given as text. */
  failure(error: unknown): Failure;
}

function urlOf({ baseUrl }: Target, protocol: ProtocolName, { path, query = {} }: HttpRequest): URL {
  const given = baseUrl.pathname.replace(/(?<!\/)\/+$/, "");
  const base = PROTOCOLS[protocol].basePath?.(given) ?? given;
  const url = new URL(path, `${baseUrl.origin}${base}/`);
  for (const [name, value] of [...baseUrl.searchParams, ...Object.entries(query)]) url.searchParams.set(name, value);
  return url;
}

function headersOf(target: Target, protocol: ProtocolName, key: string | null): Record<string, string> {
  const { headers, keyHeader } = PROTOCOLS[protocol];
  if (!key) return { ...headers };
  if (keyHeader && !target.options.quirks?.bearerOnly) return { ...headers, [keyHeader]: key };
  return { ...headers, authorization: `Bearer ${key}` };
}

async function* bounded(body: AsyncIterable<Buffer>): AsyncGenerator<Buffer> {
  let bytes = 0;
  for await (const chunk of body) {
    bytes += chunk.length;
    if (bytes > LIMITS.replyBytes) throw new Error(`it sent more than the limit of ${shownLimit("replyBytes")}`);
    yield chunk;
  }
}

/** Reads a whole response. Throws a StatedError unless its status is one of success. */
export async function readDocument({ status, headers, body }: HttpResponse): Promise<Document> {
  const chunks: Buffer[] = [];
  for await (const chunk of body) chunks.push(chunk);
  const bytes = Buffer.concat(chunks);
  const json = jsonIn(bytes.toString());
  if (status >= 300) throw new StatedError(status, json ?? bytes.toString(), headers);
  return { bytes, json };
}

/** Nothing is loaded, and no key is needed, until the first request. */
export function openTransport(target: Target, env: Environment, rateLimiter?: RateLimiter): Transport {
  const timeoutSeconds = target.options.timeout ?? DEFAULT_TIMEOUT_SECONDS;
  const allSecrets = secretsOf(target, env);
  const longSecrets = allSecrets.filter(({ length }) => length >= SHORTEST_SECRET);
  const removers = { error: secretRemover(allSecrets), reply: secretRemover(longSecrets) };
  let dispatcher: Dispatcher | undefined;

  async function send(request: HttpRequest, signal: AbortSignal): Promise<HttpResponse> {
    const { protocol = target.protocol, body } = request;
    const key = readKey(target, env);
    const proxy = readProxy(target, env);
    // undici is slow to load, and offline runs do not need it. Node's own fetch would give up after 300 s.
    const undici = await import("undici");
    dispatcher ??= proxy ? new undici.ProxyAgent(proxy) : new undici.Agent();
    const response = await undici.request(urlOf(target, protocol, request), {
      dispatcher,
      method: body === undefined ? "GET" : "POST",
      headers: {
        "user-agent": "harness-lab",
        ...(body !== undefined && { "content-type": "application/json" }),
        ...headersOf(target, protocol, key),
        ...request.headers,
      },
      body,
      signal,
      headersTimeout: Math.ceil(timeoutSeconds * 1000),
      bodyTimeout: Math.ceil(timeoutSeconds * 1000),
    });
    const headers = new Headers(Object.entries(response.headers).map(([name, value]) => [name, String(value)]));
    return { status: response.statusCode, headers, body: bounded(response.body) };
  }

  function failure(error: unknown): Failure {
    if (error instanceof InputError) return { cause: "key", status: null, detail: error.message, retryAfterMs: null };
    const isSilence = /^UND_ERR_(HEADERS|BODY)_TIMEOUT$/.test(codeOf(error) ?? "");
    return failureFrom(isSilence ? `it was silent for ${timeoutSeconds} s` : error, removers.error);
  }

  return {
    target,
    permit: permitOf(target, env, rateLimiter),
    send,
    async fetch(request, signal) {
      try {
        return await readDocument(await send(request, signal));
      } catch (error) {
        signal.throwIfAborted();
        return failure(error);
      }
    },
    secrets: () => longSecrets,
    conceal: (text, place) => removers[place](text),
    failure,
  };
}

export function requireTransport(source: ModelSource): Transport {
  if (source.transport) return source.transport();
  throw new InputError(
    `An agent CLI needs a model behind an endpoint, and ${source.name} has none. ` +
      "Pass --model PROFILE/MODEL, or --model NAME with --base-url.",
  );
}
