import { spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, it } from "vitest";
import { queryStore } from "../../index.js";
import { withDatabase } from "../../store/database/database.js";
import { ingest } from "../../store/database/ingest.js";
import { MIGRATIONS } from "../../store/database/schema.js";
import { databasePath } from "../../store/paths.js";
import { openLab, solver } from "../experiments/run/lab.js";
import { tempFolder } from "../support/files.js";

const LATER = [...MIGRATIONS, "ALTER TABLE runs ADD COLUMN remark VARCHAR DEFAULT 'migrated'"];

describe("the store", () => {
  it("takes a journal in once, and is rebuilt from it if lost", async () => {
    const lab = await openLab(solver);
    await lab.run();
    const everything = async () => [
      await lab.query("FROM trials ORDER BY trial"),
      await lab.query("FROM events ORDER BY trial, seq"),
    ];
    const before = await everything();
    expect(before[0]).toHaveLength(4);
    await ingest(lab.options.store, ["trial-run"]);
    expect(await everything()).toEqual(before);
    rmSync(databasePath(lab.options.store));
    expect(await everything()).toEqual(before);
  });

  it("is migrated with its rows, and once newer is refused untouched", async () => {
    const lab = await openLab(solver, 1);
    await lab.run();
    const { store } = lab.options;
    const read = async (db) =>
      (await db.runAndReadAll("SELECT remark, (SELECT count(*)::INT FROM trials) FROM runs")).getRows();
    expect(await withDatabase(store, "read", read, LATER)).toEqual([["migrated", 2]]);
    const bytes = readFileSync(databasePath(store));
    await expect(lab.query("FROM trials")).rejects.toThrow(/has format \d+, and this harness-lab reads up to/);
    await expect(lab.run({ name: "another" })).rejects.toThrow(/Upgrade/);
    expect(readFileSync(databasePath(store)).equals(bytes)).toBe(true);
  });

  it("is left at its version by a migration that fails", async () => {
    const lab = await openLab(solver, 1);
    await lab.run();
    const broken = [...MIGRATIONS, "DELETE FROM attempts; SELECT error('halfway')"];
    await expect(withDatabase(lab.options.store, "write", async () => {}, broken)).rejects.toThrow(/halfway/);
    expect(await lab.query("SELECT count(*) n FROM trials")).toEqual([{ n: 2 }]);
  });

  it("waits for another program's lock", async () => {
    const lab = await openLab(solver, 1);
    await lab.run();
    const hold = `const db = await (await import("@duckdb/node-api")).DuckDBInstance.create(process.argv[1]);
      console.log("held"); setTimeout(() => db.closeSync(), 400);`;
    const holder = spawn(process.execPath, ["--input-type=module", "-e", hold, databasePath(lab.options.store)]);
    await once(holder.stdout, "data");
    expect(await lab.query("SELECT count(*) n FROM trials")).toEqual([{ n: 2 }]);
  });

  it("keeps other runs readable when one journal is damaged, and names the damage", async () => {
    const lab = await openLab(solver, 1);
    await lab.run();
    await lab.run({ name: "sound" });
    writeFileSync(lab.journal, `${lab.journalText()}not json\n`);
    await expect(lab.run()).rejects.toThrow(/journal\.jsonl is damaged at byte \d+/);
    expect((await lab.run({ name: "sound", repeats: 2 })).rows).toHaveLength(4);
  });
});

describe("a query", () => {
  it("gives numbers as numbers, and creates no store", async () => {
    const store = join(tempFolder(), "none");
    const sql =
      "SELECT count(*) n, 1.5 d, sum(2::HUGEINT) h, [7::BIGINT] l, TIMESTAMP '2030-01-02 03:04:05' t FROM trials";
    expect(await queryStore(store, sql)).toEqual([{ n: 0, d: 1.5, h: null, l: [7], t: "2030-01-02T03:04:05.000Z" }]);
    expect(existsSync(store)).toBe(false);
  });

  it("cannot change the store, and explains bad SQL", async () => {
    const lab = await openLab(solver, 1);
    await lab.run();
    await expect(lab.query("DELETE FROM attempts")).rejects.toThrow(/read-only/);
    await expect(lab.query("SELECT pased FROM trials")).rejects.toThrow(/pased.*passed/s);
    expect(await lab.query("SELECT count(*) n FROM trials")).toEqual([{ n: 2 }]);
  });
});
