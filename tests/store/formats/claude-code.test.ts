import { expect, test } from "vitest";
import { readResults } from "../../../store/formats/read.js";
import { folderOf, read } from "./files.js";

const usage = (output: number): object => ({ input_tokens: 100, cache_read_input_tokens: 50, output_tokens: output });
const user = (content: unknown): object => ({ type: "user", sessionId: "s", message: { role: "user", content } });
const reply = (id: string, block: object, output = 10, model = "m"): object => ({
  type: "assistant",
  sessionId: "s",
  message: { id, model, content: [block], usage: usage(output) },
});
const said = (text: string): object => ({ type: "text", text });
const log = (...lines: object[]): string => lines.map((line) => JSON.stringify(line)).join("\n");

const WORK = [
  { type: "file-history-snapshot", snapshot: {} },
  user("Fix it."),
  reply("1", said("Looking."), 1),
  reply("1", { type: "tool_use", id: "t", name: "Bash", input: { command: "ls x" } }),
  user([{ type: "tool_result", tool_use_id: "t", is_error: true, content: "Exit code 2\nNo such file" }]),
];

test("the lines of one reply are one step, whose tokens count once", async () => {
  const { rows, details } = await read("s.jsonl", log(...WORK, reply("2", said("Done."))));
  expect(rows).toMatchObject([
    { task: "s", harness: "claude-code", model: "m", passed: null, tokens: 320, stopReason: "done" },
  ]);
  const { events } = await details(0);
  expect(events.map(({ kind }) => kind)).toEqual(["message", "model_call", "tool_call", "model_call", "finish"]);
  expect(events[2]).toMatchObject({ result: { process: { exitCode: 2 } } });
});

test("a subagent is no trial, and makes the session's tokens unknown", async () => {
  const delegating = log(user("Fix it."), reply("1", { type: "tool_use", id: "t", name: "Task", input: {} }));
  const { rows } = await readResults(
    await folderOf({ "s.jsonl": delegating, "s/subagents/agent-a1.jsonl": log(...WORK) }),
  );
  expect(rows).toMatchObject([{ task: "s", tokens: null }]);
});

test("a printed run gives its cost, time and limit", async () => {
  const result = { type: "result", subtype: "error_max_turns", total_cost_usd: 0.5, duration_ms: 1500 };
  const { rows } = await read("s.jsonl", log(...WORK, result));
  expect(rows).toMatchObject([{ costUsd: 0.5, seconds: 1.5, stopReason: "step_limit" }]);
});

test("a failure that ends in the endpoint's error is ungraded", async () => {
  const outage = { ...reply("2", said("API Error: 529"), 0, "<synthetic>"), isApiErrorMessage: true };
  const folder = await folderOf({ "s.jsonl": log(...WORK, outage), "outcomes.csv": "task,passed\ns,0" });
  expect((await readResults(folder)).rows).toMatchObject([{ passed: null, error: "APIError", model: "m" }]);
});
