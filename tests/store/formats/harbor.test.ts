import { join } from "node:path";
import { expect, test } from "vitest";
import { readResults } from "../../../store/formats/read.js";
import { tarGzOf, zipOf } from "./archives.js";
import { folderOf, read } from "./files.js";

function trial(name: string, changes: object = {}): object {
  return {
    trial_name: name,
    task_name: "sort",
    task_checksum: "abc",
    agent_info: { name: "terminus", version: "2", model_info: { name: "m" } },
    agent_result: { n_input_tokens: 100, n_cache_tokens: 60, n_output_tokens: 10, cost_usd: 0.5 },
    verifier_result: { rewards: { reward: 1 } },
    started_at: "2026-01-01T10:00:00",
    finished_at: "2026-01-01T10:01:00",
    ...changes,
  };
}

const JOB = {
  "job/result.json": { n_total_trials: 3 },
  "job/a/result.json": trial("a", { started_at: "2026-01-01T11:00:30+01:00", task_name: "org/sort" }),
  "job/b/result.json": trial("b", { exception_info: { exception_type: "AgentTimeoutError" } }),
  "job/b/verifier/ctrf.json": { results: { summary: { passed: 4, failed: 0 } } },
  "job/b/agent/trajectory.json": {
    schema_version: "ATIF-v1.2",
    agent: { name: "terminus" },
    steps: [{ source: "agent", message: "x".repeat(20_000), tool_calls: [{ tool_call_id: "1", function_name: "ls" }] }],
  },
  "job/c/result.json": trial("c", {
    task_name: "parse",
    started_at: "2026-01-02T00:00:00Z",
    agent_result: { n_input_tokens: 0, n_output_tokens: 0, cost_usd: 0 },
    verifier_result: null,
  }),
};

test.each([
  ["a folder of jobs", async () => readResults(await folderOf(JOB))],
  ["a job's result file", async () => readResults(join(await folderOf(JOB), "job/result.json"))],
  ["a .tar.gz", async () => read("jobs.tar.gz", await tarGzOf({ ...JOB, "job/a/._result.json": "\0" }))],
  ["a .zip", () => read("jobs.zip", zipOf(Object.entries(JOB)))],
])("reads %s", async (_, reading) => {
  const { format, rows, warnings, details } = await reading();
  expect([format, warnings]).toEqual(["harbor", []]);
  expect(rows).toMatchObject([
    { task: "sort", repeat: 1, passed: true, error: "AgentTimeoutError", stopReason: "time_limit", toolCalls: 1 },
    { task: "sort", repeat: 2, harness: "terminus", model: "m", tokens: 110, costUsd: 0.5, seconds: 30 },
    { task: "parse", repeat: 1, passed: null, reward: null, tokens: null, costUsd: null, error: "no reward" },
  ]);
  expect(await details(0)).toMatchObject({
    id: "b",
    startedAt: "2026-01-01T10:00:00.000Z",
    testsPassed: 4,
    events: [{ kind: "model_call" }, { kind: "tool_call" }],
  });
});

test("reads one trial", async () => {
  expect((await readResults(join(await folderOf(JOB), "job/b"))).rows).toHaveLength(1);
});

test("names broken files, copies, unfinished trials and changed tasks, and loads the rest", async () => {
  const folder = await folderOf({
    ...JOB,
    "job/b/agent/trajectory.json": "{",
    "job/d/result.json": '{"trial_name": "d", ',
    "job/e/result.json": trial("e", { task_checksum: "other" }),
    "job/f/result.json": trial("e"),
    "job/g/agent/trajectory.json": JOB["job/b/agent/trajectory.json"],
  });
  const { rows, warnings } = await readResults(folder);
  expect(rows).toHaveLength(4);
  expect(warnings).toEqual(
    [/b.agent.trajectory/, /d.result/, /no finished.*g.agent/, /copies.*f.result/, /more than one version.*sort/].map(
      (pattern) => expect.stringMatching(pattern),
    ),
  );
});

test("names a trial that never started its agent, and results of other tools", async () => {
  const folder = await folderOf({ ...JOB, "job/config.json": {}, "job/d/config.json": {}, "tb/results.json": {} });
  const { warnings } = await readResults(folder);
  expect(warnings).toEqual([expect.stringMatching(/no finished Harbor trial: \S+d.config\.json, \S+results\.json\.$/)]);
});

test("jobs of one agent with different settings are kept apart, can be named by their folders, and are pooled only on request", async () => {
  const folder = await folderOf({
    "high/a/result.json": trial("a", { config: { agent: { kwargs: { effort: "high" } } } }),
    "low/b/result.json": trial("b"),
  });
  expect((await readResults(folder)).warnings).toEqual([
    expect.stringMatching(/kept apart as terminus@2\+\w{6}, terminus@2\+\w{6}\./),
  ]);
  const pooled = await readResults(folder, { columns: { harness: "agent" } });
  expect(pooled.rows.map((row) => row.harness)).toEqual(["terminus", "terminus"]);
  const { rows } = await readResults(folder, { columns: { harness: "job" } });
  expect(rows.map((row) => row.harness)).toEqual(["high", "low"]);
});

test("among several rewards none is guessed", async () => {
  const result = trial("a", { verifier_result: { rewards: { tests: 1, style: 0.5 } } });
  const unchosen = await read("result.json", result);
  expect(unchosen.rows).toMatchObject([{ passed: null, error: expect.stringContaining("--column reward=tests") }]);
  const chosen = await read("result.json", result, { columns: { reward: "tests" } });
  expect(chosen.rows).toMatchObject([{ passed: true, extra: { style: 0.5 } }]);
});

test("two organisations' tasks of one name stay apart", async () => {
  const files = {
    "a/result.json": trial("a", { task_name: "x/t" }),
    "b/result.json": trial("b", { task_name: "y/t" }),
  };
  expect((await readResults(await folderOf(files))).rows.map((row) => row.task)).toEqual(["x/t", "y/t"]);
});

test("an archive that was cut short is refused", async () => {
  await expect(read("jobs.tar.gz", (await tarGzOf(JOB)).subarray(0, -30))).rejects.toThrow("cut-off");
});
