import { join } from "node:path";
import { expect, test } from "vitest";
import { readResults } from "../../../store/formats/read.js";
import { type Content, folderOf, read } from "./files.js";

function trial(task: string, attempt: number, resolved: boolean | null, changes: object = {}): object {
  return {
    id: `${task}-${attempt}`,
    trial_name: `${task}.${attempt}-of-3.job`,
    task_id: task,
    is_resolved: resolved,
    failure_mode: "unset",
    total_input_tokens: 900,
    total_output_tokens: 100,
    ...changes,
  };
}

const RUN = {
  results: ["alpha", "beta"].flatMap((task) => [1, 2, 3].map((attempt) => trial(task, attempt, attempt === 2))),
  resolved_ids: ["alpha", "beta"],
  unresolved_ids: ["alpha", "alpha", "beta", "beta"],
};

function runFolder(name: string, metadata: object = {}, kwargs: object = {}): Record<string, Content> {
  return {
    [`${name}/results.json`]: RUN,
    [`${name}/run_metadata.json`]: { agent_name: "terminus", model_name: "p/m", commit_hash: "unknown", ...metadata },
    [`${name}/tb.lock`]: { agent: { name: "terminus", extra_kwargs: kwargs } },
    [`${name}/alpha/alpha.1-of-3.job/results.json`]: trial("alpha", 1, false),
    [`${name}/alpha/alpha.1-of-3.job/agent-logs/episode-0/response.json`]: "Not JSON.",
  };
}

test("every attempt is a trial, though the file also lists ids as SWE-bench does", async () => {
  const { format, rows, warnings } = await read("run.json", RUN, { harness: "mine" });
  expect([format, warnings]).toEqual(["terminal-bench", []]);
  expect(rows.map((row) => `${row.harness} ${row.task} ${row.repeat} ${row.passed} ${row.tokens}`)).toEqual(
    ["alpha", "beta"].flatMap((task) => [1, 2, 3].map((repeat) => `mine ${task} ${repeat} ${repeat === 2} 1000`)),
  );
});

test.each([
  ["run", 6],
  ["run/results.json", 6],
  ["run/alpha/alpha.1-of-3.job/results.json", 1],
])("%s has %i trials, labelled by the run's metadata", async (path, trials) => {
  const { rows, warnings } = await readResults(join(await folderOf(runFolder("run")), path));
  expect(rows.map((row) => `${row.harness} ${row.model}`)).toEqual(Array(trials).fill("terminus p/m"));
  expect(warnings).toEqual([]);
});

test.each([
  ["agent_timeout", false, false],
  ["agent_timeout", true, true],
  ["context_length_exceeded", null, false],
  ["test_timeout", null, null],
  ["parse_error", null, null],
  ["agent_installation_failed", false, null],
  ["unknown_agent_error", false, null],
  ["unknown_agent_error", true, true],
])("%s with is_resolved %s is read as %s", async (mode, resolved, passed) => {
  const { rows, warnings } = await read("run.json", { results: [trial("a", 1, resolved, { failure_mode: mode })] });
  expect(rows).toMatchObject([{ passed, error: mode }]);
  expect(warnings).toEqual(passed === null ? [expect.stringContaining("counts them as failures")] : []);
});

test("two runs of an early release, whose trials have no ids and the same names, are no copies", async () => {
  const results = [1, 2, 3].map((attempt) => trial("a", attempt, false, { id: undefined }));
  const folder = await folderOf({ "a/results.json": { results }, "b/results.json": { results } });
  expect((await readResults(folder, { harness: "mine" })).rows).toHaveLength(6);
});

test("takes the agent's time and the test counts, and 0 tokens as unknown", async () => {
  const times = { agent_started_at: "2026-01-01T10:00:00+00:00", agent_ended_at: "2026-01-01T10:00:30+00:00" };
  const changes = { ...times, total_input_tokens: 0, total_output_tokens: 0, parser_results: { a: "passed" } };
  const { rows, details } = await read("run.json", { results: [trial("a", 1, true, changes)] });
  expect(rows).toMatchObject([{ seconds: 30, tokens: null }]);
  expect(await details(0)).toMatchObject({ testsPassed: 1, testsFailed: 0 });
});

test("runs at different commits or with different arguments are different arms", async () => {
  const arms = async (files: Record<string, Content>): Promise<string[]> => [
    ...new Set((await readResults(await folderOf(files))).rows.map((row) => row.harness)),
  ];
  const commits = { ...runFolder("a", { commit_hash: "1111111f" }), ...runFolder("b", { commit_hash: "2222222f" }) };
  expect(await arms(commits)).toEqual(["terminus@1111111", "terminus@2222222"]);
  expect(await arms({ ...runFolder("a"), ...runFolder("b", {}, { temperature: 1 }) })).toHaveLength(2);
  const unnamed = { ...runFolder("a", { model_name: null }), ...runFolder("b", { model_name: null }) };
  expect(await arms(unnamed)).toEqual(["terminus@a", "terminus@b"]);
  expect(await arms({ "old/results.json": RUN, "new/results.json": RUN })).toEqual(["new", "old"]);
});
