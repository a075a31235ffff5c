import { describe, expect, it } from "vitest";
import { estimateTokens, textOf, textParts } from "../../harness/loop/messages.js";
import type { Completion, ModelRequest, Reply } from "../../harness/models/model.js";
import { sharedSandbox } from "./sandboxes/sandboxes.js";
import { calls, say, shell, work } from "./work.js";

const sandbox = sharedSandbox("host");
const size = ({ messages, tools }: ModelRequest) =>
  messages.reduce((sum, message) => sum + estimateTokens(message), JSON.stringify(tools).length / 4);
const chores = (count: number) => Array.from({ length: count }, (_, at) => shell(`echo chore ${at}; seq 300`));

/** A model with a real window, whose tokens are `density` times our estimate. */
async function within(window: number, replies: Reply[], { told = true, density = 1, settings = {}, steps = 100 } = {}) {
  const [left, counts] = [[...replies], { overflows: 0, summaries: 0 }];
  const model = (request: ModelRequest): Completion => {
    const usage = { input: size(request) * density, cacheRead: 0, cacheWrite: 0, output: 0 };
    if (usage.input > window) return { kind: "overflow", detail: String(++counts.overflows), durationMs: 0 };
    if (request.tools.length === 0) return say(`Summary ${++counts.summaries}.`, { usage });
    return { ...(left.shift() ?? say("Done.")), usage };
  };
  const harness = { middleware: { compaction: settings, "output-cap": false }, limits: { steps } };
  const ended = await work(await sandbox(), model, { harness, contextWindow: told ? window : undefined });
  return { ...ended, ...counts, last: ended.requests.at(-1)?.messages.map(textOf) ?? [] };
}

describe("compaction", () => {
  it("changes nothing while there is room", async () => {
    const { requests, history, summaries } = await within(100_000, chores(5));
    expect([summaries, requests.at(-1)?.messages]).toEqual([0, history.slice(0, -1)]);
  });

  it.each([1, 2])("stays under its share of a small window at %i counted tokens for one estimated", async (density) => {
    const { stopReason, requests, summaries, last, used } = await within(4000 * density, chores(30), { density });
    expect(stopReason).toBe("done");
    expect(Math.max(...requests.map(size))).toBeLessThanOrEqual(3000);
    expect(summaries).toBeLessThan(10);
    expect(used.steps).toBe(31 + summaries);
    expect(last[1]).toMatch(new RegExp(`^The task.*Summary ${summaries}`, "s"));
    expect(last.at(-1)).toContain("chore 29");
  });

  it("never parts a call from its result, and hands each summary to the next", async () => {
    const pair = () => calls(["terminal", { command: "seq 200" }], ["terminal", { command: "seq 100" }]);
    const { requests } = await within(3000, Array.from({ length: 15 }, pair));
    for (const { messages } of requests) {
      const asked = messages.flatMap((one) => (one.role === "assistant" ? one.toolCalls.map(({ id }) => id) : []));
      expect(messages.flatMap((one) => (one.role === "tool" ? [one.callId] : []))).toEqual(asked);
    }
    expect(requests.filter(({ tools }) => tools.length === 0)[1]?.messages.map(textOf)[0]).toContain("Summary 1.");
  });

  it("keeps pinned notes, from the settings and from the model, once each", async () => {
    const content = textParts("Thinking.\nPIN: port 81");
    const replies = chores(20).map((reply, at) =>
      at < 2 ? { ...reply, message: { ...reply.message, content } } : reply,
    );
    const { last } = await within(3000, replies, { settings: { pinned: ["Use tabs."] } });
    expect(last[1]).toMatch(/^The task.\nUse tabs.\nPIN: port 81\nYour earlier steps/);
  });

  it.each([0, 3])("cuts down one result larger than the window, after %i other turns", async (before) => {
    const { stopReason, overflows, last } = await within(4000, [...chores(before), shell("seq 30000")]);
    expect([stopReason, overflows]).toEqual(["done", 0]);
    expect(last.at(-1)).toMatch(/^1\n.*characters cut.*30000\n/s);
  });

  it("summarises a call of the model's that is larger than the window", async () => {
    const { stopReason, last } = await within(4000, [
      calls(["write_file", { path: "a", content: "x".repeat(40_000) }]),
    ]);
    expect([stopReason, last.length]).toEqual(["done", 2]);
  });

  it.each([
    ["slowly", chores(30)],
    ["at once", [...chores(3), shell("seq 30000"), ...chores(10)]],
  ])("learns a window that nobody told it, when that fills %s", async (_, replies) => {
    const { stopReason, overflows } = await within(4000, replies, { told: false });
    expect(stopReason).toBe("done");
    expect(overflows).toBeLessThan(6);
  });

  it("does not summarise at every step when the task and tools alone fill its share", async () => {
    const replies = Array.from({ length: 20 }, () => shell("true"));
    const { stopReason, summaries } = await within(2000, replies, { settings: { share: 0.25 } });
    expect(stopReason).toBe("done");
    expect(summaries).toBeLessThan(10);
  });

  it("ends as an overflow when the task alone does not fit", async () => {
    expect(await within(100, [])).toMatchObject({ stopReason: "context_overflow", overflows: 1 });
  });

  it("buys no step beyond the limit", async () => {
    for (const steps of [7, 8, 9]) {
      expect(await within(3000, chores(20), { steps })).toMatchObject({ stopReason: "step_limit", used: { steps } });
    }
  });
});
