import { expect, test } from "vitest";
import { readResults } from "../../../store/formats/read.js";
import { realData } from "./files.js";

function tally(names: string[]): Record<string, number> {
  const counts: Record<string, number> = {};
  for (const name of names) counts[name] = (counts[name] ?? 0) + 1;
  return counts;
}

test("two Harbor jobs have their published counts", async (context) => {
  const { rows } = await readResults(realData("harbor-jobs.tar.gz", context));
  expect(tally(rows.map((row) => `${row.harness} ${row.passed}`))).toEqual({
    "terminus-2 true": 234,
    "terminus-2 false": 142,
    "terminus-2 null": 4,
    "terminus-kira-env-bootstrap true": 286,
    "terminus-kira-env-bootstrap false": 94,
  });
});

test("the Terminal-Bench 2 table reads whole", async (context) => {
  const { rows, warnings } = await readResults(realData("terminal-bench-2.csv", context));
  expect([rows.length, new Set(rows.map((row) => row.task)).size]).toEqual([32_803, 89]);
  expect(warnings).toEqual([expect.stringContaining('"WOZCODE" and "WozCode"')]);
});

test("mini-swe-agent's trajectories have the outcomes and steps of their table", async (context) => {
  const { rows, warnings } = await readResults(realData("mini-swe-agent", context));
  expect([tally(rows.map((row) => String(row.passed))), warnings]).toEqual([{ true: 30, false: 30 }, []]);
  expect(rows.map((row) => row.toolCalls)).toEqual(rows.map((row) => row.extra.steps));
});

test("Harbor's ATIF samples are two trials, one of them continued", async (context) => {
  const { rows } = await readResults(realData("atif", context));
  expect(rows.map((row) => `${row.harness} ${row.tokens}`)).toEqual(["terminus-2 8832", "openhands 300"]);
});

test("an old Inspect log's samples add up to its own token total", async (context) => {
  const { rows } = await readResults(realData("inspect", context));
  expect([rows.length, rows.reduce((sum, row) => sum + (row.tokens ?? 0), 0)]).toEqual([10, 640]);
});
