import { createServer, type IncomingHttpHeaders, type IncomingMessage, type ServerResponse } from "node:http";
import type { AddressInfo } from "node:net";
import { setTimeout as sleep } from "node:timers/promises";

export interface ChatMessage {
  role: string;
  content: string | null | { type: string; text?: string; [key: string]: unknown }[];
  tool_calls?: { id: string; type: string; function: { name: string; arguments: string } }[];
  tool_call_id?: string;
  [key: string]: unknown;
}

/** The parsed body of a chat completion request, and its HTTP headers. */
export interface ChatRequest {
  model: string;
  messages: ChatMessage[];
  tools?: { type: string; function: { name: string; description: string; parameters: Record<string, unknown> } }[];
  headers: IncomingHttpHeaders;
  [key: string]: unknown;
}

export interface ScriptedReply {
  text?: string;
  /** An `id` of null sends none. */
  calls?: { name: string; arguments: object | string; id?: string | null }[];
  reasoning?: string;
  /** As on the wire (`prompt_tokens`, `completion_tokens`, ...). Null sends none. Default: a token for four bytes. */
  usage?: Record<string, unknown> | null;
  cost?: number;
  finishReason?: string;
}

export interface ScriptedStatus {
  status: number;
  body?: unknown;
  headers?: Record<string, string>;
}

/** Strings and bytes are sent as they are, and objects as server-sent events. Nothing is added. */
export interface ScriptedStream {
  stream: (string | Uint8Array | object)[];
  gapMs?: number;
  /** `close` (the default) ends the response, `cut` drops the connection, and `hang` falls silent. */
  end?: "close" | "cut" | "hang";
}

export type Scripted = (ScriptedReply | ScriptedStatus | ScriptedStream) & { delayMs?: number };
export type Script = (request: ChatRequest, callIndex: number) => Scripted | Promise<Scripted>;

export interface EndpointOptions {
  /** False leaves `requests` empty, so that a long benchmark holds no memory here. */
  keepRequests?: boolean;
  /** The answer to the client's probe. Give it a `cost` to make an endpoint that reports costs. */
  probe?: Scripted;
  /** JSON documents served to GET requests, by path, such as `/v1/models`. */
  documents?: Record<string, unknown>;
  port?: number;
}

export interface Endpoint {
  /** Ends in /v1. */
  url: string;
  requests: ChatRequest[];
  probes: ChatRequest[];
  /** How many requests reached the script. */
  readonly calls: number;
  close(): Promise<void>;
}

/** The text of a message, whichever form it was sent in. */
export function wireText(message: ChatMessage | undefined): string {
  const content = message?.content ?? "";
  return typeof content === "string" ? content : content.map((part) => part.text ?? "").join("\n");
}

const event = (data: object): string => `data: ${JSON.stringify(data)}\n\n`;

function replyEvents(reply: ScriptedReply, request: ChatRequest, requestBytes: number): string {
  const calls = (reply.calls ?? []).map((call, index) => ({
    index,
    // From the conversation and not from a counter, so that concurrent trials do not affect each other's ids.
    id: call.id === null ? undefined : (call.id ?? `call_${request.messages.length}_${index}`),
    type: "function",
    function: {
      name: call.name,
      arguments: typeof call.arguments === "string" ? call.arguments : JSON.stringify(call.arguments),
    },
  }));
  const delta = {
    role: "assistant",
    content: reply.text,
    reasoning_content: reply.reasoning,
    tool_calls: calls.length > 0 ? calls : undefined,
  };
  const input = Math.ceil(requestBytes / 4);
  const output = Math.ceil(JSON.stringify(delta).length / 4);
  const usage = reply.usage ?? { prompt_tokens: input, completion_tokens: output, total_tokens: input + output };
  const finish = reply.finishReason ?? (calls.length > 0 ? "tool_calls" : "stop");
  return [
    event({ choices: [{ index: 0, delta }] }),
    event({ choices: [{ index: 0, delta: {}, finish_reason: finish }] }),
    reply.usage === null ? "" : event({ choices: [], usage: { ...usage, cost: reply.cost } }),
    "data: [DONE]\n\n",
  ].join("");
}

function sendStatus(response: ServerResponse, { status, body = "", headers }: ScriptedStatus): void {
  response.writeHead(status, { "content-type": "application/json", ...headers });
  response.end(typeof body === "string" ? body : JSON.stringify(body));
}

async function sendStream(response: ServerResponse, { stream, gapMs, end = "close" }: ScriptedStream): Promise<void> {
  for (const piece of stream) {
    const bytes = typeof piece === "string" || piece instanceof Uint8Array ? piece : event(piece);
    await new Promise((written) => response.write(bytes, written));
    if (gapMs) await sleep(gapMs);
  }
  if (end === "close") response.end();
  if (end === "cut") response.destroy();
}

/** An OpenAI-compatible server on loopback whose replies come from `script`. A script that throws gives a 400. */
export async function startEndpoint(script: Script, options: EndpointOptions = {}): Promise<Endpoint> {
  const requests: ChatRequest[] = [];
  const probes: ChatRequest[] = [];
  let calls = 0;

  function answer(request: ChatRequest): Scripted | Promise<Scripted> {
    if (request.headers["x-harness-lab-probe"]) {
      probes.push(request);
      const tool = request.tools?.[0]?.function.name;
      return options.probe ?? (tool ? { calls: [{ name: tool, arguments: { status: "OK" } }] } : { text: "OK" });
    }
    if (options.keepRequests !== false) requests.push(request);
    return script(request, calls++);
  }

  async function serve(incoming: IncomingMessage, body: Buffer, response: ServerResponse): Promise<void> {
    if (incoming.method !== "POST" || incoming.url?.split("?")[0] !== "/v1/chat/completions") {
      const document = options.documents?.[incoming.url ?? ""];
      return sendStatus(response, document ? { status: 200, body: document } : { status: 404, body: "Not Found" });
    }
    const request: ChatRequest = Object.assign(JSON.parse(body.toString()), { headers: incoming.headers });
    const scripted = await answer(request);
    if (scripted.delayMs) await sleep(scripted.delayMs, undefined, { ref: false });
    if ("status" in scripted) return sendStatus(response, scripted);
    response.setHeader("content-type", "text/event-stream");
    if ("stream" in scripted) return sendStream(response, scripted);
    response.end(replyEvents(scripted, request, body.length));
  }

  const server = createServer({ noDelay: true, keepAliveTimeout: 60_000 }, (incoming, response) => {
    const chunks: Buffer[] = [];
    incoming.on("data", (chunk: Buffer) => chunks.push(chunk));
    incoming.on("end", () => {
      serve(incoming, Buffer.concat(chunks), response).catch((error: unknown) => {
        if (response.headersSent) response.destroy();
        else sendStatus(response, { status: 400, body: { error: { message: `The script threw: ${String(error)}` } } });
      });
    });
  });
  await new Promise<void>((listening, failed) => {
    server.once("error", failed).listen(options.port ?? 0, "127.0.0.1", listening);
  });

  return {
    url: `http://127.0.0.1:${(server.address() as AddressInfo).port}/v1`,
    requests,
    probes,
    get calls() {
      return calls;
    },
    close: () =>
      new Promise((closed) => {
        server.close(() => closed());
        server.closeAllConnections();
      }),
  };
}
