import { appendFileSync, readdirSync, readFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { describe, expect, it } from "vitest";
import { readSource } from "../../../experiments/results/source.js";
import { ablate, compare, exportResults, gate, importResults, runBenchmark, sweep } from "../../../index.js";
import { writeFiles } from "../../support/files.js";
import { liveSetting, REFUSED, storedTrials, tableSetting } from "./setting.js";

const ARMS = { old: () => 0, new: () => 1 };

describe("import", () => {
  it("adds nothing the second time, and only the rest of a source that has grown", async () => {
    const { from, store } = tableSetting(3, ARMS);
    expect(await importResults(from, { store })).toMatchObject({ run: "results", trials: 6, added: 6 });
    expect(await importResults(from, { store })).toMatchObject({ run: "results", trials: 6, added: 0 });
    appendFileSync(from, "task-0,old,1\ntask-9,new,\n");
    expect(await importResults(from, { store })).toMatchObject({ run: "results", trials: 8, added: 2 });
    expect(await storedTrials(store)).toBe(8);
  });

  it.each([
    ["token counts that are not whole", "task,harness,passed,tokens\na,old,1,10.25\n"],
    ["one id for every repeat", "task,harness,passed,trial_id\na,old,1,x\na,old,0,x\n"],
  ])("adds nothing the second time of a table with %s", async (_, table) => {
    const { folder, from, store } = tableSetting(0, {});
    writeFiles(folder, { "results.csv": table });
    const first = await importResults(from, { store });
    expect(await importResults(from, { store })).toEqual({ ...first, added: 0 });
  });

  it("stores nothing of a table with one bad value, and names its row and column", async () => {
    const { from, store } = tableSetting(3, ARMS);
    appendFileSync(from, "task-9,new,maybe\n");
    await expect(importResults(from, { store })).rejects.toThrow(/row 8, column "passed"/);
    expect(await storedTrials(store)).toBe(0);
  });

  it("keeps a corrected table apart from the first, and refuses to mix them under one name", async () => {
    const { folder, from, store } = tableSetting(1, ARMS);
    await importResults(from, { store });
    writeFiles(folder, { "results.csv": "task,harness,passed,category\nfresh,old,1,\ntask-0,old,0,bugs\n" });
    await expect(importResults(from, { store, name: "results" })).rejects.toThrow("Nothing was imported");
    expect(await storedTrials(store)).toBe(2);
    expect((await importResults(from, { store })).run).toMatch(/^results-\w{6}$/);
  });
});

describe("export", () => {
  it("reads back to the same answer in every format", async () => {
    const { options, folder, store } = await liveSetting(4, ({ task, prompt }) =>
      task === 4 && prompt === "NEW" ? REFUSED : task === 1 || prompt === "NEW",
    );
    const live = await compare(options);
    expect(live.finding?.ungraded.treatment).toBe(1);
    for (const format of ["csv", "parquet", "atif"] as const) {
      const out = join(folder, "out", format);
      expect(await exportResults({ from: "run", store, format, out })).toMatchObject({ out, format, trials: 8 });
      expect((await compare({ from: out, store, control: "old" })).finding).toEqual(live.finding);
    }
  });

  it("does not overwrite its source", async () => {
    const { from, store } = tableSetting(1, ARMS);
    await expect(exportResults({ from, store, format: "csv", out: from })).rejects.toThrow("would overwrite");
  });
});

describe("hostile labels", () => {
  const [control, treatment] = ["=cmd|'/c calc'!A1", "<script>alert(1)</script>"];
  const [model, component] = ["x'); DROP TABLE attempts; --", "<img src=x>"];

  function hostileTable() {
    const { folder, from, store } = tableSetting(0, {});
    const rows = [model, "<b>other</b>"].flatMap((on) =>
      ["../../up", "@SUM(1)", "![x](y)", "a|b"].flatMap((task) =>
        [control, treatment].map((harness, at) => `${task},${harness},${on},${at},<i>kind</i>,${at}\n`),
      ),
    );
    writeFiles(folder, { "results.csv": `task,harness,model,passed,category,${component}\n${rows.join("")}` });
    return { folder, from, store };
  }

  it("stay text in every report and chart", async () => {
    const { from, store } = hostileTable();
    const asked = { from, store, control, treatment, model };
    const answers = [
      await compare(asked),
      await gate(asked),
      await ablate({ ...asked, components: [component] }),
      await sweep({ ...asked, model: [], sourceModel: model }),
      await runBenchmark({ from, store }),
    ];
    for (const folder of answers.map(({ reportPath }) => dirname(reportPath))) {
      const text = readdirSync(folder)
        .map((name) => readFileSync(join(folder, name), "utf8"))
        .join("");
      expect(text).toMatch(/&lt;(script|img)/);
      expect(text).not.toMatch(/<(script|img|b|i)\b/);
      expect(readFileSync(join(folder, "report.md"), "utf8")).not.toMatch(/!\[x\]\(|cmd\||a\|b/);
    }
  });

  it("pass unchanged through the store and every export, and start no formula", async () => {
    const { folder, from, store } = hostileTable();
    const labels = async (source: string) =>
      (await readSource(source, { store })).rows
        .map((row) => JSON.stringify([row.task, row.harness, row.model]))
        .sort();
    const { run } = await importResults(from, { store });
    for (const format of ["csv", "parquet", "atif"] as const) {
      const { out } = await exportResults({ from: run, store, format, out: join(folder, format) });
      expect(await labels(out)).toEqual(await labels(from));
    }
    expect(readFileSync(join(folder, "csv"), "utf8")).not.toMatch(/(^|,)"?[=@]/m);
  });
});
