import { readdirSync, readFileSync, rmSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, it } from "vitest";
import { MANIFEST_VERSION } from "../../candidates/manifest.js";
import { queryStore } from "../../store/database/query.js";
import { MIGRATIONS } from "../../store/database/schema.js";
import { JOURNAL_VERSION } from "../../store/journal/records.js";
import { CAMPAIGN_VERSION } from "../../store/newer.js";
import { databasePath, journalPath } from "../../store/paths.js";
import { viewStore } from "../../store/store-view.js";
import { STATE_VERSION } from "../../work/run/state.js";
import { fixturesOf, unpack } from "./fixtures.js";

type Row = Record<string, unknown>;

/** The columns that the table had then. A later format may have more. */
function readAsOf(store: string, table: string, rows: Row[]): Promise<Row[]> {
  const columns = Object.keys(rows[0] ?? {}).map((name) => `"${name}"`);
  return queryStore(store, `SELECT ${columns.join(", ") || "*"} FROM ${table} ORDER BY ALL`);
}

it("every version of every format has a fixture", () => {
  const read = (...path: string[]) => readFileSync(join(...path), "utf8");
  const stores = fixturesOf("store").map(unpack);
  const found = {
    store: stores.map(({ expected }) => expected.tables.store_version[0].version),
    journal: stores.map(({ store }) => JSON.parse(read(journalPath(store, "forked")).split("\n")[0]).version),
    manifest: stores.map(({ expected }) => expected.candidates[0].manifest.version),
    campaign: stores.map(({ store }) => JSON.parse(read(store, "campaigns/campaign.json")).version),
    work: fixturesOf("work").map(
      (name) => JSON.parse(read(unpack(name).project, ".harness-lab/work/runs/1/run.json")).version,
    ),
  };
  const latest = {
    store: MIGRATIONS.length,
    journal: JOURNAL_VERSION,
    manifest: MANIFEST_VERSION,
    campaign: CAMPAIGN_VERSION,
    work: STATE_VERSION,
  };
  for (const [format, version] of Object.entries(latest)) {
    const all = Array.from({ length: version }, (_, index) => index + 1);
    expect([...new Set(found[format])], `Versions of the ${format}. See docs/development.md`).toEqual(all);
  }
});

describe.each(fixturesOf("store"))("%s", (name) => {
  it("gives every row of every table and view", async () => {
    const { store, expected } = unpack(name);
    const { store_version: _, ...tables } = expected.tables as Record<string, Row[]>;
    for (const [table, rows] of Object.entries(tables)) expect(await readAsOf(store, table, rows), table).toEqual(rows);
    for (const [column, value] of Object.entries({ status: "ungraded", attempt: 2, fork_step: 3, run: "imported" }))
      expect(tables.trials.map((row) => row[column])).toContain(value);
  });

  it("is rebuilt from its journals alone, but for the import", async () => {
    const { store, expected } = unpack(name);
    rmSync(databasePath(store));
    for (const table of ["trials", "events", "arms", "notes"]) {
      const rows = expected.tables[table].filter(({ run }) => run !== "imported");
      expect(await readAsOf(store, table, rows), table).toEqual(rows);
    }
  });

  it("gives the dashboard's reader every trial and event", async () => {
    const { store, expected } = unpack(name);
    const { trials, events, runs } = expected.tables;
    const view = viewStore(store);
    const listed = await view.runs();
    expect([listed.runs.map((run) => run.name).sort(), listed.notices]).toEqual([runs.map(({ run }) => run), []]);
    for (const { run } of runs) {
      const { rows, trials: ids } = await view.run(run);
      const details = await view.details(run, ids);
      const seen = rows.map(({ task, passed, tokens }, at) => [
        ids[at],
        [task, passed, tokens, details.get(ids[at])?.events],
      ]);
      const eventsOf = (id: string) => events.flatMap(({ trial, data }) => (trial === id ? JSON.parse(data) : []));
      const stored = trials
        .filter((row) => row.run === run)
        .map(({ trial, task, passed, tokens }) => [trial, [task, passed, tokens, eventsOf(trial)]]);
      expect(Object.fromEntries(seen)).toEqual(Object.fromEntries(stored));
    }
    const { candidates, notices } = view.candidates();
    expect([candidates.length, notices]).toEqual([readdirSync(join(store, "candidates")).length, []]);
    expect(await view.experience()).toHaveLength(expected.tables.experience.length);
  });
});
