import { join } from "node:path";
import { expect, test } from "vitest";
import { importResults } from "../../experiments/results/import-results.js";
import { readResults } from "../../store/formats/read.js";
import { viewStore } from "../../store/store-view.js";
import { readRun } from "../../store/stored-runs.js";
import { folderOf } from "./formats/files.js";

test("the commands and the dashboard read back the rows that were imported, half a surrogate pair included", async () => {
  const records = [
    { task: "b", harness: "h", reward: 0.1 + 0.2, tokens: Number.MAX_SAFE_INTEGER, note: "a\ud800b" },
    { task: "a", harness: "h", reward: null, error: "no reward" },
  ];
  const folder = await folderOf({ "t.json": records });
  const store = join(folder, "store");
  await importResults(join(folder, "t.json"), { store });
  const run = await readRun(store, "t");
  expect(run.rows).toEqual((await readResults(join(folder, "t.json"))).rows);
  expect(run.rows[0]?.extra).toEqual({ note: "a\ud800b" });
  expect(await viewStore(store).run("t")).toMatchObject({ ...run, overview: { trials: 2, passed: 0, ungraded: 1 } });
});
