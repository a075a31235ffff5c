import type { ServerResponse } from "node:http";
import { z } from "zod";
import { codeOf, InputError, messageOf } from "../errors.js";
import type { Failure } from "../models/failure.js";
import { DIALECTS } from "../models/protocols/dialects.js";
import { jsonIn } from "../models/protocols/lenient.js";
import { errorIn, isStream, type Piece, piecesOf } from "../models/protocols/pieces.js";
import { isWrongPath, protocolMend, type ReplyDraft } from "../models/protocols/protocol.js";
import { emptyDraft } from "../models/reply.js";
import type { Upstream, UpstreamRequest, UpstreamResponse } from "../models/upstream.js";
import { sendError } from "./requests.js";

export interface Forwarding {
  upstream: Upstream;
  request: UpstreamRequest;
  response: ServerResponse;
  /** A client that did not ask for the chunk of usage may trip over its empty `choices`. */
  hidesUsage: boolean;
  lingerMs: number;
  patienceMs: number;
  signal: AbortSignal;
  /** The reply is whole, and the client may act on it before the stream has ended. */
  onFinished(): void;
}

export interface Outcome {
  draft: ReplyDraft;
  /** Null too for a reply that was well under way when we stopped waiting. */
  failure: Failure | null;
  durationMs: number;
}

const RETURNED_HEADERS = [
  "content-type",
  "retry-after",
  "retry-after-ms",
  "x-should-retry",
  "request-id",
  "x-request-id",
];
const MOST_ERROR_BYTES = 2 ** 20;
const usageOnlySchema = z.object({ choices: z.tuple([]), usage: z.object({}) });

const isFinished = ({ finishReason }: ReplyDraft): boolean => ![null, "error", "abort"].includes(finishReason);

function passHead({ upstream, response }: Forwarding, { status, headers }: UpstreamResponse): void {
  for (const name of RETURNED_HEADERS) {
    const value = headers.get(name);
    if (value !== null) response.setHeader(name, upstream.conceal(value, "reply"));
  }
  response.writeHead(status).flushHeaders();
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
function errorText({ raw, json }: Piece, streamed: boolean): string {
  if (json === undefined) return raw;
  return streamed ? `${/^event:.*\r?\n/m.exec(raw)?.[0] ?? ""}data: ${JSON.stringify(json)}\n\n` : JSON.stringify(json);
}

/** A CLI decides from the endpoint's own words whether to wait or to compact, so most errors pass as they are. */
async function passRefusal(forwarding: Forwarding, answer: UpstreamResponse): Promise<Failure> {
  const { upstream, request, response } = forwarding;
  let piece: Piece = { raw: "", json: undefined };
  for await (piece of piecesOf(answer, MOST_ERROR_BYTES));
  const failure = upstream.stated(answer.status, piece.json ?? piece.raw, answer.headers);
  if (isWrongPath(answer.status)) {
    failure.detail += `. ${protocolMend(request.protocol, upstream.target.model)}`;
    sendError(response, answer.status, failure.detail);
  } else if (failure.cause === "key") {
    // Providers quote the two ends of a key that they refuse.
    sendError(response, answer.status, "The endpoint refused the key.");
  } else if (answer.status < 400) {
    sendError(response, 400, "The endpoint answered with a redirect, and the gateway follows none.");
  } else {
    passHead(forwarding, answer);
    response.end(upstream.conceal(errorText(piece, false), "error"));
  }
  return failure;
}

async function passReply(forwarding: Forwarding, answer: UpstreamResponse, outcome: Outcome): Promise<void> {
  const { upstream, request, response, hidesUsage } = forwarding;
  const read = DIALECTS[request.protocol].reader(outcome.draft);
  const streamed = isStream(answer);
  if (streamed) passHead(forwarding, answer);
  for await (const piece of piecesOf(answer)) {
    const clean = upstream.conceal(piece.raw, "reply");
    const echoed = clean !== piece.raw && piece.json !== undefined;
    // Without `alt=sse`, Gemini sends its chunks as one array.
    for (const json of [echoed ? jsonIn(upstream.conceal(JSON.stringify(piece.json), "reply")) : piece.json].flat()) {
      const stated = errorIn(json);
      if (stated) outcome.failure ??= upstream.stated(stated.status, stated.error);
      read(json);
    }
    if (isFinished(outcome.draft)) forwarding.onFinished();
    if (!streamed) passHead(forwarding, answer);
    if (outcome.failure) await pass(response, upstream.conceal(errorText(piece, streamed), "error"));
    else if (!hidesUsage || !usageOnlySchema.safeParse(piece.json).success) await pass(response, clean);
  }
  response.end();
}

/** Passes one call through, and reads it on the way. Null if it was given up before an answer was due. */
export async function forward(forwarding: Forwarding): Promise<Outcome | null> {
  const { upstream, request, response, lingerMs, patienceMs, signal } = forwarding;
  const outcome: Outcome = { draft: emptyDraft(), failure: null, durationMs: 0 };
  const control = new AbortController();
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
  signal.addEventListener("abort", abort);
  const started = performance.now();
  let answer: UpstreamResponse | undefined;
  try {
    answer = await upstream.send(request, control.signal);
    if (answer.status >= 300) outcome.failure = await passRefusal(forwarding, answer);
    else await passReply({ ...forwarding, onFinished }, answer, outcome);
    if (!isFinished(outcome.draft)) outcome.failure ??= upstream.broken("its answer ended without a finished reply");
  } catch (error) {
    const failure = upstream.broken(messageOf(error) || (codeOf(error) ?? "the connection failed"));
    if (error instanceof InputError) failure.cause = "key";
    if (control.signal.aborted) failure.detail = "it had not answered when the agent CLI stopped waiting";
    const overdue = !answer && performance.now() - started >= patienceMs;
    if (control.signal.aborted ? overdue : !isFinished(outcome.draft)) outcome.failure ??= failure;
    if (isFinished(outcome.draft)) response.end();
    else if (response.headersSent) response.socket?.end();
    else sendError(response, 502, `The endpoint gave no reply: ${failure.detail}`);
  } finally {
    response.off("close", linger);
    signal.removeEventListener("abort", abort);
    clearTimeout(lingering);
    abort();
  }
  return answer || outcome.failure ? { ...outcome, durationMs: performance.now() - started } : null;
}
