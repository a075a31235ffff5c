import { existsSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, it } from "vitest";
import { compare, preview, runBenchmark } from "../../../index.js";
import { writeFiles } from "../../support/files.js";
import { liveSetting, prompted, REFUSED, storedTrials, TOKENS_PER_CALL, tableSetting } from "./setting.js";

describe("compare, with new trials", () => {
  it("finds a planted gain, beside a second treatment and the noise floor, and again from the stored run", async () => {
    const { options, folder, store, endpoint } = await liveSetting(
      8,
      ({ prompt }) => prompt === "NEW",
      prompted("idle", "IDLE"),
    );
    const { finding } = await compare({
      ...options,
      treatment: [options.treatment, join(folder, "idle")],
      noise: true,
    });
    expect(finding?.comparisons.map(({ treatment, verdict }) => [treatment, verdict])).toEqual([
      ["new", "better"],
      ["idle", "inconclusive"],
    ]);
    expect(finding?.noiseFloor).toMatchObject({ treatment: "old (noise)", effect: { delta: 0 } });
    expect(finding?.leaderboard).not.toBeNull();
    // Two calls for each pass and one for each failure: the control's copy bought its own.
    expect(endpoint.calls).toBe(8 * 5);

    expect((await compare({ from: "run", store })).finding?.comparisons).toEqual(finding?.comparisons);
    const reported = (await runBenchmark({ from: "run", store })).finding?.comparison;
    expect(reported?.comparisons).toEqual(finding?.comparisons);
    expect([endpoint.calls, await storedTrials(store)]).toEqual([40, 32]);
  });

  it("shows no p-value across tasks beside a verdict on these tasks", async () => {
    const { options, store } = await liveSetting(3, ({ prompt }) => prompt === "NEW");
    const { report, finding } = await compare({ ...options, repeats: 3, scope: "these-tasks" });
    expect(finding?.verdict).toBe("better");
    expect(report.summary.headers).not.toContain("p");
    expect((await compare({ from: "run", store, scope: "similar-tasks" })).report.summary.headers).toContain("p");
  });

  it("says where a small plan can detect nothing", async () => {
    const { options } = await liveSetting(3, () => true);
    const { forecast } = await preview.compare({ ...options, repeats: 10 });
    expect(forecast?.message).toMatch(/points on these tasks, and is too small to detect any on similar tasks/);
  });

  it("previews the plan and what it can detect, with no call and no write", async () => {
    const { options, store, endpoint } = await liveSetting(30, () => true);
    const plan = await preview.compare({ ...options, repeats: 3 });
    expect(plan).toMatchObject({ trials: 180, stored: 0, forecast: { message: expect.stringContaining("detect") } });
    expect([endpoint.calls, endpoint.probes.length, existsSync(store)]).toEqual([0, 0, false]);
  });

  it("prices the whole plan from a pilot, whose trials the whole run then keeps", async () => {
    const { options } = await liveSetting(10, () => false);
    const { finding, rows } = await compare({ ...options, repeats: 3, pilot: 2 });
    expect(rows).toHaveLength(2 * 2 * 2);
    expect(finding?.pilot?.planned).toMatchObject({ trials: 60, tokens: 60 * TOKENS_PER_CALL });
    expect(finding?.pilot?.recommended?.detectable).toBeLessThanOrEqual(0.1);
    expect(await preview.compare({ ...options, repeats: 3 })).toMatchObject({ trials: 60, stored: 8 });
  });

  it("refuses a mistyped metric or several models before any call", async () => {
    const { options, endpoint } = await liveSetting(1, () => true);
    await expect(compare({ ...options, metric: "token" })).rejects.toThrow('Did you mean "tokens"');
    await expect(compare({ ...options, model: ["a", "b"] })).rejects.toThrow("use sweep");
    expect(endpoint.calls).toBe(0);
  });
});

