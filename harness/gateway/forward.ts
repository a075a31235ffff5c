import type { ServerResponse } from "node:http";
import { z } from "zod";
import { type Attempt, unfinishedReply } from "../models/calls/attempt.js";
import { protocolAdvice } from "../models/probe/advice.js";
import { PROTOCOLS, type ProtocolName } from "../models/protocols/registry.js";
import { concealDraft, type Draft, emptyDraft } from "../models/replies/draft.js";
import { type Failure, StatedError } from "../models/transport/failure.js";
import { errorIn, eventsOf, isEventStream, type ServerEvent } from "../models/transport/server-events.js";
import type { HttpRequest, HttpResponse, Transport } from "../models/transport/transport.js";
import type { Recording } from "./recording.js";
import { sendError } from "./requests.js";

export interface Forwarding {
  transport: Transport;
  request: HttpRequest & { protocol: ProtocolName };
  response: ServerResponse;
  /** A client that did not ask for the chunk of usage may trip over its empty `choices`. */
  hidesUsage: boolean;
  lingerMs: number;
  timeoutMs: number;
  signal: AbortSignal;
  /** The reply is whole, and the client may act on it before the stream has ended. */
  onFinished(): void;
}

export interface ForwardedAttempt extends Attempt {
  /** Null if the reply held a secret, which a stream may have split between events. */
  recording: Recording | null;
}

/** Adds an event to the call's recording. */
type Keep = (text: string) => void;

const RETURNED_HEADERS = [
  "content-type",
  "retry-after",
  "retry-after-ms",
  "x-should-retry",
  "request-id",
  "x-request-id",
];
const usageOnlySchema = z.object({ choices: z.tuple([]), usage: z.object({}) });

const isFinished = ({ finishReason }: Draft): boolean => finishReason !== null;

function returnedHeaders(transport: Transport, { headers }: HttpResponse): Record<string, string> {
  const returned = [...headers].filter(([name]) => RETURNED_HEADERS.includes(name));
  return Object.fromEntries(returned.map(([name, value]) => [name, transport.conceal(value, "reply")]));
}

function passHead({ transport, response }: Forwarding, answer: HttpResponse): void {
  response.writeHead(answer.status, returnedHeaders(transport, answer)).flushHeaders();
}

/** Waits for a slow client, and so slows the endpoint. */
async function pass(response: ServerResponse, text: string): Promise<void> {
  if (response.destroyed || response.write(text)) return;
  await new Promise<void>((resolve) => {
    const go = (): void => {
      response.off("drain", go).off("close", go);
      resolve();
    };
    response.on("drain", go).on("close", go);
  });
}

/** Writing the JSON anew undoes any escapes that would hide the key from the search. */
function errorText({ raw, json }: ServerEvent, streamed: boolean): string {
  if (json === undefined) return raw;
  return streamed ? `${/^event:.*\r?\n/m.exec(raw)?.[0] ?? ""}data: ${JSON.stringify(json)}\n\n` : JSON.stringify(json);
}

/** A CLI decides from the endpoint's own words whether to wait or to compact, so most errors pass as they are. */
async function passRefusal(forwarding: Forwarding, answer: HttpResponse, keep: Keep): Promise<Failure> {
  const { transport, request, response } = forwarding;
  let event: ServerEvent = { raw: "", data: "", json: undefined };
  for await (event of eventsOf(answer));
  const failure = transport.failure(new StatedError(answer.status, event.json ?? event.raw, answer.headers));
  if (failure.lacks === "protocol") {
    failure.detail += `. ${protocolAdvice(request.protocol, transport.target)}`;
    sendError(response, answer.status, failure.detail);
  } else if (failure.cause === "key") {
    // Providers quote the two ends of a key that they refuse.
    sendError(response, answer.status, "The endpoint refused the key.");
  } else if (answer.status < 400) {
    sendError(response, 400, "The endpoint answered with a redirect, and the gateway follows none.");
  } else {
    const text = transport.conceal(errorText(event, false), "error");
    keep(text);
    passHead(forwarding, answer);
    response.end(text);
  }
  return failure;
}

