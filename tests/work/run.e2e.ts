import { appendFileSync, existsSync } from "node:fs";
import { homedir } from "node:os";
import { join } from "node:path";
import { describe, expect, it } from "vitest";
import { earlierItems } from "../../work/run/state.js";
import { work } from "../../work/work.js";
import { BARE_PLAN, lenientReview, plan, step } from "../harness/workflow/reviewed-script.js";
import { allText, answer, byRole, shell } from "../harness/workflow/studio.js";
import { tempFolder, writeFiles } from "../support/files.js";
import { needs } from "../support/services.js";
import { git, read, runs, serve, subjects } from "./project.js";

const ON_HOST = { sandbox: "host", harness: "baseline", prompt: "Write a." } as const;

describe("a run", () => {
  needs("git");

  it("holds, refuses another prompt, goes on with a note, and is not done twice", async () => {
    const folder = join(tempFolder(), "new", "project");
    const { options, endpoint } = await serve((request, index) =>
      allText(request).includes("Use b") ? runs("echo b >a")(request, index) : { text: "I could not do it." },
    );
    expect(await work(folder, { ...ON_HOST, ...options })).toMatchObject({ state: "hold", item: { id: "R1" } });
    await expect(work(folder, { ...ON_HOST, prompt: "Other." })).rejects.toThrow(/unfinished.*another prompt.*--fresh/);
    const done = await work(folder, { sandbox: "host", resume: "Use b" });
    expect(done).toMatchObject({ state: "done", run: 1, usage: { steps: 3 }, models: { worker: "scripted" } });
    expect([subjects(folder), git(folder, "status", "--porcelain")]).toEqual([
      ["Baseline before run 1", "R1: Write a."],
      "",
    ]);
    expect(read(String(done.records), "summary.md")).toContain("- R1: Write a. (accepted, 1 attempt)");
    expect(read(String(done.records), "transcript.md")).toContain("I could not do it.");
    expect(read(String(done.records), "active-transcript.jsonl").match(/"model_call"/g)).toHaveLength(2);
    expect([(await work(folder, { ...ON_HOST, ...options })).state, endpoint.calls]).toEqual(["done", 3]);
    expect(earlierItems(folder, 2).map(({ item }) => item.id)).toEqual(["R1"]);
  });

  it("goes on after an outage and a spent budget, past a torn line, and can commit nothing", async () => {
    const folder = tempFolder();
    const { options } = await serve((request, index) =>
      index === 0 ? { status: 503 } : runs("echo 1 >a")(request, index),
    );
    await expect(work(folder, { ...ON_HOST, ...options, commit: false })).rejects.toMatchObject({ fault: "endpoint" });
    appendFileSync(join(folder, ".harness-lab/work/runs/1/facts.jsonl"), '{"kind":"subm');
    expect((await work(folder, { sandbox: "host", budgetTokens: 1 })).state).toBe("limit");
    expect(await work(folder, { sandbox: "host" })).toMatchObject({ state: "done", run: 1, commits: [] });
    expect([git(folder, "status", "--porcelain"), git(folder, "show", "refs/harness-lab/saved:a")]).toEqual([
      "?? a",
      "1",
    ]);
  });

  it("of reviewed commits a baseline, each step and the end, and keeps its history over a pause", async () => {
    const folder = writeFiles(tempFolder(), { "PLAN.md": "Mine." });
    const workflow = { agenda: { ...BARE_PLAN, planFile: "PLAN.md" } };
    const harness = writeFiles(tempFolder(), { "harness.json": { extends: "reviewed", workflow } });
    const { options, endpoint } = await serve(
      byRole({
        analyst: () => answer({ critique: null, requirements: ["The answer is right."], assumptions: [] }),
        planner: () => plan(step(), step({ title: "Explain it", files: ["why.txt"], validation: ["test -s why.txt"] })),
        reviewer: lenientReview,
        worker: [shell("echo 42 >answer.txt"), { text: "Done, zebra." }, shell("echo because >why.txt")],
      }),
    );
    expect(await work(folder, { ...ON_HOST, ...options, harness, maxRuns: 1 })).toMatchObject({ state: "paused" });
    const paused = endpoint.calls;
    writeFiles(folder, { "mine.txt": "between" });
    const { state, records } = await work(folder, { sandbox: "host" });
    expect([state, git(folder, "status", "--porcelain")]).toEqual(["done", ""]);
    expect(allText(endpoint.requests[paused] as never)).toContain("zebra");
    expect(subjects(folder)).toEqual([
      ...["Baseline before run 1", "S1: Write the answer", "Keep the changes made between runs"],
      ...["S2: Explain it", "Pass the final review"],
    ]);
    expect([read(folder, "PLAN.md"), read(folder, "PLAN.harness-lab.md")]).toEqual([
      "Mine.",
      expect.stringContaining("Explain it"),
    ]);
    expect(read(String(records), "active-transcript.md")).toContain("zebra");
  });

  it("of backlog mends a small bug with builtin, though no verify command is named", async () => {
    const folder = writeFiles(tempFolder(), {
      "sum.js": "exports.sum = (a, b) => a - b;\n",
      "test/sum.test.js": 'require("node:assert").equal(require("../sum.js").sum(2, 3), 5);\n',
    });
    const { closed, records } = await work(folder, { ...ON_HOST, harness: "backlog", prompt: "sum is wrong." });
    expect(closed).toMatchObject([{ outcome: "accepted", attempts: 1 }]);
    expect(git(folder, "show", "HEAD:sum.js")).toContain("a + b");
    expect(read(String(records), "transcript.jsonl")).toContain('"name":"validation","passed":true');
  });

  it("refuses what cannot work before it makes the folder", async () => {
    const folder = join(tempFolder(), "project");
    for (const place of ["/", homedir(), "/etc/ssh", "."])
      await expect(work(place, ON_HOST)).rejects.toThrow("may not work");
    await expect(work(folder)).rejects.toThrow("no run to resume");
    await expect(work(folder, { harness: "team" })).rejects.toThrow("--prompt");
    await expect(work(folder, { ...ON_HOST, harness: "team" })).rejects.toThrow("builtin cannot play");
    await expect(work(folder, { ...ON_HOST, prompt: " " })).rejects.toThrow("is empty");
    expect(existsSync(folder)).toBe(false);
  });

  it("runs no module that lies in the folder", async () => {
    const harness = { extends: "baseline", middleware: { mine: { module: "./mine.ts" } } };
    const folder = writeFiles(tempFolder(), { "h/harness.json": harness, "h/mine.ts": "throw new Error('ran')" });
    await expect(work(folder, { ...ON_HOST, harness: join(folder, "h") })).rejects.toThrow("Move the harness out");
  });
});
