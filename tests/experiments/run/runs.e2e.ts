import { existsSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, it } from "vitest";
import { preview } from "../../../index.js";
import { wireText } from "../../support/endpoint.js";
import { writeFiles, writeTask } from "../../support/files.js";
import { openLab, shell, solver, stepOf } from "./lab.js";

const alone = { harness: "baseline", concurrency: 1 };
const usage = { prompt_tokens: 90, completion_tokens: 10, prompt_tokens_details: { cached_tokens: 30 } };
const metered = (request, index) => ({ ...solver(request, index), usage, cost: 0.01 });

describe("a run", () => {
  it("stores each trial and its trajectory under the promised columns", async () => {
    const lab = await openLab(metered, 1);
    await lab.run(alone);
    const [trial] = await lab.query("FROM trials");
    expect(trial).toMatchObject({
      run: "trial-run",
      task: "task-1",
      harness: "baseline",
      model: "scripted",
      repeat: 1,
      status: "graded",
      passed: true,
      reward: 1,
      claimed: true,
      stop_reason: "done",
      error: null,
      category: null,
      split: null,
      tokens: 200,
      input_tokens: 120,
      cache_read_tokens: 60,
      output_tokens: 20,
      cost_usd: 0.02,
      tool_calls: 1,
      tests_passed: null,
      tests_failed: null,
      seconds: expect.any(Number),
      image_hash: "host",
    });
    expect(Math.abs(Date.now() - Date.parse(String(trial.started_at)))).toBeLessThan(600_000);
    const events = await lab.query(
      "SELECT trial, seq, kind, role, tool, input, output, tokens, exit_code FROM events ORDER BY seq",
    );
    expect(events.map(({ kind }) => kind)).toEqual([
      "message",
      "message",
      "model_call",
      "tool_call",
      "model_call",
      "finish",
    ]);
    expect(events[2].tokens).toBe(100);
    expect(events[3]).toMatchObject({
      trial: trial.trial,
      role: "agent",
      tool: "terminal",
      exit_code: 0,
      output: "[exit code 0]",
    });
  });

  it("keeps unknown tokens and cost null", async () => {
    const lab = await openLab((request, index) => ({ ...solver(request, index), usage: null }), 1);
    const { finding } = await lab.run(alone);
    expect(await lab.query("SELECT tokens, cost_usd, tokens_bought FROM trials")).toEqual([
      { tokens: null, cost_usd: null, tokens_bought: null },
    ]);
    expect(finding.arms[0].tokens).toBeNull();
  });

  it("keeps siblings together, in an order that the seed alone decides", async () => {
    const lab = await openLab(solver, 5);
    const orderOf = async (name, seed) => {
      const order = [];
      await lab.run({
        name,
        seed,
        concurrency: 1,
        onEvent: (event) => event.kind === "result" && order.push([event.task, event.harness]),
      });
      return order;
    };
    const order = await orderOf("first", 1);
    expect(await orderOf("again", 1)).toEqual(order);
    expect(await orderOf("other", 2)).not.toEqual(order);
    const [firsts, seconds] = [0, 1].map((place) => order.filter((_, index) => index % 2 === place));
    expect(firsts.map(([task]) => task)).toEqual(seconds.map(([task]) => task));
    expect(new Set(firsts.map(([, harness]) => harness)).size).toBe(2);
  });

  it("runs only what is missing under the same name, and grows by repeats, tasks and arms", async () => {
    const lab = await openLab(solver);
    await lab.run(alone);
    await lab.run(alone);
    expect(lab.endpoint.calls).toBe(4);
    writeTask(join(lab.options.tasks, "task-3"));
    expect(await preview.runBenchmark({ ...lab.options, repeats: 2 })).toMatchObject({ trials: 12, stored: 2 });
    const { rows } = await lab.run({ repeats: 2 });
    expect(rows).toHaveLength(12);
    expect(lab.endpoint.calls).toBe(12);
    expect((await lab.run(alone)).rows).toHaveLength(3);
  });

  it.each([
    ["a task", { "tasks/task-1/instruction.md": "Another." }, {}, /task task-1 has changed/],
    ["a harness", { "mine/prompt.md": "Another." }, {}, /harness mine has changed \(prompt\)/],
    ["the seed", {}, { seed: 7 }, /began with --seed 0/],
    ["forking", {}, { fork: false }, /began without --no-fork/],
    ["the model's settings", {}, "temperature", /settings of scripted have changed \(temperature\)/],
  ])("refuses to resume after a change of %s", async (_what, files, change, message) => {
    const lab = await openLab(solver, 1);
    writeFiles(lab.folder, {
      "mine/harness.json": { extends: "baseline", prompt: "prompt.md" },
      "mine/prompt.md": "One.",
    });
    const harness = join(lab.folder, "mine");
    await lab.run({ harness });
    const before = lab.journalText();
    writeFiles(lab.folder, files);
    const more =
      change === "temperature" ? { profiles: { own: { baseUrl: lab.endpoint.url, temperature: 0.3 } } } : change;
    await expect(lab.run({ harness, repeats: 2, ...more })).rejects.toThrow(message);
    expect(lab.journalText()).toBe(before);
  });

  it("plans without calling the model or writing anything", async () => {
    const lab = await openLab(solver);
    expect(await preview.runBenchmark({ ...lab.options, repeats: 3 })).toMatchObject({
      trials: 12,
      tasks: ["task-1", "task-2"],
    });
    expect([lab.endpoint.calls, lab.endpoint.probes.length, existsSync(lab.options.store)]).toEqual([0, 0, false]);
  });

  it("stores text that is not well formed", async () => {
    const lab = await openLab(() => ({ text: "half \ud83d a pair, and a \0" }), 1);
    await lab.run(alone);
    expect(await lab.query("SELECT output FROM events WHERE kind = 'model_call'")).toEqual([
      { output: "half \ufffd a pair, and a \0" },
    ]);
  });
});

