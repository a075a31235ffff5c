import type { ServerResponse } from "node:http";
import { z } from "zod";
import { codeOf, messageOf } from "../errors.js";
import type { Failure } from "../models/failure.js";
import { DIALECTS } from "../models/protocols/dialects.js";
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
  signal: AbortSignal;
}

export interface Outcome {
  draft: ReplyDraft;
  /** Null too when it was we who stopped waiting. */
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
    // Without `alt=sse`, Gemini sends its chunks as one array.
    for (const json of [piece.json].flat()) {
      const stated = errorIn(json);
      if (stated) outcome.failure ??= upstream.stated(stated.status, stated.error);
      read(json);
    }
    if (!streamed) passHead(forwarding, answer);
    if (outcome.failure) await pass(response, upstream.conceal(errorText(piece, streamed), "error"));
    else if (!hidesUsage || !usageOnlySchema.safeParse(piece.json).success) {
      await pass(response, upstream.conceal(piece.raw, "reply"));
    }
  }
  response.end();
}

/** Sends one request on, passes the answer back as it comes, and reads it on the way. */
export async function forward(forwarding: Forwarding): Promise<Outcome> {
  const { upstream, request, response, lingerMs } = forwarding;
  const outcome: Outcome = { draft: emptyDraft(), failure: null, durationMs: 0 };
  const control = new AbortController();
  const abort = (): void => control.abort();
  let lingering: NodeJS.Timeout | undefined;
  // Usage mostly comes last, so a reply is read on for a while after its client has left.
  const linger = (): void => {
    lingering = setTimeout(abort, lingerMs);
  };
  response.once("close", linger);
  forwarding.signal.addEventListener("abort", abort);
  const started = performance.now();
  try {
    const answer = await upstream.send(request, control.signal);
    if (answer.status >= 300) outcome.failure = await passRefusal(forwarding, answer);
    else await passReply(forwarding, answer, outcome);
    if ([null, "error", "abort"].includes(outcome.draft.finishReason)) {
      outcome.failure ??= upstream.broken("its answer ended without a finished reply");
    }
  } catch (error) {
    const failure = upstream.broken(messageOf(error) || (codeOf(error) ?? "the connection failed"));
    if (!control.signal.aborted) outcome.failure ??= failure;
    if (response.headersSent) response.socket?.end();
    else sendError(response, 502, `The endpoint gave no reply: ${failure.detail}`);
  } finally {
    response.off("close", linger);
    forwarding.signal.removeEventListener("abort", abort);
    clearTimeout(lingering);
    abort();
  }
  return { ...outcome, durationMs: performance.now() - started };
}
