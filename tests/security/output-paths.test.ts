import { existsSync, linkSync, mkdirSync, readFileSync, renameSync, rmSync, symlinkSync } from "node:fs";
import { describe, expect, it } from "vitest";
import { exportResults, gate, makeTasks, writeDashboard } from "../../index.js";
import { outputGuard } from "../../store/output-guard.js";
import { folderOf } from "../store/formats/files.js";

const TABLE = "task,harness,passed\na,old,1\na,new,1\nb,old,0\nb,new,1\n";
const JOURNAL = "store/runs/r/journal.jsonl";

async function setting(): Promise<(path: string) => string> {
  const folder = await folderOf({
    [JOURNAL]: "journal",
    "store/holdout-ledger.jsonl": "ledger",
    "store/reports/r/compare/report.md": "report",
    "other/store.duckdb": "database",
    "in/results.csv": TABLE,
  });
  // Not joined, so that a `..` reaches the guard.
  return (path) => `${folder}/${path}`;
}

describe("an output path", () => {
  it.each([
    JOURNAL,
    "store/holdout-ledger.jsonl",
    "store/split.jsonl",
    "store/store.duckdb.wal",
    "store/runs/new/journal.jsonl",
    "store/reports/r/compare/report.md",
    "in/../store/./runs//r/journal.jsonl",
    "other/store.duckdb",
    "project/.harness-lab/work/facts.jsonl",
  ])("may not be %s", async (out) => {
    const at = await setting();
    expect(() => outputGuard(at("store"))(at(out))).toThrow("part of the store");
  });

  it.each(["store/results.csv", "store/reports/results.csv", "store-2/runs/a.csv", "in/new.csv"])(
    "may be %s",
    async (out) => {
      const at = await setting();
      expect(() => outputGuard(at("store"), [at("in")])(at(out))).not.toThrow();
    },
  );

  it("may not lead into the store by a link of any kind", async () => {
    const at = await setting();
    symlinkSync(at(JOURNAL), at("soft"));
    symlinkSync("store/split.jsonl", at("dangling"));
    symlinkSync(at("store"), at("folder"));
    linkSync(at("store/holdout-ledger.jsonl"), at("hard"));
    renameSync(at("store/runs"), at("disk"));
    symlinkSync(at("disk"), at("store/runs"));
    for (const out of ["soft", "dangling", "folder/holdout-ledger.jsonl", "hard", "disk/r/journal.jsonl"]) {
      expect(() => outputGuard(at("store"))(at(out)), out).toThrow("part of the store");
    }
  });
});

describe("commands", () => {
  it("leave the store's files as they are", async () => {
    const at = await setting();
    const [store, from, out] = [at("store"), at("in/results.csv"), at("store/holdout-ledger.jsonl")];
    await expect(exportResults({ store, from, format: "parquet", out })).rejects.toThrow("part of the store");
    await expect(writeDashboard({ store, out })).rejects.toThrow("part of the store");
    await expect(exportResults({ store, from, format: "atif", out: at("store/campaigns") })).rejects.toThrow(
      "part of the store",
    );
    await expect(makeTasks({ store, git: at("in"), testCommand: "true", out: at("store/runs") })).rejects.toThrow(
      "part of the store",
    );
    expect([readFileSync(out, "utf8"), existsSync(at("store/campaigns"))]).toEqual(["ledger", false]);
  });

  it("do not export over a file that they read, by whatever name", async () => {
    const at = await setting();
    symlinkSync(at("in/results.csv"), at("soft.csv"));
    linkSync(at("in/results.csv"), at("hard.csv"));
    for (const from of ["in", "in/results.csv", "soft.csv"]) {
      for (const out of ["in/results.csv", "soft.csv", "hard.csv"]) {
        const options = { store: at("store"), from: at(from), format: "csv", out: at(out) } as const;
        await expect(exportResults(options)).rejects.toThrow("would overwrite");
      }
    }
    expect(readFileSync(at("in/results.csv"), "utf8")).toBe(TABLE);
  });

  it("do not export trajectories over those that they read", async () => {
    const at = await setting();
    mkdirSync(at("all"));
    const options = { store: at("store"), format: "atif", out: at("all/atif") } as const;
    await exportResults({ ...options, from: at("in") });
    await expect(exportResults({ ...options, from: at("all") })).rejects.toThrow("would overwrite");
  });

  it("write no report or summary through a link", async () => {
    const at = await setting();
    const options = { store: at("fresh"), from: at("in/results.csv"), control: "old", treatment: "new" };
    const { reportPath, summaryPath } = await gate(options);
    for (const path of [reportPath, summaryPath]) {
      rmSync(path);
      symlinkSync(options.from, path);
    }
    await gate(options);
    expect(readFileSync(options.from, "utf8")).toBe(TABLE);
    expect(readFileSync(summaryPath, "utf8")).toContain("Gate");
  });
});
