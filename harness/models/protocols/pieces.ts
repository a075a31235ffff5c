import { StringDecoder } from "node:string_decoder";
import { z } from "zod";
import { MOST } from "../../input-limits.js";
import type { UpstreamResponse } from "../upstream.js";
import { jsonIn, maybe } from "./lenient.js";

const EVENT_END = /\r?\n\r?\n/g;

/** One server-sent event, or the whole of any other body. */
export interface Piece {
  raw: string;
  /** Undefined where there is none, as in a comment. */
  json: unknown;
}

export function isStream({ status, headers }: UpstreamResponse): boolean {
  return status < 300 && (headers.get("content-type") ?? "").includes("text/event-stream");
}

function eventOf(raw: string): Piece {
  const data = raw.split(/\r?\n/).flatMap((line) => (line.startsWith("data:") ? [line.slice(5)] : []));
  return { raw, json: jsonIn(data.join("\n")) };
}

export async function* piecesOf(
  response: UpstreamResponse,
  mostBytes: number = MOST.replyBytes,
): AsyncGenerator<Piece> {
  const streamed = isStream(response);
  const decoder = new StringDecoder();
  let held = "";
  // Only this and the new text are searched, so a long event is not scanned again for every chunk.
  let tail = "";
  let bytes = 0;
  for await (const chunk of response.body) {
    bytes += chunk.length;
    if (bytes > mostBytes) throw new Error(`it sent more than the limit of ${mostBytes / 2 ** 20} MiB`);
    const fresh = tail + decoder.write(chunk);
    let from = 0;
    for (const { index, 0: ending } of streamed ? fresh.matchAll(EVENT_END) : []) {
      yield eventOf(held + fresh.slice(from, index + ending.length));
      [held, from] = ["", index + ending.length];
    }
    const kept = Math.max(from, fresh.length - 3);
    held += fresh.slice(from, kept);
    tail = fresh.slice(kept);
  }
  const raw = held + tail + decoder.end();
  if (!streamed) yield { raw, json: jsonIn(raw) };
  else if (raw) yield eventOf(raw);
}

const errorSchema = maybe(
  z.looseObject({
    type: z.unknown().optional(),
    error: z.unknown().optional(),
    response: maybe(z.object({ error: z.unknown().optional() })),
  }),
);
const codeSchema = maybe(z.object({ code: z.coerce.number().int().min(400).max(599) }));

/** An error that came after the 200. It may carry its status as `code`. */
export function errorIn(json: unknown): { status: number | null; error: unknown } | null {
  const event = errorSchema.parse(json);
  const error = event?.error || event?.response?.error || (event?.type === "error" ? event : null);
  return error ? { status: codeSchema.parse(error)?.code ?? null, error } : null;
}
