import { LONGEST_TIMER_MS } from "../../../lib/timers.js";
import { StatedError } from "../transport/failure.js";
import { errorIn, isEventStream } from "../transport/server-events.js";
import type { HttpResponse } from "../transport/transport.js";
import { jsonIn } from "./lenient.js";
import type { Body } from "./protocol.js";

/** The SDK makes the call and decodes the stream. The address, the key, time-outs and retries stay with us. */
export async function* streamWithSdk(
  body: Body,
  send: (json: string) => Promise<HttpResponse>,
): AsyncIterable<unknown> {
  // The SDK is slow to load, and most commands do not need it.
  const { Anthropic, APIError } = await import("@anthropic-ai/sdk");
  let sent: Promise<HttpResponse> | undefined;
  const sdk = new Anthropic({
    apiKey: "added by the transport",
    baseURL: "https://api.anthropic.com",
    async fetch(_url, init) {
      sent = send(String(init?.body));
      const response = await sent;
      // Node takes any async iterable as a body, which the types of a browser do not say.
      return new Response(response.body as unknown as ReadableStream, response);
    },
    timeout: LONGEST_TIMER_MS,
    streamIdleTimeout: null,
    maxRetries: 0,
    logLevel: "off",
    openTelemetry: false,
  });
  try {
    // `messages.create` would print its own warning about a deprecated model at every step.
    const call = sdk.post<AsyncIterable<unknown>>("/v1/messages", { body, stream: true });
    const { data: events, response } = await call.withResponse();
    if (isEventStream(response)) yield* events;
    else yield jsonIn(await response.text());
  } catch (error) {
    // The SDK rewords an error of the transport, so the original is thrown here.
    await sent;
    throw error instanceof APIError ? (errorIn(error.error) ?? new StatedError(null, error.error)) : error;
  }
}
