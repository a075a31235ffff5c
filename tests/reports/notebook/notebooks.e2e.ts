import { execFile } from "node:child_process";
import { existsSync, mkdirSync, readdirSync, readFileSync, symlinkSync } from "node:fs";
import { dirname, join, resolve } from "node:path";
import { describe, expect, it } from "vitest";
import { startEndpoint } from "../../support/endpoint.js";
import { tempFolder, writeFiles, writeTasks } from "../../support/files.js";

const shipped = (name: string) => resolve(`scripts/notebooks/${name}.ts`);
const offline = (...tasks: string[]) => ["--sandbox", "host", ...tasks.flatMap((task) => ["--task-name", task])];

/** Runs a notebook with plain tsx, and reads the page whose path it prints. */
function run(file: string, args: string[], cwd: string, env = {}) {
  return new Promise<{ code: unknown; stdout: string; stderr: string; page: string; charts: string[] }>((done) => {
    const options = { cwd, env: { ...process.env, ...env } };
    execFile(resolve("node_modules/.bin/tsx"), [file, ...args], options, (error, stdout, stderr) => {
      const path = resolve(cwd, stdout.trim());
      const page = path.endsWith(".md") && existsSync(path) ? readFileSync(path, "utf8") : "";
      const links = [...page.matchAll(/^!\[.*\]\((.*)\)$/gm)];
      const charts = links.map(([, link]) => readFileSync(join(dirname(path), link), "utf8"));
      done({ code: error?.code ?? 0, stdout, stderr, page, charts });
    });
  });
}

/** A user's project, in which "harness-lab" is the built package. */
function project(onTestFinished): string {
  const folder = writeFiles(tempFolder(onTestFinished), { "package.json": { type: "module" } });
  mkdirSync(join(folder, "node_modules"));
  symlinkSync(resolve("."), join(folder, "node_modules", "harness-lab"));
  return folder;
}

