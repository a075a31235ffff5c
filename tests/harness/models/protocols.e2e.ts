import { readFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, it } from "vitest";
import { z } from "zod";
import { type Message, textParts } from "../../../harness/loop/messages.js";
import type { Delta, Reply } from "../../../harness/models/model.js";
import { work } from "../../../index.js";
import type { TurnScript } from "../../support/protocols.js";
import { review } from "../workflow/reviews.js";
import { CLAUDE, GPT, hosted, MODELS, shell } from "./hosted.js";
import { result, signal, user } from "./served.js";

/** Thinks at every step, runs the commands in turn, and then stops. */
const running =
  (...commands: string[]): TurnScript =>
  ({ toolResults: { length } }) => ({
    reasoning: `Thought ${length}.`,
    ...(length < commands.length ? { call: shell(commands[length]) } : { text: "Done." }),
  });
const solver = running("ls", "echo 42 > answer.txt");
const TOOL = { name: "terminal", description: "Runs.", parameters: { type: "object" } };

describe.each(Object.entries(MODELS))("our loop in %s", (protocol, model) => {
  it("solves a task, sends its reasoning back, and stores each finish reason", async () => {
    const lab = await hosted(solver);
    const { rows } = await lab.run(model);
    expect(rows).toMatchObject([{ passed: true, claimed: true, stopReason: "done" }]);
    expect(lab.provider.rejections).toEqual([]);
    expect([...lab.provider.probes, ...lab.provider.turns].map((turn) => turn.protocol)).toEqual(
      Array(4).fill(protocol),
    );
    expect(JSON.stringify(lab.provider.turns[2].body)).toMatch(/Thought 0.*Thought 1/);
    const stored = await lab.query(
      "SELECT data->>'$.completion.finishReason' AS reason FROM events WHERE kind = 'model_call' ORDER BY seq",
    );
    const last = { chat: "stop", responses: "completed", messages: "end_turn" }[protocol];
    expect(stored.map(({ reason }) => reason)).toEqual([expect.any(String), expect.any(String), last]);
  });

  it("forks: the sibling goes on from signed reasoning that it did not buy", async () => {
    const lab = await hosted(solver);
    const { rows } = await lab.run(model, { harness: ["baseline", "check-before-finish"] });
    expect([lab.provider.turns.length, ...rows.map(({ passed }) => passed)]).toEqual([3, true, true]);
    const failing = await hosted(running("ls"));
    await failing.run(model, { harness: ["baseline", "check-before-finish"] });
    expect([failing.provider.turns.length, failing.provider.rejections]).toEqual([4, []]);
  });

  it("replays from the journal after an outage, and buys only the rest", async () => {
    let isDown = true;
    const lab = await hosted((turn) => (isDown && turn.toolResults.length === 2 ? { status: 503 } : solver(turn)));
    expect((await lab.run(model)).rows).toMatchObject([{ passed: null }]);
    isDown = false;
    expect((await lab.run(model)).rows).toMatchObject([{ passed: true }]);
    const [, , failed, again, ...more] = lab.provider.turns;
    expect([again.body, more, lab.provider.rejections]).toEqual([failed.body, [], []]);
  });

  it("goes on after compaction has rewritten the history", async () => {
    let steps = 0;
    const lab = await hosted(({ tools }) => {
      if (tools.length === 0) return { text: "A summary." };
      const command = ++steps < 8 ? "seq 1000 1500" : "echo 42 > answer.txt";
      return { reasoning: `Thought ${steps}.`, ...(steps < 9 ? { call: shell(command) } : { text: "Done." }) };
    });
    const harness = lab.harness({ middleware: { compaction: { contextWindow: 7000 } } });
    expect((await lab.run(model, { harness })).rows).toMatchObject([{ passed: true, stopReason: "done" }]);
    expect(lab.provider.rejections).toEqual([]);
    const compacted = lab.provider.turns.filter(
      ({ texts, tools }) => tools.length > 0 && texts.join().includes("A summary."),
    );
    const thinks = compacted.map(({ body }) => JSON.stringify(body).includes("Thought"));
    // Only Claude's is bound to the history. What it thinks after the rewrite is valid again.
    expect(thinks.slice(0, 2)).toEqual([protocol !== "messages", true]);
  });

  it("sends images, a schema, thinking and a history that has broken calls and empty turns", async () => {
    const lab = await hosted(() => ({ text: "{}" }));
    const image = { type: "image", mediaType: "image/png", base64: "QUJD" } as const;
    const toolCalls = [
      { id: "a", name: "take shot", arguments: '{"cut' },
      { id: "b", name: "terminal", arguments: "{}" },
    ];
    const messages: Message[] = [
      { role: "user", content: [...textParts("half \ud83d"), image] },
      { role: "assistant", content: textParts(" \n"), toolCalls: [] },
      user("Go on."),
      { role: "assistant", content: [], toolCalls },
      { role: "tool", callId: "a", name: "shot", content: [...textParts("taken"), image] },
      result("b", "\n"),
    ];
    const opened = lab.source(model).open(0);
    await opened.complete({ messages, tools: [TOOL], thinking: "high" }, signal);
    const schema = { name: "plan", schema: z.toJSONSchema(z.object({ isReady: z.boolean() })) };
    await opened.complete({ messages: [user("Plan.")], tools: [], schema, thinking: "off" }, signal);
    const [first, second] = lab.provider.turns.map(({ body }) => JSON.stringify(body));
    expect(lab.provider.rejections).toEqual([]);
    expect(first.match(/QUJD/g)).toHaveLength(2);
    expect(first).toMatch(/effort":"high"/);
    expect(first).toContain("half \ufffd");
    expect(second).toMatch(/"json_schema".*isReady/);
  });

  it("plays a workflow whose roles share one history, in a trial and through work", async () => {
    let reviews = 0;
    let isBusy = false;
    const lab = await hosted(({ tools }) => {
      if (tools.length === 0)
        return { reasoning: "Hm.", text: JSON.stringify(review(++reviews % 2 ? "FAIL" : "PASS")) };
      isBusy = !isBusy;
      return {
        reasoning: "Hm.",
        ...(isBusy ? { call: shell(`echo ${41 + (reviews % 2)} > answer.txt`) } : { text: "Done." }),
      };
    });
    const roles = { reviewer: { thinking: "high" } };
    const harness = lab.harness({ workflow: { checks: { reviewer: true }, memory: { history: true }, roles } });
    expect((await lab.run(model, { harness })).rows).toMatchObject([{ passed: true, stopReason: "done" }]);
    const project = join(lab.folder, "project");
    const { profiles } = lab.options;
    const status = await work(project, { harness, model, profiles, prompt: "Write the answer.", sandbox: "host" });
    expect([status.state, readFileSync(join(project, "answer.txt"), "utf8")]).toEqual(["done", "42\n"]);
    expect([reviews, lab.provider.rejections]).toEqual([4, []]);
  });

  it("ends a workflow at a refusal", async () => {
    const lab = await hosted(() => ({
      text: "No.",
      finishReason: protocol === "messages" ? "refusal" : "content_filter",
    }));
    const { rows } = await lab.run(model, { harness: "reviewed" });
    expect([rows[0].stopReason, rows[0].passed, lab.provider.turns.length]).toEqual(["refusal", false, 1]);
  });

  it("streams thinking, text and calls to a listener", async () => {
    const lab = await hosted(() => ({ reasoning: "Hm.", text: "So.", call: shell("ls") }));
    const heard = { thinking: "", text: "", call: "" };
    const listen = (delta: Delta) => {
      if (delta.kind !== "restart") heard[delta.kind] += delta.text;
    };
    await lab
      .source(model)
      .open(0, listen)
      .complete({ messages: [user("hi")], tools: [TOOL] }, signal);
    expect(heard).toEqual({ thinking: "Hm.", text: "So.", call: 'terminal {"command":"ls"}' });
  });

  it("takes a stream that breaks off for an outage", async () => {
    const until = Promise.reject(new Error("The line drops."));
    until.catch(() => {});
    const lab = await hosted(() => ({ text: "Done.", pause: { after: 2, until } }));
    expect((await lab.run(model)).rows).toMatchObject([{ passed: null }]);
  });
});

describe("signed reasoning", () => {
  it.each([
    [GPT, "openai/gpt-6-sol"],
    [CLAUDE, "anthropic/claude-opus-5-5"],
    [GPT, CLAUDE],
  ])("from %s is not sent to %s", async (writer, reader) => {
    const lab = await hosted(solver);
    const request = { messages: [user("hi")], tools: [TOOL] };
    const { message } = (await lab.source(writer).open(0).complete(request, signal)) as Reply;
    const messages = [...request.messages, message, result(message.toolCalls[0].id, "ok")];
    await lab
      .source(reader)
      .open(0)
      .complete({ ...request, messages }, signal);
    expect(JSON.stringify(lab.provider.turns[1].body)).not.toContain("Thought");
    expect(lab.provider.rejections).toEqual([]);
  });

  it.each([GPT, CLAUDE])("does not undo the text protocol's rewriting of a reply from %s", async (model) => {
    const text = `<tool_call>${JSON.stringify(shell("echo 42 > answer.txt"))}</tool_call>`;
    const lab = await hosted(({ texts }) => ({ reasoning: "Hm.", text: texts.length > 2 ? "Done." : text }));
    const { rows } = await lab.run(model, { harness: "text-protocol" });
    expect([rows[0].passed, lab.provider.rejections]).toEqual([true, []]);
  });
});

describe("a profile", () => {
  it("that is written in the words of Chat Completions works in the other protocols", async () => {
    const lab = await hosted(solver, { extraBody: { reasoning_effort: "low" }, maxOutputTokens: 900 });
    await lab.run(GPT, { name: "a" });
    await lab.run(CLAUDE, { name: "b" });
    expect([lab.provider.turns[0].body, lab.provider.turns[3].body]).toMatchObject([
      { reasoning: { effort: "low" }, max_output_tokens: 900 },
      { thinking: { type: "adaptive" }, output_config: { effort: "low" }, max_tokens: 900 },
    ]);
  });

  it("asks an older Claude to think by a budget that fits the cap", async () => {
    const lab = await hosted(solver);
    const opened = lab.source("anthropic/claude-haiku-4-5").open(0);
    for (const maxOutputTokens of [undefined, 8000, 500]) {
      await opened.complete({ messages: [user("hi")], tools: [], thinking: "high", maxOutputTokens }, signal);
    }
    const budgets = lab.provider.turns.map(({ body }) => body.thinking?.budget_tokens);
    expect([budgets, lab.provider.rejections.length]).toEqual([[undefined, 16_384, 4000, undefined], 1]);
  });

  it("keeps a run on the protocol that it began with, unless the user names another", async () => {
    const lab = await hosted(solver);
    const withProtocol = (protocol) => ({ anthropic: { ...lab.options.profiles.anthropic, protocol } });
    await lab.run(CLAUDE, { profiles: withProtocol("chat") });
    const { rows } = await lab.run(CLAUDE, { repeats: 2 });
    expect([rows.length, new Set(lab.provider.turns.map(({ protocol }) => protocol))]).toEqual([2, new Set(["chat"])]);
    await expect(lab.run(CLAUDE, { repeats: 3, profiles: withProtocol("messages") })).rejects.toThrow(
      /changed \(protocol\)/,
    );
  });
});

it("caching cuts the cost of a 40-step trial on Claude to under a quarter", async () => {
  const script = running(...Array(38).fill("seq 10000 10400"), "echo 42 > answer.txt");
  const costWith = async (profile: object) => (await (await hosted(script, profile)).run(CLAUDE)).rows[0].costUsd;
  const cached = await costWith({});
  const uncached = await costWith({ quirks: { cacheMarks: false } });
  expect(cached).toBeGreaterThan(0);
  expect(cached / uncached).toBeLessThan(0.25);
});
