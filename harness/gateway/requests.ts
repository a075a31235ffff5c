import { createHash, timingSafeEqual } from "node:crypto";
import type { IncomingMessage, ServerResponse } from "node:http";
import { z } from "zod";
import { LIMITS, shownLimit } from "../../lib/input/limits.js";
import { jsonIn } from "../models/protocols/lenient.js";
import type { Body } from "../models/protocols/protocol.js";

const bodySchema = z.record(z.string(), z.unknown());
const digest = (text: string): Buffer => createHash("sha256").update(text).digest();

export function holdsToken({ headers }: IncomingMessage, url: URL, token: string): boolean {
  const bearer = headers.authorization?.replace(/^Bearer\s+/i, "");
  return [
    bearer,
    headers["x-api-key"],
    headers["x-goog-api-key"],
    headers["api-key"],
    url.searchParams.get("key"),
  ].some((given) => typeof given === "string" && timingSafeEqual(digest(given), digest(token)));
}

export function sendJson(response: ServerResponse, status: number, body: object): void {
  response.writeHead(status, { "content-type": "application/json" }).end(JSON.stringify(body));
}

/** In a shape that the clients of all four protocols read. */
export function sendError(response: ServerResponse, status: number, message: string): void {
  const clientErrorType = status === 401 ? "authentication_error" : "invalid_request_error";
  const type = status >= 500 ? "api_error" : clientErrorType;
  if (status < 500) response.setHeader("x-should-retry", "false");
  sendJson(response, status, { type: "error", error: { type, code: status, message: `harness-lab: ${message}` } });
}

/** Null once the client has been told what is wrong. A body that is too large is read to its end, and not kept. */
export async function readBody(request: IncomingMessage, response: ServerResponse): Promise<Body | null> {
  const chunks: Buffer[] = [];
  let bytes = 0;
  for await (const chunk of request as AsyncIterable<Buffer>) {
    bytes += chunk.length;
    if (bytes <= LIMITS.requestBytes) chunks.push(chunk);
  }
  if (bytes > LIMITS.requestBytes) {
    sendError(response, 413, `A request may hold ${shownLimit("requestBytes")} at most.`);
    return null;
  }
  const body = bodySchema.safeParse(jsonIn(Buffer.concat(chunks).toString())).data;
  if (!body) sendError(response, 400, "The request must be a JSON object, and not compressed.");
  return body ?? null;
}
