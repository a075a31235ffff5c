import { mkdir, mkdtemp, readFile, rm, writeFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { afterAll, beforeAll, expect, test } from "vitest";
import { studyDiagnosis } from "../../../experiments/questions/diagnose.js";
import { importResults } from "../../../experiments/results/import-results.js";
import { diagnose } from "../../../reports/answers.js";
import { toAtif } from "../../../store/formats/atif/write.js";
import { change, runTests, trajectory } from "./scripted.js";

let root: string;
let options: { from: string; store: string };

beforeAll(async () => {
  root = await mkdtemp(join(tmpdir(), "diagnose-"));
  options = { from: join(root, "trials"), store: join(root, "store") };
  await mkdir(options.from);
  const fix = change("a.js", "x", "y");
  for (const { trial, row, events } of [
    trajectory([fix], { task: "one", harness: "hasty", passed: false, reward: 0 }),
    trajectory([fix, runTests(0)], { task: "two", harness: "careful", reward: 1 }),
  ]) {
    const atif = toAtif({ id: trial, row, events, startedAt: null, testsPassed: null, testsFailed: null });
    await writeFile(join(options.from, `${trial}.json`), JSON.stringify(atif));
  }
  await writeFile(join(options.from, "broken.traj.json"), '{"messages": [');
});
afterAll(() => rm(root, { recursive: true, force: true }));

test("the report has the evidence and a chart, and names a broken file while the others load", async () => {
  const { finding, report, reportPath } = await diagnose(options);
  expect(finding?.trajectories).toBe(2);
  expect(report.answer).toContain("no pattern is clearly more common");
  expect(report.notes.join("\n")).toMatch(/broken\.traj\.json.*associations/s);
  expect(await readFile(reportPath, "utf8")).toContain("nothing was run after it");
  expect(await readFile(join(dirname(reportPath), "patterns.svg"), "utf8")).toContain("untested-edit");
});

test("a stored run gives the same patterns as its files", async () => {
  await importResults(options.from, { store: options.store, name: "kept" });
  const named = async (from: string) =>
    (await studyDiagnosis({ ...options, from })).finding.patterns.map(({ name }) => name);
  expect(await named("kept")).toEqual(["untested-edit", "false-claim"]);
  expect(await named(options.from)).toEqual(["untested-edit", "false-claim"]);
});

test("a harness selects trials, and a mistyped one is refused", async () => {
  expect((await studyDiagnosis({ ...options, harness: "careful" })).finding).toMatchObject({
    trajectories: 1,
    patterns: [],
  });
  await expect(studyDiagnosis({ ...options, harness: "carful" })).rejects.toThrow(/careful/);
});

test("a table of outcomes is said to have no trajectories", async () => {
  const from = join(root, "outcomes.csv");
  await writeFile(from, "task,harness,passed\na,h,1\n");
  await expect(diagnose({ ...options, from })).rejects.toThrow(/has no trajectories/);
});
