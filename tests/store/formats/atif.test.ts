import { writeFile } from "node:fs/promises";
import { join } from "node:path";
import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { z } from "zod";
import { toAtif } from "../../../store/formats/atif/write.js";
import { readResults } from "../../../store/formats/read.js";
import { blankRow } from "../../../store/formats/results.js";
import { eventLists } from "./events.js";
import { folderOf, read } from "./files.js";

function atif(steps: object[], more: object = {}): object {
  return { schema_version: "ATIF-v1.0", session_id: "s", agent: { name: "x", model_name: "m" }, steps, ...more };
}

describe("import", () => {
  test("pairs calls with results, and finds exit codes, images and the reward", async () => {
    const image = { type: "image", source: { media_type: "image/png", path: "shot.png" } };
    const steps = [
      { source: "user", message: [{ type: "text", text: "Go" }, image], timestamp: "2026-01-01T00:00:00Z" },
      {
        source: "agent",
        message: "",
        tool_calls: [
          { tool_call_id: "1", function_name: "Bash", arguments: { command: "make" } },
          { tool_call_id: "2", function_name: "Read", arguments: {} },
        ],
        observation: { results: ["2", "1"].map((id) => ({ source_call_id: id, content: `Exit code ${id}` })) },
        metrics: { prompt_tokens: 100, cached_tokens: 30, completion_tokens: 5 },
      },
      { source: "agent", message: "Done", metrics: { prompt_tokens: 1 }, timestamp: "2026-01-01T00:00:09Z" },
    ];
    const { rows, details } = await read("sort.trajectory.json", atif(steps, { extra: { reward: 1 } }));
    expect(rows).toMatchObject([{ task: "sort", harness: "x", passed: true, tokens: 106, seconds: 9, claimed: true }]);
    const { events } = await details(0);
    expect(events).toMatchObject([
      { message: { content: [{ text: "Go" }, { text: "[image: shot.png]" }] } },
      { completion: { usage: { input: 70, cacheRead: 30 } } },
      { call: { id: "1" }, result: { process: { exitCode: 1 } } },
      { call: { id: "2" } },
      { kind: "model_call" },
      { kind: "finish" },
    ]);
    expect(events[3]).not.toHaveProperty("result.process");
  });

  test("a continuation joins its trial, without the copied context", async () => {
    const typed = JSON.stringify({ commands: [{ keystrokes: "cd /\n" }, { keystrokes: "ls\n" }] });
    const next = [
      { source: "agent", message: "old", is_copied_context: true },
      { source: "agent", message: typed, observation: { results: [{ content: "bin" }] } },
    ];
    const folder = await folderOf({
      "sort/trajectory.json": atif([{ source: "user", message: "Go" }], { continued_trajectory_ref: "more.json" }),
      "sort/more.json": atif(next),
    });
    for (const path of [folder, join(folder, "sort/trajectory.json")]) {
      const { rows, details } = await readResults(path);
      expect(rows).toMatchObject([{ task: "sort", toolCalls: 2, stopReason: null }]);
      expect((await details(0)).events).toMatchObject([
        { kind: "message" },
        { kind: "model_call" },
        { call: { arguments: '{"keystrokes":"cd /\\n"}' }, result: { text: "" } },
        { result: { text: "bin" } },
      ]);
    }
  });

  test("a continuation is sought only among the files given, and a loop ends", async () => {
    const folder = await folderOf({
      "in/a.json": atif([], { continued_trajectory_ref: "../out.json" }),
      "in/b.json": atif([], { continued_trajectory_ref: "b.json" }),
      "out.json": atif([{ source: "user", message: "elsewhere" }]),
    });
    const { rows, warnings, details } = await readResults(join(folder, "in"));
    expect(rows).toHaveLength(2);
    expect(warnings[0]).toContain("a.json is incomplete");
    expect((await details(0)).events).toEqual([]);
  });

  test("refuses version 2.0 by name, and a wrong field by its path", async () => {
    await expect(read("t.jsonl", '{"schema_version":"ATIF-v2.0"}\n{"step":1}\n')).rejects.toThrow("is ATIF 2.0");
    await expect(read("t.json", atif([], { schema_version: "ATIF-v2.0" }))).rejects.toThrow("is ATIF 2.0");
    await expect(read("t.json", atif([{ source: "robot" }]))).rejects.toThrow("steps[0].source");
  });
});

describe("export", () => {
  const row = { ...blankRow("a/b", "h", "m"), repeat: 1, passed: false, reward: 0.5, extra: { steps: 3 } };

  test("imports back whole", async () => {
    const path = join(await folderOf(), "t.json");
    const property = fc.asyncProperty(eventLists, async (events) => {
      await writeFile(path, JSON.stringify(toAtif({ id: "id", row, events, testsPassed: 2 })));
      const { rows, details } = await readResults(path);
      expect(rows).toEqual([row]);
      expect(await details(0)).toEqual({ id: "id", startedAt: null, testsPassed: 2, testsFailed: null, events });
    });
    await fc.assert(property, { seed: 4, numRuns: 60 });
  });

  test("keeps the rules that ATIF's validators enforce", () => {
    const object = z.record(z.string(), z.unknown());
    const content = z.union([z.string(), z.array(object)]);
    const result = z.strictObject({ source_call_id: z.string().optional(), content, extra: object });
    const common = {
      step_id: z.int(),
      message: content,
      observation: z.strictObject({ results: z.array(result) }).optional(),
      extra: object.optional(),
    };
    const agentStep = z.strictObject({
      ...common,
      source: z.literal("agent"),
      reasoning_content: z.string().optional(),
      tool_calls: z.array(z.object({ tool_call_id: z.string(), arguments: object })).optional(),
      metrics: object,
    });
    const step = z.union([agentStep, z.strictObject({ ...common, source: z.enum(["system", "user"]) })]);
    const file = z.object({ schema_version: z.literal("ATIF-v1.7"), steps: z.array(step).min(1) });
    const property = fc.property(eventLists, (events) => {
      const { steps } = file.parse(JSON.parse(JSON.stringify(toAtif({ id: "id", row, events }))));
      for (const [index, each] of steps.entries()) {
        expect(each.step_id).toBe(index + 1);
        const ids = (each.source === "agent" ? (each.tool_calls ?? []) : []).map((call) => call.tool_call_id);
        for (const { source_call_id } of each.observation?.results ?? []) {
          expect([undefined, ...ids]).toContain(source_call_id);
        }
      }
    });
    fc.assert(property, { seed: 5, numRuns: 120 });
  });
});