async function passReply(forwarding: Forwarding, answer: HttpResponse, attempt: Attempt, keep: Keep): Promise<void> {
  const { transport, request, response, hidesUsage } = forwarding;
  const read = PROTOCOLS[request.protocol].readReply(attempt.draft, transport.target.options.quirks ?? {});
  const streamed = isEventStream(answer);
  if (streamed) passHead(forwarding, answer);
  for await (const event of eventsOf(answer)) {
    // Without `alt=sse`, Gemini sends its chunks as one array.
    for (const json of [event.json].flat()) {
      const stated = errorIn(json);
      if (stated) attempt.failure ??= transport.failure(stated);
      try {
        read(json);
      } catch {
        // The CLI may understand an event that we do not.
      }
    }
    if (isFinished(attempt.draft)) forwarding.onFinished();
    if (!streamed) passHead(forwarding, answer);
    const text = attempt.failure
      ? transport.conceal(errorText(event, streamed), "error")
      : transport.conceal(event.raw, "reply");
    keep(text);
    if (attempt.failure || !hidesUsage || !usageOnlySchema.safeParse(event.json).success) await pass(response, text);
  }
  response.end();
}

/**
 * Passes one call through, and reads it on the way. Null if it was given up before an answer was due. A reply that was
 * well under way when we stopped waiting has no failure.
 */
export async function forward(forwarding: Forwarding): Promise<ForwardedAttempt | null> {
  const { transport, request, response, lingerMs, timeoutMs, signal } = forwarding;
  const attempt: Attempt = { draft: emptyDraft(), failure: null, durationMs: 0 };
  const control = new AbortController();
  const stopped = AbortSignal.any([signal, control.signal]);
  const abort = (): void => control.abort();
  let lingering: NodeJS.Timeout | undefined;
  // Usage mostly comes last, so a stream is read on for a while after its client has left or its reply is whole.
  const linger = (): void => {
    clearTimeout(lingering);
    lingering = setTimeout(abort, lingerMs);
  };
  const onFinished = (): void => {
    if (!response.destroyed) linger();
    forwarding.onFinished();
  };
  response.once("close", linger);
  const started = performance.now();
  const events: Recording["events"] = [];
  const keep: Keep = (text) => events.push({ atMs: Math.floor(performance.now() - started), text });
  let answer: HttpResponse | undefined;
  try {
    answer = await transport.send(request, stopped);
    if (answer.status >= 300) attempt.failure = await passRefusal(forwarding, answer, keep);
    else await passReply({ ...forwarding, onFinished }, answer, attempt, keep);
    attempt.failure ??= unfinishedReply(attempt.draft, transport);
  } catch (error) {
    const failure = transport.failure(error);
    if (stopped.aborted) failure.detail = "it had not answered when the agent CLI stopped waiting";
    const overdue = !answer && performance.now() - started >= timeoutMs;
    if (stopped.aborted ? overdue : !isFinished(attempt.draft)) attempt.failure ??= failure;
    if (isFinished(attempt.draft)) response.end();
    else if (response.headersSent) response.socket?.end();
    else sendError(response, 502, `The endpoint gave no reply: ${failure.detail}`);
  } finally {
    response.off("close", linger);
    clearTimeout(lingering);
    abort();
  }
  if (!answer && !attempt.failure) return null;
  const draft = concealDraft(attempt.draft, (text) => transport.conceal(text, "reply"));
  const heldSecret = draft !== attempt.draft;
  const recording =
    answer && !heldSecret ? { status: answer.status, headers: returnedHeaders(transport, answer), events } : null;
  return { draft, failure: attempt.failure, durationMs: performance.now() - started, recording };
}
