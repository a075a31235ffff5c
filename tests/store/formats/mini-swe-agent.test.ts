import { join } from "node:path";
import { gzipSync } from "node:zlib";
import { describe, expect, test } from "vitest";
import { readResults } from "../../../store/formats/read.js";
import { bytes, folderOf, read } from "./files.js";

const usage = { prompt_tokens: 100, completion_tokens: 10, prompt_tokens_details: { cached_tokens: 40 } };
const said = (content: string): object => ({ role: "assistant", content, extra: { response: { usage } } });
const VERSION_1 = {
  info: { exit_status: "Submitted", model_stats: { instance_cost: 0.25 }, config: { model: { model_name: "p/m" } } },
  messages: [
    { role: "user", content: "Fix it" },
    said("Look.\n```bash\npytest\n```"),
    { role: "user", content: "<returncode>1</returncode>\n<output>\n1 failed\n</output>" },
    said("```bash\nls\n```\n```bash\npwd\n```"),
    { role: "user", content: "Please always provide EXACTLY ONE action" },
    said("```bash\nsleep 99\n```"),
    { role: "user", content: "The last command <command>sleep 99</command> timed out and has been killed." },
    said("```bash\necho COMPLETE_TASK_AND_SUBMIT_FINAL_OUTPUT\n```"),
    { role: "user", content: "diff" },
  ],
};

describe("trajectories", () => {
  test("version 1: each command is a tool call, and submitting is no pass", async () => {
    const { rows, details, warnings } = await read("a.traj.json.gz", gzipSync(bytes(VERSION_1)));
    expect(rows).toMatchObject([{ task: "a", model: "p/m", passed: null, claimed: true, tokens: 440, costUsd: 0.25 }]);
    expect(warnings).toEqual([expect.stringContaining("lack of an outcome")]);
    const { events } = await details(0);
    expect(events[1]).toMatchObject({ completion: { usage: { input: 60, cacheRead: 40, output: 10 } } });
    expect(events.filter((event) => event.kind === "tool_call")).toMatchObject([
      { call: { arguments: '{"command":"pytest"}' }, result: { process: { exitCode: 1, stdout: "1 failed\n" } } },
      { result: { error: "protocol" } },
      { result: { process: { exitCode: null, timedOut: true } } },
      { result: { text: "diff" } },
    ]);
  });

  test("a bare message list", async () => {
    const { rows } = await read("a.json", VERSION_1.messages, { harness: "mine", model: "m" });
    expect(rows).toMatchObject([{ harness: "mine", model: "m", stopReason: "done", toolCalls: 4 }]);
  });

  test("version 2: tool calls, a dropped reply, the Responses API and a limit", async () => {
    const actions = [{ command: "pwd", tool_call_id: "d" }];
    const { rows, details } = await read("x.json", {
      instance_id: "a",
      info: { exit_status: "LimitsExceeded", model_stats: { api_calls: 3 }, config: { agent: { step_limit: 3 } } },
      messages: [
        { ...said(""), tool_calls: [{ id: "c", function: { name: "bash", arguments: '{"command": "ls"}' } }] },
        { role: "tool", tool_call_id: "c", content: "{}", extra: { returncode: 2, raw_output: "no" } },
        { role: "user", content: "No tool calls", extra: { interrupt_type: "FormatError", response: { usage } } },
        { output: [{ type: "function_call" }], usage: { input_tokens: 5, output_tokens: 1 }, extra: { actions } },
        { type: "function_call_output", output: "/app", extra: { returncode: 0 } },
        { role: "exit", content: "LimitsExceeded" },
      ],
    });
    expect(rows).toMatchObject([{ task: "a", tokens: 226, stopReason: "step_limit", claimed: false }]);
    expect((await details(0)).events.filter((event) => event.kind !== "model_call")).toMatchObject([
      { call: { id: "c" }, result: { process: { exitCode: 2, stdout: "no" } } },
      { result: { error: "protocol" } },
      { call: { id: "d" }, result: { text: "/app", process: { exitCode: 0 } } },
      { kind: "finish" },
    ]);
  });
});

describe("outcomes", () => {
  const REPORT = { resolved_ids: ["a"], unresolved_ids: ["b"], error_ids: ["c"], empty_patch_ids: ["d"] };
  const summary = async (path: string): Promise<string[]> =>
    (await readResults(path)).rows.map((row) => `${row.task} ${row.harness} ${row.model} ${row.passed}`);

  test("come from a table beside the files; a broken file is named and keeps its outcome", async () => {
    const folder = await folderOf({
      "a/a.traj.json": VERSION_1,
      "b.traj.json": '{"messages": [',
      "c.traj.json": VERSION_1,
      "preds.json": { a: { model_patch: "" } },
      "outcomes.csv": "task,passed\na,1\nb,0",
    });
    expect(await summary(folder)).toEqual([
      "a mini-swe-agent p/m true",
      "c mini-swe-agent p/m null",
      "b mini-swe-agent p/m false",
    ]);
    const { warnings } = await readResults(folder);
    expect(warnings).toEqual([expect.stringContaining("b.traj.json"), expect.stringContaining("1 of 2")]);
  });

  test("a single file takes only its own outcome", async () => {
    const folder = await folderOf({ "b.traj.json": VERSION_1, "m.run.json": REPORT });
    expect(await summary(join(folder, "b.traj.json"))).toEqual(["b mini-swe-agent p/m false"]);
  });

  test("a SWE-bench report reads alone, labelled by its name", async () => {
    const folder = await folderOf({ "p__m-4.1.run.json": REPORT });
    expect(await summary(join(folder, "p__m-4.1.run.json"))).toEqual(
      ["a true", "b false", "c null", "d false"].map((text) => text.replace(" ", " run p/m-4.1 ")),
    );
  });

  test("a table and a report of one run count each trial once", async () => {
    const table = "task,harness,passed\na,mine,1\nb,mine,0";
    const report = { resolved_ids: ["a"], unresolved_ids: ["b"] };
    const folder = await folderOf({ "a.traj.json": VERSION_1, "outcomes.csv": table, "m.run.json": report });
    expect(await summary(folder)).toEqual(["a mine p/m true", "b mine p/m false"]);
  });

  test("two runs of one task are told apart by folder or by file, and never by guess", async () => {
    const runs = { "old/a.traj.json": VERSION_1, "new/a.traj.json": VERSION_1 };
    for (const table of [
      "task,harness,passed\na,old,0\na,new,1",
      "task,harness,passed,file\na,old,0,old/a.traj.json\na,new,1,new\\a.traj.json",
    ]) {
      expect(await summary(await folderOf({ ...runs, "t.csv": table }))).toEqual(["a new p/m true", "a old p/m false"]);
    }
    const { rows, warnings } = await readResults(await folderOf({ ...runs, "t.csv": "task,passed\na,0\na,1" }));
    expect(rows.slice(0, 2).map((row) => row.passed)).toEqual([null, null]);
    expect(warnings[0]).toContain("several trajectories fit a");
  });

  test("a bad value in the table stops the reading", async () => {
    const folder = await folderOf({ "a.traj.json": VERSION_1, "outcomes.csv": "task,passed\na,perhaps" });
    await expect(readResults(folder)).rejects.toThrow('outcomes.csv, row 2, column "passed"');
  });
});
