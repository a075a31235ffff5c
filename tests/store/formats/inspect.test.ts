import { expect, test } from "vitest";
import { readResults } from "../../../store/formats/read.js";
import { zipOf } from "./archives.js";
import { type Content, folderOf, read } from "./files.js";

const HEADER = {
  status: "success",
  eval: { task: "fixes", task_id: "t", model: "p/m", dataset: { name: "bugs" } },
  plan: { steps: [{ solver: "react" }] },
};
const usage = { input_tokens: 10, input_tokens_cache_read: 100, output_tokens: 5, total_tokens: 115 };
const asked = {
  id: "m",
  role: "assistant",
  tool_calls: [{ id: "c", function: "bash", arguments: { cmd: "echo 'a'" } }],
};
const WORKED = {
  id: "sort",
  epoch: 2,
  messages: [{ role: "user", content: "attachment://key" }, asked, { role: "tool", tool_call_id: "c", content: "a" }],
  events: [
    { event: "span_begin" },
    { event: "model", output: { choices: [{ message: asked }], usage, time: 0.5 } },
    { event: "tool", id: "c", working_time: 2 },
    { event: "sandbox", cmd: "id", result: 0 },
    { event: "sandbox", cmd: `bash -c 'echo '"'"'a'"'"''`, result: 3 },
  ],
  attachments: { key: "Fix it" },
  scores: { tests: { value: "C" } },
  model_usage: { "p/m": usage },
  limit: { type: "message" },
};
const FAILED = { id: 7, epoch: 1, error: { message: "endpoint down" } };
const members = (...samples: { id: string | number }[]): [string, Content][] => [
  ["header.json", HEADER],
  ...samples.map((sample): [string, Content] => [`samples/${sample.id}_epoch_1.json`, sample]),
];

test.each<[string, Content]>([
  ["deflate.eval", zipOf(members(WORKED, FAILED))],
  ["zstd.eval", zipOf(members(WORKED, FAILED), "zstd")],
  ["log.json", { ...HEADER, samples: [WORKED, FAILED] }],
])("reads %s", async (name, content) => {
  const { rows, warnings, details } = await read(name, content);
  expect(warnings).toEqual([]);
  expect(rows).toMatchObject([
    { task: "bugs/7", passed: null, tokens: null, error: "endpoint down" },
    { task: "sort", harness: "react", model: "p/m", repeat: 2, passed: true, tokens: 115, stopReason: "step_limit" },
  ]);
  expect((await details(1)).events).toMatchObject([
    { message: { content: [{ text: "Fix it" }] } },
    { completion: { usage: { input: 10, cacheRead: 100, output: 5 }, durationMs: 500 } },
    { result: { text: "a", process: { exitCode: 3 } }, durationMs: 2000 },
    { kind: "finish" },
  ]);
});

test("scores may be letters, numbers or maps, and any can be the reward", async () => {
  const scores = { first: { value: "P" }, rubric: { value: { style: 0.25, works: true } } };
  const log = { ...HEADER, samples: [{ id: "a", scores }] };
  const { rows, warnings } = await read("log.json", log);
  expect(rows).toMatchObject([{ passed: false, reward: 0.5, extra: { "rubric.style": 0.25, "rubric.works": 1 } }]);
  expect(warnings).toEqual([expect.stringContaining("the reward is first")]);
  expect((await read("log.json", log, { columns: { reward: "rubric.works" } })).rows[0]?.passed).toBe(true);
  await expect(read("log.json", log, { columns: { reward: "x" } })).rejects.toThrow('no score "x"');
});

test("an unfinished log gives what it has, and names a damaged sample", async () => {
  const start: [string, Content] = ["_journal/start.json", { eval: HEADER.eval }];
  const log = zipOf([start, ...members(WORKED, FAILED).slice(1)], "zstd");
  log.write("UP", log.indexOf("down"));
  const { rows, warnings } = await read("log.eval", log);
  expect(rows.map((row) => row.task)).toEqual(["sort"]);
  expect(warnings).toEqual([expect.stringContaining('"started"'), expect.stringMatching(/7_epoch_1.*checksum/)]);
});

test("a retry's samples replace the earlier ones, and a cut-off log is named", async () => {
  const mended = { ...WORKED, id: 7, epoch: 1 };
  const log = zipOf(members(WORKED, FAILED));
  const files = { "1.eval": log, "2.eval": zipOf(members(WORKED, mended)), "3.eval": log.subarray(0, 99) };
  const { rows, warnings } = await readResults(await folderOf(files));
  expect(rows.map((row) => row.passed)).toEqual([true, true]);
  expect(warnings).toEqual([expect.stringContaining("3.eval cannot be unpacked")]);
});
