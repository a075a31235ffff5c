import { Agent, type Dispatcher, ProxyAgent, request } from "undici";
import { MOST, shownLimit } from "../input-limits.js";

/** The SDK turns OPENAI_* variables into headers, which are no business of another provider's. Only these go out. */
const SENT_HEADERS = ["accept", "content-type", "user-agent", "x-harness-lab-probe"];

export type Fetch = (url: string | URL | Request, init?: RequestInit) => Promise<Response>;

async function* watched(body: Dispatcher.ResponseData["body"], silence: NodeJS.Timeout): AsyncGenerator<Uint8Array> {
  const held: Buffer[] = [];
  let bytes = 0;
  for await (const chunk of body as AsyncIterable<Buffer>) {
    silence.refresh();
    bytes += chunk.length;
    if (bytes > MOST.replyBytes) throw new Error(`it sent more than the limit of ${shownLimit("replyBytes")}`);
    held.push(chunk);
    // The SDK rescans an unfinished event for every chunk, so a long one is handed over only when it ends.
    if (chunk.includes("\n\n") || chunk.includes("\n\r\n")) yield Buffer.concat(held.splice(0));
  }
  if (held.length > 0) yield Buffer.concat(held);
}

/**
 * A `fetch` for the SDK over one pool of kept-alive connections. Node's own gives up after 300 s, which a local model
 * can need for a long prompt. This one gives up after `timeout` seconds without a byte, and follows no redirect, so
 * the key goes only where the user sent it.
 */
export function leanFetch(key: string | null, proxy: string | null, timeout: number): Fetch {
  const dispatcher = proxy ? new ProxyAgent(proxy) : new Agent();
  return async (url, init = {}) => {
    const given = init.headers instanceof Headers ? init.headers : new Headers(init.headers);
    const headers = Object.fromEntries(SENT_HEADERS.map((name) => [name, given.get(name) ?? undefined]));
    const control = new AbortController();
    const silence = setTimeout(() => control.abort(new Error(`it was silent for ${timeout} s`)), timeout * 1000);
    init.signal?.addEventListener("abort", () => control.abort(init.signal?.reason), { once: true });
    try {
      const response = await request(String(url), {
        dispatcher,
        method: init.method === "POST" ? "POST" : "GET",
        headers: { ...headers, authorization: key ? `Bearer ${key}` : undefined },
        body: init.body as Buffer | undefined,
        signal: control.signal,
        headersTimeout: 0,
        bodyTimeout: 0,
      });
      response.body.once("close", () => clearTimeout(silence));
      return new Response(watched(response.body, silence), {
        status: response.statusCode,
        headers: response.headers as Record<string, string>,
      });
    } catch (error) {
      clearTimeout(silence);
      // undici reports a proxy's refusal as an abort, which the SDK would reword as a time-out.
      throw error instanceof Error && error.name === "AbortError" ? new Error(error.message) : error;
    }
  };
}
