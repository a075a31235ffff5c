import { APIConnectionError, APIError, OpenAI } from "openai";
import type { Stream } from "openai/streaming";
import { codeOf, messageOf } from "../errors.js";
import { LONGEST_TIMER_MS } from "../timers.js";
import { untagging } from "./deltas.js";
import { brokenFailure, type Failure, statedFailure } from "./failure.js";
import { leanFetch } from "./lean-fetch.js";
import type { Delta } from "./model.js";
import { jsonIn } from "./protocols/lenient.js";
import { addChunk, type Draft, emptyDraft } from "./reply.js";

export type Answer = { bytes: Buffer; json: unknown } | Failure;

export interface Sending {
  /** Makes it a POST. */
  body?: { type: string; bytes: Buffer };
  withinMs?: number;
}

export interface Connection {
  /** One attempt at a completion. It throws only the signal's reason. */
  attempt(
    body: Buffer,
    signal: AbortSignal,
    probing: boolean,
    onDelta?: (delta: Delta) => void,
  ): Promise<Draft | Failure>;
  /** One plain request to a path relative to the base URL. It throws only the signal's reason. */
  send(path: string, signal: AbortSignal, sending?: Sending): Promise<Answer>;
  /** The JSON at a path relative to the base URL, or null. */
  lookUp(path: string, signal: AbortSignal): Promise<unknown>;
}

class Client extends OpenAI {
  /** The SDK keeps only a body's `error` key, and not every server has one. */
  protected override makeStatusError(
    status: number,
    body: object,
    text: string | undefined,
    headers: Headers,
  ): APIError {
    return new APIError(status, body ?? { message: text }, undefined, headers);
  }
}

function failureOf(error: unknown, key: string | null): Failure {
  if (error instanceof APIError && !(error instanceof APIConnectionError)) {
    // An error inside a stream comes after the 200, and carries its status as `code`.
    const status = error.status ?? (Number(error.code) >= 400 && Number(error.code) < 600 ? Number(error.code) : null);
    return statedFailure(status, error.error, error.headers, key);
  }
  // The parser's message quotes a few characters of the text, which could be part of an echoed key.
  if (error instanceof SyntaxError) return brokenFailure("it sent something that is not JSON", key);
  const reason = error instanceof APIConnectionError ? (error.cause ?? error) : error;
  return brokenFailure(messageOf(reason) || (codeOf(reason) ?? "the connection failed"), key);
}

async function readReply(
  stream: Stream<unknown>,
  response: Response,
  onDelta?: (delta: Delta) => void,
): Promise<Draft> {
  const pieces = onDelta && untagging(onDelta);
  const draft = emptyDraft();
  if (response.headers.get("content-type")?.includes("application/json")) {
    const whole: unknown = await response.json();
    if (whole && typeof whole === "object" && "error" in whole && whole.error) {
      throw new APIError(undefined, whole.error, undefined, response.headers);
    }
    addChunk(draft, whole, pieces?.add);
  } else {
    for await (const chunk of stream) addChunk(draft, chunk, pieces?.add);
  }
  if (draft.finishReason === null) throw new Error("its answer ended without a finished chat completion");
  if (draft.finishReason === "error" || draft.finishReason === "abort") throw new Error("it broke off its reply");
  pieces?.end();
  return draft;
}

export function connect(baseUrl: URL, key: string | null, proxy: string | null, timeout: number): Connection {
  const base = `${baseUrl.origin}${baseUrl.pathname.replace(/(?<!\/)\/*$/, "/")}`;
  const fetch = leanFetch(key, proxy, timeout);
  const client = new Client({
    baseURL: base,
    defaultQuery: Object.fromEntries(baseUrl.searchParams),
    // The SDK insists on a key, and would take one from the environment. The real one is added by `leanFetch`.
    apiKey: "unused",
    fetch,
    // Waiting, retrying and reporting are each done in one place, and it is not the SDK.
    timeout: LONGEST_TIMER_MS,
    maxRetries: 0,
    logLevel: "off",
  });
  return {
    async attempt(body, signal, probing, onDelta) {
      signal.throwIfAborted();
      // The SDK never removes its listener, so it is given a signal that lives no longer than the attempt.
      const control = new AbortController();
      const abort = (): void => control.abort();
      signal.addEventListener("abort", abort);
      try {
        const headers = { "content-type": "application/json", "x-harness-lab-probe": probing ? "1" : undefined };
        const { data, response } = await client
          .post<Stream<unknown>>("/chat/completions", { body, headers, stream: true, signal: control.signal })
          .withResponse();
        const draft = await readReply(data, response, onDelta);
        signal.throwIfAborted();
        return draft;
      } catch (error) {
        abort();
        signal.throwIfAborted();
        return failureOf(error, key);
      } finally {
        signal.removeEventListener("abort", abort);
      }
    },
    async send(path, signal, { body, withinMs } = {}) {
      signal.throwIfAborted();
      const url = new URL(path, base);
      for (const [name, value] of baseUrl.searchParams) url.searchParams.set(name, value);
      const control = new AbortController();
      const abort = (): void => control.abort();
      const timer = withinMs === undefined ? undefined : setTimeout(abort, withinMs);
      signal.addEventListener("abort", abort);
      try {
        const post = body && {
          method: "POST",
          headers: { "content-type": body.type },
          body: new Uint8Array(body.bytes),
        };
        const response = await fetch(url, { ...post, signal: control.signal });
        const bytes = Buffer.from(await response.arrayBuffer());
        const json = jsonIn(bytes.toString());
        if (response.ok) return { bytes, json };
        return statedFailure(response.status, json ?? bytes.toString(), response.headers, key);
      } catch (error) {
        signal.throwIfAborted();
        return control.signal.aborted ? brokenFailure(`no answer in ${withinMs} ms`, key) : failureOf(error, key);
      } finally {
        clearTimeout(timer);
        signal.removeEventListener("abort", abort);
      }
    },
    lookUp: (path, signal) => client.get<unknown>(new URL(path, base).href, { signal }).catch(() => null),
  };
}
