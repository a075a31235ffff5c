import { appendFileSync, cpSync, existsSync, readFileSync, rmSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { gunzipSync } from "node:zlib";
import { afterAll, beforeAll, describe, expect, it, onTestFinished } from "vitest";
import { compare, importResults, leaderboard, writeDashboard } from "../../../index.js";
import { createAnswerer } from "../../../reports/dashboard/answer.js";
import { type Query, queryKey } from "../../../reports/dashboard/routes.js";
import { journalPath } from "../../../store/paths.js";
import { viewStore } from "../../../store/store-view.js";
import { readRun, readTrajectories } from "../../../store/stored-runs.js";
import { tempFolder, writeFiles } from "../../support/files.js";
import { fillStore, openProject, SECRET } from "./store.js";

const store = join(tempFolder(afterAll), "store");
let made: Awaited<ReturnType<typeof fillStore>>;
beforeAll(async () => {
  made = await fillStore(store, ["table", "comparison"]);
}, 120_000);

const ask = (query: object, at = store) =>
  createAnswerer(viewStore(at), { trimming: { characters: 1000, images: false } }).answer(query as Query);

async function page(query: object, at = store) {
  const reply = await ask(query, at);
  if ("problem" in reply) throw new Error(reply.problem);
  return JSON.parse(JSON.stringify(reply.page));
}

function copyOfStore(): string {
  const copy = join(tempFolder(), "store");
  cpSync(store, copy, { recursive: true });
  return copy;
}

async function storeOf(csv: string): Promise<string> {
  const folder = writeFiles(tempFolder(), { "t.csv": csv });
  await importResults(join(folder, "t.csv"), { store: join(folder, "store") });
  return join(folder, "store");
}

function repliesIn(file: string) {
  const table = /id="replies">(.*?)<\/script>/s.exec(readFileSync(file, "utf8"))?.[1] ?? "";
  const unpacked = (base64: unknown) => JSON.parse(gunzipSync(Buffer.from(String(base64), "base64")).toString());
  return Object.fromEntries(Object.entries(JSON.parse(table)).map(([key, packed]) => [key, unpacked(packed)]));
}

describe("the view of a store", () => {
  it("reads the rows and trajectories that the tables hold", async () => {
    const view = viewStore(store);
    for (const name of ["table", "comparison"]) {
      const { rows, trials, notes, settings } = await readRun(store, name);
      expect(await view.run(name)).toMatchObject({ rows, trials, notes, settings });
    }
    const { trials } = await view.run("comparison");
    const details = await view.details("comparison", trials);
    const events = await readTrajectories(store, "comparison", trials);
    expect(trials.map((trial) => details.get(trial)?.events)).toEqual(trials.map((trial) => events.get(trial)));

    const copy = copyOfStore();
    rmSync(journalPath(copy, "comparison"));
    expect(await viewStore(copy).details("comparison", trials)).toEqual(details);
  });

  it("reads a run that has lost its journal as the commands do", async () => {
    const copy = copyOfStore();
    const notes = { halted: "It was stopped.", ablation: { components: ["check"], subsets: { checked: ["check"] } } };
    appendFileSync(journalPath(copy, "comparison"), `${JSON.stringify({ type: "notes", notes })}\n`);
    const run = await readRun(copy, "comparison");
    expect(run.notes).toMatchObject(notes);
    expect(run.rows.find(({ harness }) => harness === "checked")?.extra).toEqual({ check: 1 });
    expect(await viewStore(copy).run("comparison")).toMatchObject(run);
    rmSync(journalPath(copy, "comparison"));
    expect(await viewStore(copy).run("comparison")).toMatchObject(run);
  });

  it("leaves a torn line for later, and takes a retry in place of the first attempt", async () => {
    const copy = copyOfStore();
    const path = journalPath(copy, "comparison");
    const view = viewStore(copy);
    const first = JSON.parse(readFileSync(path, "utf8").match(/^\{"type":"result".*$/m)?.[0] ?? "");
    const retry = JSON.stringify({ ...first, attempt: 2, outcome: { ...first.outcome, reward: null } });
    appendFileSync(path, retry.slice(0, 50));
    expect((await view.run("comparison")).overview).toMatchObject({ trials: 12, ungraded: 0 });
    appendFileSync(path, `${retry.slice(50)}\n`);
    expect((await view.run("comparison")).overview).toMatchObject({ trials: 12, ungraded: 1 });
  });

  it("names what is damaged or too new, and shows the rest", async () => {
    const copy = writeFiles(copyOfStore(), {
      "runs/broken/journal.jsonl": "not json\n",
      "runs/newer/journal.jsonl": '{"type":"run","version":99,"release":"9.0.0"}\n',
      "store.duckdb": "not a database",
    });
    const { runs, notices } = await page({ view: "runs" }, copy);
    expect(runs).toMatchObject([{ name: "comparison", trials: 12, planned: 12, running: false }]);
    expect(notices).toEqual(
      [/Cannot read .*store.duckdb/, /"broken".*damaged/, /"newer".*Upgrade/].map((text) =>
        expect.stringMatching(text),
      ),
    );
  });

  it("says how to start where there is no store, and makes none", async () => {
    const absent = join(tempFolder(), "absent");
    expect((await page({ view: "runs" }, absent)).start[0].command).toMatch(/compare --control/);
    await expect(writeDashboard({ store: absent, out: join(absent, "a.html") })).rejects.toThrow(/no run to show/);
    expect(existsSync(absent)).toBe(false);
  });
});

describe("pages", () => {
  it("give the command's comparison, and lead from each flip to its two siblings", async () => {
    const { answer, summary, findings } = await page({ view: "compare", run: "comparison" });
    expect({ answer, summary }).toEqual({
      answer: made.comparison?.report.answer,
      summary: made.comparison?.report.summary,
    });
    expect(findings.map(({ leads }) => leads.map(({ label }) => label))).toEqual([
      ["retry-queue"],
      ["merge-ranges", "parse-dates"],
      ["cache-keys", "split-bill"],
    ]);
    expect(await page(findings[0].leads[0].to)).toMatchObject({
      row: { harness: "plain", task: "retry-queue", passed: true },
      siblings: [{ trial: findings[0].leads[0].to.beside, harness: "checked", passed: false }],
    });
  });

  it("lead from the gate's cost check to tokens where it judged tokens", async () => {
    const rows = ["x", "y", "z"].map((task) => `a,m,${task},1,100,${task === "x" ? 1 : ""}\nb,m,${task},1,200,\n`);
    const at = await storeOf(`harness,model,task,passed,tokens,cost_usd\n${rows.join("")}`);
    const { findings } = await page({ view: "gate", run: "t", control: "a", treatment: "b" }, at);
    const cost = findings.find(({ title }) => title.startsWith("Cost"));
    expect(cost.leads.map(({ detail }) => detail)).toEqual(Array(3).fill("100 → 200 tokens"));
  });

  it("choose defaults for an import, and let a choice that the model lacks give way", async () => {
    const attribution = await page({ view: "attribution", run: "table" });
    expect(attribution.findings.map(({ title }) => title)).toEqual(["planner", "checklist"]);
    const arms = ["a,m1", "b,m1", "c,m1", "c,m2", "d,m2"];
    const at = await storeOf(
      `harness,model,task,passed,timed_out\n${arms.map((arm) => `${arm},x,1,0\n${arm},y,0,1\n`).join("")}`,
    );
    const chosen = async (asking: object) =>
      (await page({ view: "gate", run: "t", ...asking }, at)).choices.map(({ value }) => value);
    expect(await chosen({})).toEqual(["a", "b", "m1", "passed", "these-tasks"]);
    expect(await chosen({ control: "d" })).toEqual(["d", "c", "m2", "passed", "these-tasks"]);
    expect(await chosen({ control: "a", model: "m2" })).toEqual(["c", "d", "m2", "passed", "these-tasks"]);
    expect((await page({ view: "run", run: "t" }, at)).views).toMatchObject({
      compare: null,
      attribution: expect.stringMatching(/ablate/),
      transfer: expect.stringMatching(/sweep/),
      patterns: expect.stringMatching(/no trajectories/),
    });
  });

  it("compare the arms that have a cost, as the command does, and name the rest", async () => {
    const arms = ["a,m1,", "b,m1,1", "c,m1,2", "d,m1,0", "a,m2,", "b,m2,1", "c,m2,2"];
    const at = await storeOf(
      `harness,model,cost_usd,task,passed\n${arms.map((arm) => `${arm},x,1\n${arm},y,0\n`).join("")}`,
    );
    const asking = { run: "t", metric: "cost_usd" };
    const { answer, notes } = await page({ view: "compare", ...asking }, at);
    const { report } = await compare({ from: "t", store: at, model: "m1", control: "b", metric: "cost_usd" });
    expect({ answer, notes }).toEqual({ answer: report.answer, notes: report.notes });
    expect(notes).toContain("Left out, with no cost_usd to compare with b's: a and d.");
    expect((await page({ view: "transfer", ...asking }, at)).title).toMatch(/c against b/);

    const across = await page({ view: "compare", run: "t", control: "b@m1", treatment: "b@m2" }, at);
    expect(across.title).toBe("Comparison: b@m2 against b@m1");
    const moved = await page({ view: "compare", run: "t", control: "d", model: "m2" }, at);
    expect(moved.notes[0]).toBe('Control: "d" is not among the choices here, so "a" is shown.');
  });

  it("open a leaderboard's run on its own answer", async () => {
    const at = tempFolder();
    const { options, close } = await openProject(at);
    onTestFinished(close);
    const { control, treatment, ...settings } = options;
    const asked = { harness: [control, treatment], taskName: "parse-dates", metric: "reward", name: "ranked" };
    const { report } = await leaderboard({ ...settings, ...asked });
    const { ownView } = await page({ view: "run", run: "ranked" }, at);
    expect((await page({ view: ownView, run: "ranked" }, at)).answer).toBe(report.answer);
  });

  it.each([
    [{ view: "sql" }, /no view "sql"/],
    [{ view: "grid" }, /names no run/],
    [{ view: "grid", run: "../runs/comparison" }, /no run "..\/runs/],
    [{ view: "trial", run: "table", trial: "' OR 1=1 --" }, /no finished trial/],
    [{ view: "compare", run: "comparison", control: "plian" }, /Did you mean "plain"/],
    [{ view: "compare", run: "comparison", metric: "luck" }, /no metric "luck"/],
  ])("answer %j with a problem", async (query, problem) => {
    expect(await ask(query)).toMatchObject({ problem: expect.stringMatching(problem) });
  });
});

describe("the single file", () => {
  it("holds no secret or local path, and all that its leads point to", async () => {
    const out = join(tempFolder(), "new", "a.html");
    expect(await writeDashboard({ store, out, from: "comparison" })).toMatchObject({
      runs: ["comparison"],
      trajectories: 12,
      leftOut: 0,
    });
    const replies = repliesIn(out);
    const text = JSON.stringify(replies);
    for (const hidden of [SECRET, store]) {
      expect(readFileSync(journalPath(store, "comparison"), "utf8")).toContain(hidden);
      expect(text).not.toContain(hidden);
    }
    expect(text).toContain("six times seven.\\nThe answer is ".repeat(10));
    expect(text).not.toContain("six times seven.\\nThe answer is ".repeat(150));
    expect(text).toMatch(/"diff":"[^"]*note\.txt.*?\+\[secret-\d+\]/);
    const leads = Object.values(replies).flatMap((reply) => reply.page?.findings?.flatMap(({ leads }) => leads) ?? []);
    expect(leads.length).toBeGreaterThan(10);
    for (const { to } of leads) {
      for (const trial of [to.trial, to.beside]) expect(replies[queryKey({ ...to, trial })].page.trial).toBe(trial);
    }
  });

  it("keeps its links when names are redacted, and keeps to its size", async () => {
    const lines = Array.from({ length: 400 }, (_, task) => `t${task},old,1\nt${task},${SECRET},0\n`);
    const folder = writeFiles(tempFolder(), { "t.csv": `task,harness,passed\n${lines.join("")}` });
    const [at, out] = [join(folder, "store"), join(folder, "a.html")];
    await importResults(join(folder, "t.csv"), { store: at, name: SECRET });
    const { bytes, notices } = await writeDashboard({ store: at, out, maxMb: 0.3 });
    expect(bytes).toBeLessThanOrEqual(300_000);
    expect(notices.at(-1)).toMatch(/Left out for size/);
    const replies = repliesIn(out);
    expect(JSON.stringify(replies)).not.toContain(SECRET.slice(0, 12));
    const run = replies["view=runs"].page.runs[0].name;
    const { to } = replies[queryKey({ view: "compare", run })].page.findings[0].leads[0];
    expect(replies[queryKey(to)].page.row.harness).toBe("old");
  });

  it("never replaces a file of the store, even through a link", async () => {
    const copy = copyOfStore();
    const link = join(tempFolder(), "link");
    symlinkSync(join(copy, "runs"), link);
    for (const out of [join(copy, "store.duckdb"), join(link, "comparison", "journal.jsonl")]) {
      await expect(writeDashboard({ store: copy, out })).rejects.toThrow(/part of the store/);
    }
    await expect(writeDashboard({ store: copy, out: copy })).rejects.toThrow(/is a folder/);
  });
});
