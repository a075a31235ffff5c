import { join } from "node:path";
import { loadHarness } from "../../harness/config/load-harness.js";
import { runAgent } from "../../harness/loop/agent.js";
import { buildAgent } from "../../harness/loop/build-agent.js";
import type { EventBody } from "../../harness/loop/events.js";
import { type Message, textOf, textParts } from "../../harness/loop/messages.js";
import { createMeter } from "../../harness/loop/meter.js";
import type { Completion, ModelRequest, Reply } from "../../harness/models/model.js";
import type { Sandbox } from "../../harness/sandboxes/sandbox.js";
import { runTool } from "../../harness/tools/dispatch.js";
import { type Files, tempFolder, writeFiles } from "../support/files.js";

export function say(text: string, more: Partial<Reply> = {}): Reply {
  const message = { role: "assistant" as const, content: textParts(text), toolCalls: [] };
  const usage = { input: 10, cacheRead: 20, cacheWrite: 30, output: 40 };
  return { kind: "reply", message, truncated: false, usage, costUsd: 0.25, durationMs: 0, ...more };
}

/** A reply with one call for each pair. Arguments given as a string are sent as they are. */
export function calls(...pairs: [name: string, input: object | string][]): Reply {
  const toolCalls = pairs.map(([name, input]) => ({
    id: crypto.randomUUID(),
    name,
    arguments: typeof input === "string" ? input : JSON.stringify(input),
  }));
  return say("", { message: { role: "assistant", content: [], toolCalls } });
}

export const shell = (command: string): Reply => calls(["terminal", { command }]);

/** Loads a harness from a new folder. It extends baseline unless it says otherwise. */
export function load(harness: object, files: Files = {}) {
  const folder = join(tempFolder(), "mine");
  return loadHarness(writeFiles(folder, { "harness.json": { extends: "baseline", ...harness }, ...files }));
}

export interface Setup {
  harness?: object;
  files?: Files;
  testCommand?: string;
  contextWindow?: number;
  signal?: AbortSignal;
}

/** Runs the real loop. When a list of replies runs out, the model says "Done." */
export async function work(
  sandbox: Sandbox,
  script: Completion[] | ((request: ModelRequest, step: number) => Completion),
  { harness = {}, files, testCommand, contextWindow, signal = new AbortController().signal }: Setup = {},
) {
  const { content } = await load(harness, files);
  const agent = buildAgent(content, testCommand !== undefined);
  const workspace = { sandbox, testCommand: testCommand ?? null, isProtected: () => false };
  const [requests, events, meter] = [[] as ModelRequest[], [] as EventBody[], createMeter(content.limits)];
  const start: Message[] = [
    { role: "system", content: textParts(agent.systemPrompt) },
    { role: "user", content: textParts("The task.") },
  ];
  const complete = async (request: ModelRequest) => {
    const step = requests.push(request) - 1;
    return Array.isArray(script) ? (script[step] ?? say("Done.")) : script(request, step);
  };
  const { history, stopReason } = await runAgent(agent, start, {
    model: { complete },
    runTool: (tool, input, signal) => runTool(tool, input, { ...workspace, signal }),
    emit: (event) => events.push(event),
    meter,
    workspace,
    signal,
    contextWindow: contextWindow ?? null,
  });
  const textsOf = (role: string) => history.filter((message) => message.role === role).map(textOf);
  const [results, notes] = [textsOf("tool"), textsOf("user").slice(1)];
  return { history, stopReason, requests, events, results, notes, used: meter.read(), agent };
}