describe("stopping early", () => {
  it("ends at the same look after a budget cut it short, and the stored run keeps that look's boundary", async () => {
    const { options, store } = await liveSetting(25, ({ prompt }) => prompt === "NEW");
    const cut = await compare({ ...options, stopEarly: true, budgetTokens: 9 * TOKENS_PER_CALL });
    expect(cut.incomplete).toContain("--name run resumes");
    const { finding, incomplete } = await compare({ ...options, stopEarly: true });
    expect([finding?.verdict, finding?.look, finding?.tasks, incomplete]).toEqual(["better", 2, 10, null]);
    expect(await storedTrials(store)).toBe(20);
    expect((await compare({ from: "run", store })).finding?.effect).toEqual(finding?.effect);
  });

  it("leaves the boundary of a run that already holds every task", async () => {
    const { options, store } = await liveSetting(5, () => false);
    await compare(options);
    expect((await compare({ ...options, stopEarly: true })).finding?.look).toBe(2);
    expect((await compare({ from: "run", store })).finding).toMatchObject({ look: null, tasks: 5 });
  });

  it("replays a table, to show where a run would have stopped", async () => {
    const { from, store } = tableSetting(100, { old: () => 0, new: () => 1 });
    const { finding } = await compare({ from, store, control: "old", stopEarly: true });
    expect(finding).toMatchObject({ verdict: "better", look: 1, tasks: 20 });
  });
});

describe("arms that could not be graded", () => {
  it("give no answer when the treatment is one, and the cause", async () => {
    const { options } = await liveSetting(2, ({ prompt }) => prompt === "OLD" || REFUSED);
    const { finding, incomplete, report } = await compare(options);
    expect(finding).toBeNull();
    expect(incomplete).toContain("refused by the script");
    expect(report.answer).toContain("no answer");
  });

  it("are named when a further treatment is one, live and from the stored run", async () => {
    const { options, folder, store } = await liveSetting(
      2,
      ({ prompt }) => prompt !== "BROKEN" || REFUSED,
      prompted("broken", "BROKEN"),
    );
    const live = await compare({ ...options, treatment: [options.treatment, join(folder, "broken")] });
    for (const { report } of [live, await compare({ from: "run", store })]) {
      expect(report.notes).toContain("Left out, with no task graded both there and in old: broken.");
    }
  });
});

describe("compare, from results that exist", () => {
  it("stores no row", async () => {
    const { from, store } = tableSetting(5, { old: () => 0, new: () => 1 });
    const { run, reportPath } = await compare({ from, store, control: "old" });
    expect([run, existsSync(reportPath), await storedTrials(store)]).toEqual([null, true, 0]);
  });

  it("finds a stored run that has the name of a folder", async () => {
    const { options, store } = await liveSetting(1, () => true);
    await compare({ ...options, name: "scripts" });
    expect(existsSync("scripts")).toBe(true);
    expect((await compare({ from: "scripts", store })).run).toBe("scripts");
  });

  it.each([
    ["a near label", "a,old,m,1\na,newer,m,1", { treatment: "never" }, 'Did you mean "newer"'],
    ["several models", "a,old,m,1\na,new,m,1\na,old,n,1", {}, "Choose one with --model"],
    ["an unknown model", "a,old,glm,1\na,new,glm,1", { model: "gml" }, 'Did you mean "glm"'],
    ["no shared task", "a,old,m,1\nb,new,m,1", {}, "no task in common"],
    ["an ungraded arm", "a,old,m,1\na,new,m,", {}, "No shared task has a graded trial"],
  ])("says plainly what is wrong with %s", async (_, rows, more, message) => {
    const { folder, from, store } = tableSetting(0, {});
    writeFiles(folder, { "results.csv": `task,harness,model,passed\n${rows}\n` });
    await expect(compare({ from, store, control: "old", ...more })).rejects.toThrow(message);
  });

  it("names --store when the report cannot be written", async () => {
    const { from } = tableSetting(2, { old: () => 0, new: () => 1 });
    await expect(compare({ from, store: from, control: "old" })).rejects.toThrow("--store");
  });
});