describe("a budget", () => {
  it.each([
    [{ budgetTokens: 300 }, { budgetTokens: 10_000 }],
    [{ budgetUsd: 0.025 }, { budgetUsd: 1 }],
  ])("of %o leaves the cut trial ungraded, and a larger one buys only the rest", async (small, large) => {
    const lab = await openLab(metered, 3, { probe: { cost: 0 } });
    const cut = await lab.run({ ...alone, ...small });
    expect(cut.incomplete).toMatch(/budget .* ran out.*--name trial-run/);
    expect(cut.rows.map(({ passed }) => passed).sort()).toEqual([null, true]);
    await lab.run({ ...alone, ...small });
    expect(lab.endpoint.calls).toBe(3);
    const whole = await lab.run({ ...alone, ...large });
    expect([whole.incomplete, lab.endpoint.calls, whole.spend.tokens]).toEqual([null, 6, 600]);
    expect(await lab.query("SELECT count(*) n, sum(tokens) t, sum(tokens_bought) b FROM trials WHERE passed")).toEqual([
      { n: 3, t: 600, b: 600 },
    ]);
    expect(await lab.query("SELECT count(*) n FROM events")).toEqual([{ n: 18 }]);
  });

  it("in dollars is refused where cost cannot be known", async () => {
    const lab = await openLab(solver);
    await expect(lab.run({ budgetUsd: 1 })).rejects.toThrow(/--budget-usd cannot be kept.*prices/);
    expect(lab.endpoint.calls).toBe(0);
  });
});

describe("a faulty endpoint", () => {
  const failure = { status: 503, headers: { "retry-after": "0" } };

  it("costs no result when it recovers: the trial is retried from its own prefix", async () => {
    const lab = await openLab((request, index) => (index === 1 || index === 2 ? failure : solver(request, index)), 1);
    const { rows } = await lab.run({ ...alone, retries: 1 });
    expect(rows.map(({ passed }) => passed)).toEqual([true]);
    expect(lab.endpoint.requests.map(stepOf)).toEqual([1, 2, 2, 2]);
    expect(await lab.query("SELECT attempt, fault FROM attempts ORDER BY 1")).toEqual([
      { attempt: 1, fault: "endpoint" },
      { attempt: 2, fault: null },
    ]);
  });

  it("pauses the run in a burst of errors", async () => {
    let paused = false;
    const lab = await openLab((request, index) => (index >= 2 && !paused ? failure : solver(request, index)), 6);
    const onEvent = (event) => {
      paused ||= event.kind === "warning" && event.message.startsWith("Pausing");
    };
    const { rows } = await lab.run({ ...alone, retries: 1, onEvent });
    expect(rows.map(({ passed }) => passed)).toEqual(Array(6).fill(true));
  });

  it("that stays down gives ungraded trials and no score, and is not asked for each", async () => {
    const lab = await openLab(() => failure, 20);
    const { finding, incomplete } = await lab.run({ ...alone, retries: 0 });
    expect(finding.arms).toMatchObject([{ trials: 20, ungraded: 20, passRate: null }]);
    expect(incomplete).toMatch(/stayed down.*503/);
    expect(lab.endpoint.calls).toBe(6);
  });

  it("that fails on one task leaves the others graded", async () => {
    const lab = await openLab(
      (request, index) => (wireText(request.messages[1]).includes("task-2") ? failure : solver(request, index)),
      3,
    );
    const { rows, incomplete } = await lab.run({ ...alone, retries: 1 });
    expect([rows.map(({ passed }) => passed), incomplete]).toEqual([[true, null, true], null]);
  });

  it("that refuses the key in mid-run stops it at once", async () => {
    const lab = await openLab((_request, index) => (index === 0 ? shell("true") : { status: 401 }), 5);
    const { rows, incomplete } = await lab.run(alone);
    expect([rows.length, lab.endpoint.calls]).toEqual([1, 2]);
    expect(incomplete).toMatch(/401/);
  });
});