describe.concurrent("the shipped notebooks", () => {
  it.for([
    [
      "first-comparison",
      ["js-byte-range", "js-course-grade"],
      /whether check-before-finish differs.*Of 2 tasks.*\| baseline \| done \| 2 \| 1 \|/s,
    ],
    ["ablation", ["js-document-access"], /8 mixtures ran on 1 task.*untested here: .*middleware.compaction/s],
    ["model-sweep", ["js-byte-range"], /builtin-4k, which is builtin with .*No language model ran here/s],
    [
      "leaderboard-gaps",
      ["js-byte-range", "js-document-access"],
      /\| 3 \| text-protocol \| 2 \| 0.0%.*3 entries make 3 pairs/s,
    ],
  ])("%s runs offline", async ([name, tasks, expected], { onTestFinished }) => {
    const { code, stderr, page, charts } = await run(shipped(name), offline(...tasks), tempFolder(onTestFinished));
    expect(code, stderr).toBe(0);
    expect(page).toMatch(expected);
    expect(page).toContain("not a language model");
    expect(page).not.toMatch(/undefined|NaN/);
    expect(charts.length).toBeGreaterThanOrEqual(2);
    for (const svg of charts) expect(svg).toMatch(/^<svg.*<path/s);
  });

  it("rank the tables that are named", async ({ onTestFinished }) => {
    const table = (harness: string, passes: number) =>
      `task,harness,passed\n${Array.from({ length: 30 }, (_, at) => `t${at},${harness},${Number(at < passes)}\n`).join("")}`;
    const folder = writeFiles(project(onTestFinished), {
      "a.csv": table("top", 26),
      "b.csv": table("close", 25),
      "c.csv": table("far", 4),
      "gaps.ts": readFileSync(shipped("leaderboard-gaps"), "utf8"),
    });
    const { page } = await run("gaps.ts", ["--from", "a.csv", "--from", "b.csv", "--from", "c.csv"], folder);
    expect(page).toContain("not shown to be ahead of 1 other: close.");
    expect(page).toContain("| 3 | far | 30 | 13.3% | real |");
  });

  it("buy nothing twice, show an edited cell, and start afresh for an edited harness or task", async ({
    onTestFinished,
  }) => {
    const endpoint = await startEndpoint(() => ({ text: "Done." }));
    onTestFinished(() => endpoint.close());
    const source = readFileSync(shipped("first-comparison"), "utf8");
    const folder = writeFiles(project(onTestFinished), {
      "study.ts": source,
      "mine/harness.json": { extends: "careful" },
    });
    writeTasks(join(folder, "tasks"), 2);
    const args = [
      "--treatment",
      "./mine",
      "--tasks",
      "tasks",
      "--sandbox",
      "host",
      "--model",
      "m",
      "--base-url",
      endpoint.url,
    ];
    const study = (...more: string[]) => run("study.ts", [...args, ...more], folder);
    const asked = () => endpoint.calls + endpoint.probes.length;

    expect((await study("--task-name", "task-1")).stderr).toContain("0 stored, 2 to run");
    expect((await study()).stderr).toContain("2 stored, 2 to run");
    const bought = asked();
    const cell =
      '// %% [markdown]\n// ## Mine\n// %%\nnotebook.table(await notebook.sql("SELECT count(*) AS n FROM trials;", answer));';
    writeFiles(folder, { "study.ts": `${source}\n${cell}` });
    expect((await study("--task-name", "task-2")).page).toMatch(/## Mine\n\n\| n \|\n\| --- \|\n\| 2 \|\n$/);
    expect(asked()).toBe(bought);

    writeFiles(folder, { "mine/harness.json": { extends: "loop-breaker" } });
    expect((await study()).stderr).toContain("0 stored, 4 to run");
    writeFiles(folder, { "tasks/task-1/instruction.md": "Write 42." });
    expect((await study()).stderr).toMatch(/-2: 4 trials, 0 stored/);
  });
});

describe.concurrent("a notebook of one's own", () => {
  const source = `import { openNotebook } from "harness-lab";
const notebook = await openNotebook(import.meta.url, process);
const later = async (text: string) => { await new Promise((done) => setTimeout(done, 1)); notebook.say(text); };
// %% [markdown]
// First
// %%
await later("<one> " + process.env.MY_API_KEY);
notebook.chart("Bad", { mark: "nonsense", data: { values: [] } });
// %% [markdown]
// Second
// %% Query
await notebook.sql("SELECT nothing");
// %% [markdown]
// Third`.replaceAll("\n", "\r\n");

  it("keeps what came before an error, in its cells and without secrets", async ({ onTestFinished }) => {
    const folder = writeFiles(project(onTestFinished), { "my study.ts": source });
    const env = { MY_API_KEY: "9f8e7d6c5b4a39281706" };
    const { code, page, stderr } = await run("my study.ts", ["--out", "out/page.md"], folder, env);
    expect(page).toMatch(
      /^First\n\n&lt;one&gt; \\\[secret-1\\\]\n\n> The chart "Bad" cannot be drawn.*\n\nSecond\n\n\*\*Stopped at line 12 \(Query\):\*\*.*nothing.*is not shown\.\n$/s,
    );
    expect(page).not.toContain("Third");
    expect([code, stderr]).toEqual([2, expect.stringContaining("my study.ts:12: ")]);
  });

  it("refuses to write its page into the store", async ({ onTestFinished }) => {
    const folder = writeFiles(project(onTestFinished), { "n.ts": source });
    const refused = await run("n.ts", ["--out", ".harness-lab/harnesses/mine/prompt.md"], folder);
    expect(refused).toMatchObject({ code: 2, stderr: expect.stringContaining("part of the store") });
  });

  it("refuses an unknown flag before it runs or writes anything", async ({ onTestFinished }) => {
    const folder = writeFiles(project(onTestFinished), { "n.ts": source });
    expect(await run("n.ts", ["--modle", "x"], folder)).toMatchObject({
      code: 2,
      stdout: "",
      stderr: expect.stringContaining("--model"),
    });
    expect(readdirSync(folder).sort()).toEqual(["n.ts", "node_modules", "package.json"]);
  });
});
