import { onTestFinished } from "vitest";
import type { TrajectoryEvent } from "../../../harness/loop/events.js";
import { createMeter } from "../../../harness/loop/meter.js";
import { resolveModel } from "../../../harness/models/resolve.js";
import { openHost } from "../../../harness/sandboxes/local/host.js";
import type { Sandbox } from "../../../harness/sandboxes/sandbox.js";
import { runTool } from "../../../harness/tools/dispatch.js";
import { type Closed, type Fact, progressOf } from "../../../harness/workflow/items/progress.js";
import { runWorkflow } from "../../../harness/workflow/loop.js";
import type { Host } from "../../../harness/workflow/parts.js";
import { TRIAL_HOST } from "../../../harness/workflow/trial-host.js";
import { type ChatRequest, type Script, type Scripted, startEndpoint, wireText } from "../../support/endpoint.js";
import type { Files } from "../../support/files.js";
import { load } from "../work.js";

export const answer = (value: object): Scripted => ({ text: JSON.stringify(value) });
export const shell = (command: string): Scripted => ({ calls: [{ name: "terminal", arguments: { command } }] });
export const lastText = (request: ChatRequest): string => wireText(request.messages.at(-1));
export const allText = (request: ChatRequest): string => request.messages.map(wireText).join("\n");

/** Who a request is for: the role that its system prompt names, "summary" for a compaction, and else "worker". */
export function roleOf(request: ChatRequest): string {
  const named = /^You are the (\w+) in a small software team/.exec(wireText(request.messages[0]))?.[1];
  return named ?? (request.messages[0]?.role === "system" ? "worker" : "summary");
}

type Lines = Scripted[] | ((request: ChatRequest, turn: number) => Scripted | Promise<Scripted>);

/** Gives each role its own replies, in order. A worker who has none left says "Done." */
export function byRole(lines: Record<string, Lines>): Script {
  const turns = new Map<string, number>();
  return (request) => {
    const role = roleOf(request);
    const turn = turns.get(role) ?? 0;
    turns.set(role, turn + 1);
    const own = lines[role] ?? [];
    const reply = Array.isArray(own) ? own[turn] : own(request, turn);
    if (!reply && role !== "worker" && role !== "summary") throw new Error(`The ${role} has no reply ${turn + 1}.`);
    return reply ?? { text: "Done." };
  };
}

export interface StudioSetup {
  /** A harness.json. It extends baseline unless it says otherwise. */
  harness: object;
  harnessFiles?: Files;
  prompt?: string;
  /** In the work directory. */
  files?: Record<string, string>;
  testCommand?: string;
  contextWindow?: number;
  /** By default, a host sandbox. */
  sandbox?: Sandbox;
  host?: Partial<Host>;
}

/** A real sandbox and client, and a scripted endpoint. Each `run` resumes from the facts of those before it. */
export async function openStudio(script: Script, setup: StudioSetup) {
  const endpoint = await startEndpoint(script);
  const sandbox = setup.sandbox ?? (await openHost({ network: false }));
  onTestFinished(async () => void (await Promise.all([endpoint.close(), sandbox.close()])));
  for (const [path, text] of Object.entries(setup.files ?? {})) await sandbox.writeFile(path, Buffer.from(text));
  const { content } = await load(setup.harness, setup.harnessFiles);
  const sourceOf = (name: string) => resolveModel(name, { baseUrl: endpoint.url, retries: 0 });
  const source = sourceOf("scripted");
  const [facts, events, commits] = [[] as Fact[], [] as TrajectoryEvent[], [] as Closed[]];
  const documents = new Map<string, string>();
  const workspace = { sandbox, testCommand: setup.testCommand ?? null, isProtected: () => false, sourceOf };
  let history: Host["history"] = null;

  function run(signal = new AbortController().signal) {
    const host: Host = {
      ...TRIAL_HOST,
      facts: [...facts],
      history,
      record: (fact) => void facts.push(JSON.parse(JSON.stringify(fact))),
      keepHistory(kept) {
        history = kept;
      },
      publish: async (file, text) => void documents.set(file, text),
      commit: async (closed) => void commits.push(closed),
      ...setup.host,
    };
    return runWorkflow(content, {
      workspace,
      signal,
      host,
      bindings: new Map(),
      meter: createMeter(content.limits),
      prompt: setup.prompt ?? "Write 42 to answer.txt.",
      contextWindow: setup.contextWindow ?? null,
      model: source.open(0),
      access: { source, admit() {}, onReply() {} },
      runTool: (tool, input, signal) => runTool(tool, input, { ...workspace, signal }),
      emit: (event) => void events.push(event),
    });
  }

  return {
    run,
    endpoint,
    sandbox,
    facts,
    events,
    commits,
    documents,
    progress: () => progressOf(facts),
    /** As a person lifts a hold. */
    resume(note: string | null = null) {
      facts.push({ kind: "resumed", note });
      return run();
    },
    requestsOf: (role: string) => endpoint.requests.filter((request) => roleOf(request) === role),
    read: async (path: string) => Buffer.from(await sandbox.readFile(path)).toString(),
  };
}
