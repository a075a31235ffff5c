import { type Scripted, startEndpoint, wireText } from "../support/endpoint.js";
import type { Sale } from "./checker.js";

export interface Call {
  task: string;
  step: number;
}

/** It holds the reply back until it returns, and may give something in its place. */
export type Meddler = (call: Call) => Promise<Scripted | undefined> | Scripted | undefined;

/** The second command needs the first, and the agent never looks at what they print. Then it says that it is done. */
const COMMANDS = ["echo 21 > half.txt", "echo $(( $(<half.txt) * 2 )) > answer.txt"];
export const STEPS = COMMANDS.length + 1;

/** An endpoint whose agent always solves, and which keeps a ledger of what it sold. */
export async function openSeller() {
  const books = {
    sales: [] as Sale[],
    broken: 0,
    meddlers: new Set<Meddler>(),
    /** Asked after the meddlers. */
    noise: (() => undefined) as Meddler,
    /** Tasks in which the agent leaves a process running. */
    untidy: new Set<string>(),
  };
  const endpoint = await startEndpoint(
    async ({ messages }) => {
      const task = /task-\d+/.exec(messages.map(wireText).join())?.[0] ?? "";
      const step = messages.filter(({ role }) => role === "assistant").length + 1;
      for (const meddle of [...books.meddlers, books.noise]) {
        const instead = await meddle({ task, step });
        if (instead && "stream" in instead) books.broken++;
        if (instead) return instead;
      }
      const serial = books.sales.length + 1;
      const usage = { prompt_tokens: 1000 * step + serial, completion_tokens: 10 };
      const cost = serial / 1024;
      books.sales.push({ serial, key: `${task} step ${step}`, tokens: usage.prompt_tokens + 10, costUsd: cost });
      const stray = step === 1 && books.untidy.has(task) ? "; (sleep 600 >/dev/null 2>&1 &)" : "";
      const command = COMMANDS[step - 1];
      const calls = command ? [{ name: "terminal", arguments: { command: command + stray } }] : [];
      return { text: `Reply ${serial}.`, calls, usage, cost };
    },
    { keepRequests: false, probe: { text: "OK", cost: 0 } },
  );
  return Object.assign(books, { url: endpoint.url, close: endpoint.close });
}

const begun = { choices: [{ index: 0, delta: { role: "assistant", content: "I give u" } }] };
const finished = { choices: [{ index: 0, delta: {}, finish_reason: "stop" }] };
const halfCall = { index: 0, id: "a", function: { name: "terminal", arguments: '{"command":"rm answer' } };

/** Taken for a reply, any of the broken ones would end the trial unsolved. */
export const BAD_ANSWERS = {
  "429": [
    { status: 429, body: { error: { message: "Rate limit reached" } }, headers: { "retry-after-ms": "20" } },
    { status: 429, body: "" },
  ],
  "500": [
    { status: 500, body: { error: { message: "Internal error" } }, headers: { "retry-after-ms": "20" } },
    { status: 502, body: "<html>Bad Gateway</html>" },
  ],
  "cut streams": [
    { stream: [begun], end: "cut" },
    { stream: [begun], end: "close" },
    { stream: [{ choices: [{ index: 0, delta: { tool_calls: [halfCall] } }] }, "data: [DONE]\n\n"] },
    { stream: [begun, finished], end: "cut" },
  ],
  garbage: [
    { stream: ["<html>Please sign in</html>"] },
    { stream: [begun, "data: {not json\n\n", finished] },
    { stream: [new Uint8Array([0xff, 0xfe, 0, 10, 10, 0x80])] },
    { stream: [{ choices: "none" }, finished] },
  ],
  silence: [
    { stream: [], end: "hang" },
    { stream: [begun], end: "hang" },
  ],
} satisfies Record<string, Scripted[]>;
