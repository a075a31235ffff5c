/** The scripted model. It is a process of its own, so that its work is charged to no runner's event loop or memory. */
import { hostname } from "node:os";
import {
  type ChatMessage,
  type ChatRequest,
  type Scripted,
  type ScriptedReply,
  startEndpoint,
  wireText,
} from "../../../tests/support/endpoint.js";
import { commandAt, readReceipt } from "./workload.js";

/** How a tool's agent expects to be told what to do. */
export interface Dialect {
  /** The shell tool's name. Without one, the reply's text is the command. */
  tool?: string;
  ending: ScriptedReply;
}

export interface EndpointSetup {
  dialect: Dialect;
  commands: number;
  inDocker: boolean;
}

export interface Tally {
  calls: number;
  /** Calls whose last message proved that the previous command ran, and where it should have. */
  receipts: number;
  firstBadReceipt: string | null;
  /** When each trial made its last call. */
  endingsMs: number[];
  /** From each call to the next in its trial. Meaningful at concurrency 1 only. */
  stepsMs: number[];
  lastRequest: { messages: ChatMessage[]; tools: ChatRequest["tools"] } | null;
}

/** The shared endpoint always streams, so a client that did not ask for a stream gets the reply as a plain body. */
function unstreamed({ text, calls }: ScriptedReply, request: ChatRequest): Scripted {
  const toolCalls = calls?.map((call) => ({
    id: `call_${request.messages.length}`,
    type: "function",
    function: { name: call.name, arguments: JSON.stringify(call.arguments) },
  }));
  const message = { role: "assistant", content: text ?? null, tool_calls: toolCalls };
  const input = Math.ceil(Number(request.headers["content-length"] ?? 0) / 4);
  const body = {
    id: "scripted",
    object: "chat.completion",
    created: 0,
    model: request.model,
    choices: [{ index: 0, message, finish_reason: calls ? "tool_calls" : "stop" }],
    usage: { prompt_tokens: input, completion_tokens: 1, total_tokens: input + 1 },
  };
  return { status: 200, body };
}

async function serve({ dialect, commands, inDocker }: EndpointSetup): Promise<void> {
  const tally: Tally = { calls: 0, receipts: 0, firstBadReceipt: null, endingsMs: [], stepsMs: [], lastRequest: null };
  const ownMachine = hostname();
  let previousMs = 0;

  function checkReceipt(output: string, done: number): void {
    const receipt = readReceipt(output);
    if (receipt?.count === done && (!inDocker || (receipt.docker && receipt.machine !== ownMachine))) tally.receipts++;
    else tally.firstBadReceipt ??= `command ${done} gave: ${output.slice(0, 500)}`;
  }

  function replyAfter(done: number): ScriptedReply {
    if (done >= commands) return dialect.ending;
    const command = commandAt(done + 1);
    return dialect.tool ? { calls: [{ name: dialect.tool, arguments: { command } }] } : { text: command };
  }

  function script(request: ChatRequest): Scripted {
    const now = performance.now();
    const { messages, tools } = request;
    const done = messages.filter(({ role }) => role === "assistant").length;
    tally.calls++;
    if (done > 0) {
      checkReceipt(wireText(messages.at(-1)), done);
      tally.stepsMs.push(now - previousMs);
    }
    if (done === commands) {
      tally.endingsMs.push(now);
      tally.lastRequest = { messages, tools };
    }
    previousMs = now;
    return request.stream ? replyAfter(done) : unstreamed(replyAfter(done), request);
  }

  const endpoint = await startEndpoint(script, { keepRequests: false });
  process.on("message", () => process.send?.(tally));
  process.on("disconnect", () => endpoint.close());
  process.send?.(endpoint.url);
}

await serve(JSON.parse(process.argv[2] ?? ""));
