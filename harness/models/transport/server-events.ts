import { StringDecoder } from "node:string_decoder";
import { z } from "zod";
import { jsonIn, maybe } from "../protocols/lenient.js";
import { StatedError } from "./failure.js";
import type { HttpResponse } from "./transport.js";

const EVENT_END = /\r?\n\r?\n/g;

/**
 * One server-sent event, or the whole of any other body. The gateway forwards `raw` unchanged, which SSE libraries do
 * not expose.
 */
export interface ServerEvent {
  raw: string;
  /** Empty for a comment. */
  data: string;
  /** Undefined where the data is not JSON. */
  json: unknown;
}

export function isEventStream({ status, headers }: Pick<HttpResponse, "status" | "headers">): boolean {
  return status < 300 && (headers.get("content-type") ?? "").includes("text/event-stream");
}

function parseEvent(raw: string): ServerEvent {
  const lines = raw.split(/\r?\n/);
  const field = (name: string): string =>
    lines
      .filter((line) => line.startsWith(`${name}:`))
      .map((line) => line.slice(name.length + 1))
      .join("\n")
      .trim();
  // Some builds of llama.cpp state an error in a field of that name, and other servers only in the event's name.
  const data = field("data") || field("error");
  const json = jsonIn(data);
  const isError = field("error") !== "" || field("event") === "error";
  return { raw, data, json: isError && !errorIn(json) ? { error: json ?? data } : json };
}

export async function* eventsOf(response: HttpResponse): AsyncGenerator<ServerEvent> {
  const streamed = isEventStream(response);
  const decoder = new StringDecoder();
  let held = "";
  // Only this and the new text are searched, so a long event is not scanned again for every chunk.
  let tail = "";
  for await (const chunk of response.body) {
    const fresh = tail + decoder.write(chunk);
    let from = 0;
    for (const { index, 0: ending } of streamed ? fresh.matchAll(EVENT_END) : []) {
      yield parseEvent(held + fresh.slice(from, index + ending.length));
      held = "";
      from = index + ending.length;
    }
    const kept = Math.max(from, fresh.length - 3);
    held += fresh.slice(from, kept);
    tail = fresh.slice(kept);
  }
  const raw = held + tail + decoder.end();
  // Some servers stream without saying so in the content type.
  if (!streamed && /^(data|event|error)?:/.test(raw)) yield* raw.split(/(?<=\n\r?\n)/).map(parseEvent);
  else if (!streamed) yield { raw, data: raw, json: jsonIn(raw) };
  else if (raw) yield parseEvent(raw);
}

const errorSchema = maybe(
  z.looseObject({
    type: z.unknown().optional(),
    object: z.unknown().optional(),
    error: z.unknown().optional(),
    response: maybe(z.object({ error: z.unknown().optional() })),
    choices: maybe(z.array(z.object({ error: z.unknown().optional() }))),
  }),
);
const codeSchema = maybe(z.object({ code: z.coerce.number().int().min(400).max(599) }));

/** An error that came after the 200. It may carry its status as `code`. */
export function errorIn(json: unknown): StatedError | null {
  const event = errorSchema.parse(json);
  const inner = event?.error || event?.response?.error || event?.choices?.[0]?.error;
  const error = inner || (event?.type === "error" || event?.object === "error" ? event : null);
  return error ? new StatedError(codeSchema.parse(error)?.code ?? null, error) : null;
}
