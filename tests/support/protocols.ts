import { createServer, type IncomingMessage, type ServerResponse } from "node:http";
import type { AddressInfo } from "node:net";
import { text as readText } from "node:stream/consumers";
import type { Usage } from "../../harness/models/model.js";
import { PROTOCOL_NAMES, type ProtocolName } from "../../harness/models/protocols/registry.js";
import { readTurn, type Turn } from "./protocols-turn.js";
import { WIRES, type WireReply } from "./protocols-wire.js";

export type { ProtocolName, Turn };

export interface TurnReply extends Pick<WireReply, "text" | "reasoning" | "call" | "signature" | "finishReason"> {
  usage?: Usage;
  /** Makes the ids of the reply and its call. By default, each reply has a new one. */
  number?: number;
  /** Sends this many events of a stream, then waits for `until` before the rest. If that rejects, the line drops. */
  pause?: { after: number; until: Promise<unknown> };
}

/** Sent as it is, in place of a reply. */
export interface RawReply {
  status: number;
  body?: unknown;
  headers?: Record<string, string>;
}

export type TurnScript = (turn: Turn) => TurnReply | RawReply | Promise<TurnReply | RawReply>;

export interface ProtocolEndpoint {
  /** Ends in /v1. */
  url: string;
  /** The model calls that reached the script. */
  turns: Turn[];
  probes: Turn[];
  /** Requests to count tokens. */
  counts: Turn[];
  /** The sum over all replies but the probe's. */
  served: Usage;
  close(): Promise<void>;
}

const PATHS: Record<ProtocolName, RegExp> = {
  chat: /^\/v1\/chat\/completions$/,
  responses: /^\/v1\/responses$/,
  messages: /^\/v1\/messages(\/count_tokens)?$/,
  gemini: /^\/v1beta\/models\/(.+):(generateContent|streamGenerateContent|countTokens)$/,
};

function sendRaw(response: ServerResponse, { status, body = "", headers }: RawReply): void {
  response.writeHead(status, { "content-type": "application/json", ...headers });
  response.end(typeof body === "string" ? body : JSON.stringify(body));
}

/** Every kind differs from the others, so that a mix-up shows. Only Anthropic states cache writes. */
function usageFor({ protocol, body }: Turn, reply: TurnReply): Usage {
  const input = Math.ceil(JSON.stringify(body).length / 4);
  const output = 2 + Math.ceil(JSON.stringify([reply.text, reply.reasoning, reply.call]).length / 4);
  return { input, cacheRead: 11, cacheWrite: protocol === "messages" ? 7 : 0, output };
}

async function sendEvents(
  response: ServerResponse,
  turn: Turn,
  events: Record<string, unknown>[],
  { pause }: TurnReply,
) {
  const { protocol, body } = turn;
  const asked = (body.stream_options as { include_usage?: boolean } | undefined)?.include_usage;
  response.writeHead(200, { "content-type": "text/event-stream" });
  for (const [at, event] of (protocol === "chat" && !asked ? events.slice(0, -1) : events).entries()) {
    if (at === pause?.after) await pause.until;
    const name = event.type ? `event: ${event.type}\n` : "";
    const text = `${name}data: ${JSON.stringify(event)}${protocol === "gemini" ? "\r\n\r\n" : "\n\n"}`;
    await new Promise((written) => response.write(text, written));
  }
  response.end(protocol === "chat" ? "data: [DONE]\n\n" : "");
}

export function answerProbe({ tools: [tool] }: Turn): TurnReply {
  return tool ? { call: { name: tool.name, arguments: { status: "OK" } } } : { text: "OK" };
}

/** A server on loopback that speaks all four protocols, or those in `only`. A script that throws gives a 400. */
export async function startProtocolEndpoint(
  script: TurnScript,
  { only = PROTOCOL_NAMES, probe = answerProbe }: { only?: readonly ProtocolName[]; probe?: TurnScript } = {},
): Promise<ProtocolEndpoint> {
  const [turns, probes, counts]: [Turn[], Turn[], Turn[]] = [[], [], []];
  const served: Usage = { input: 0, cacheRead: 0, cacheWrite: 0, output: 0 };
  let replies = 0;

  async function serve(incoming: IncomingMessage, response: ServerResponse): Promise<void> {
    const { url: path = "", headers } = incoming;
    const [pathname = "", query = ""] = path.split("?");
    const text = await readText(incoming);
    const protocol = only.find((name) => PATHS[name].test(pathname));
    if (!protocol || incoming.method !== "POST") return sendRaw(response, { status: 404, body: "Not Found" });
    const body: Record<string, unknown> = JSON.parse(text);
    const model = String(PATHS.gemini.exec(pathname)?.[1] ?? body.model);
    const turn: Turn = { protocol, model, body, path, headers, ...readTurn(body) };
    if (/count_?tokens$/i.test(pathname)) {
      counts.push(turn);
      const field = protocol === "gemini" ? "totalTokens" : "input_tokens";
      return sendRaw(response, { status: 200, body: { [field]: Math.ceil(text.length / 4) } });
    }
    const probing = headers["x-harness-lab-probe"] !== undefined;
    (probing ? probes : turns).push(turn);
    const reply = await (probing ? probe : script)(turn);
    if ("status" in reply) return sendRaw(response, reply);
    const usage = reply.usage ?? usageFor(turn, reply);
    if (!probing) for (const kind of Object.keys(served) as (keyof Usage)[]) served[kind] += usage[kind];
    const { whole, events } = WIRES[protocol]({ number: ++replies, ...reply, model, usage });
    if (body.stream || query.includes("alt=sse")) return sendEvents(response, turn, events, reply);
    sendRaw(response, { status: 200, body: pathname.endsWith("streamGenerateContent") ? events : whole });
  }

  const server = createServer({ noDelay: true, keepAliveTimeout: 60_000 }, (incoming, response) => {
    serve(incoming, response).catch((error: unknown) => {
      if (response.headersSent) response.destroy();
      else sendRaw(response, { status: 400, body: { error: { message: `The script threw: ${String(error)}` } } });
    });
  });
  await new Promise<void>((listening) => server.listen(0, "127.0.0.1", listening));
  return {
    url: `http://127.0.0.1:${(server.address() as AddressInfo).port}/v1`,
    turns,
    probes,
    counts,
    served,
    close: () =>
      new Promise((closed) => {
        server.close(() => closed());
        server.closeAllConnections();
      }),
  };
}
