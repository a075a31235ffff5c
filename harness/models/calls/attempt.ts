import { isTooDeep, TOO_DEEP } from "../../../lib/input/nesting.js";
import type { Delta } from "../model.js";
import type { Body } from "../protocols/protocol.js";
import { PROTOCOLS, type ProtocolName } from "../protocols/registry.js";
import { encodeBody } from "../protocols/writing.js";
import { untagging } from "../replies/deltas.js";
import { concealDraft, type Draft, emptyDraft } from "../replies/draft.js";
import { classifyFinish } from "../replies/finish-reason.js";
import type { Failure } from "../transport/failure.js";
import { withoutSecrets } from "../transport/secrets.js";
import { errorIn, eventsOf, isEventStream } from "../transport/server-events.js";
import { type HttpResponse, readDocument, type Transport } from "../transport/transport.js";

export interface Call {
  protocol: ProtocolName;
  path: string;
  body: Body;
  headers?: Record<string, string>;
}

/** What came of one attempt. The draft of one that failed may still hold what it was billed for. */
export interface Attempt {
  draft: Draft;
  failure: Failure | null;
  durationMs: number;
}

async function* jsonEvents(response: HttpResponse): AsyncIterable<unknown> {
  for await (const { data, json } of eventsOf(response)) {
    if (data !== "" && data !== "[DONE]") yield json;
  }
}

/** Returns a failure if a fully read reply has no finish reason, or has one that reports a provider error. */
export function unfinishedReply({ finishReason }: Draft, transport: Transport): Failure | null {
  if (finishReason === null) return transport.failure("its answer ended without a finished reply");
  if (classifyFinish(finishReason) !== "provider_error") return null;
  return transport.failure(`it broke off its reply with the reason "${finishReason}"`);
}

/** Makes one attempt at a call. It throws only the signal's reason. */
export async function attemptCall(
  transport: Transport,
  { protocol: name, path, body, headers }: Call,
  signal: AbortSignal,
  onDelta?: (delta: Delta) => void,
): Promise<Attempt> {
  const protocol = PROTOCOLS[name];
  const draft = emptyDraft();
  const concealed = onDelta && withoutSecrets(transport.secrets(), onDelta);
  const deltas = concealed && untagging(concealed.add);
  const read = protocol.readReply(draft, transport.target.options.quirks ?? {}, deltas?.add);
  const started = performance.now();
  let isDocument = false;

  async function send(bytes: string | Buffer): Promise<HttpResponse> {
    const response = await transport.send({ protocol: name, path, headers, body: bytes }, signal);
    if (response.status >= 300) await readDocument(response);
    isDocument = !isEventStream(response);
    return response;
  }

  let failure: Failure | null;
  try {
    for await (const json of protocol.client?.stream?.(body, send) ?? jsonEvents(await send(encodeBody(body)))) {
      if (json === undefined && isDocument) break;
      if (json === undefined) throw new SyntaxError("An event is not JSON.");
      if (isTooDeep(json)) throw new Error(`it sent JSON that cannot be used: ${TOO_DEEP}`);
      const stated = errorIn(json);
      if (stated) throw stated;
      read(json);
    }
    deltas?.end();
    concealed?.end();
    protocol.client?.reviseReply?.(draft, body);
    failure = unfinishedReply(draft, transport);
    // A web page or another protocol's reply, under a 200, is how some servers answer a path that they do not know.
    if (failure && isDocument && draft.finishReason === null) failure.lacks = "protocol";
  } catch (error) {
    failure = transport.failure(error);
  }
  signal.throwIfAborted();
  const durationMs = performance.now() - started;
  return { draft: concealDraft(draft, (text) => transport.conceal(text, "reply")), failure, durationMs };
}
