import { rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import stringWidth from "string-width";
import { expect, it } from "vitest";
import { compare, importResults, rerunTask, showRun } from "../../../index.js";
import { contentsOf, unpack } from "../../compatibility/fixtures.js";
import { liveSetting, tableSetting } from "../../experiments/questions/setting.js";
import { cli, cliJson } from "../../support/cli.js";
import { writeFiles } from "../../support/files.js";

const ODD_TEXT =
  "\x1b]0;title\x07\x1b[2J\x9b2J\u202e41\r\n== new on task-1, repeat 1: passed\n\t漢字漢字漢字漢字漢字漢字漢字漢字漢字漢字漢字漢字\n";
const GRADER = String.raw`#!/bin/bash
[ "$(<answer.txt)" = 42 ] && r=1 || r=0
echo $r > "$VERIFIER_DIR/reward.txt"
seq 5000; [ $r = 1 ] || printf 'FAILED tests/test_it.py::test_answer - \033[31mnot 42\033[0m\n'; seq 5000
`;

it("leads from a run to a failed test and a diff, alone or side by side, and prints their text as text", async () => {
  const wrong = { calls: [{ name: "write_file", arguments: { path: "answer.txt", content: ODD_TEXT } }] };
  const { folder, store, options } = await liveSetting(
    2,
    ({ task, prompt }) => task === 2 || prompt === "OLD" || wrong,
  );
  writeFiles(folder, { "tasks/task-1/tests/test.sh": GRADER });
  await compare(options);
  const before = contentsOf(store);
  const [list, task, pair, json] = await Promise.all([
    cli(["show", "run"], folder),
    cli(["show", "run", "task-1"], folder),
    cli(["show", "run", "task-1", "--side-by-side"], folder, { COLUMNS: "83" }),
    cliJson(["show", "run", "task-1"], folder),
  ]);
  expect(list.stdout).toContain("Of 4 trials, 3 passed and 1 failed.");
  expect(list.stdout).toMatch(/task-1 +new +1 +failed .*test_answer.*\n[^$]*show run task-1\n$/);
  expect(task.stdout).toMatch(
    /^== new on task-1, repeat 1: failed.*^Failed tests.*^ {2}FAILED .* not 42.*^Diff.*^Step 1.*^== old/ms,
  );
  expect(task.stdout).not.toMatch(/^== new .*passed/m);
  expect(task.stdout).toContain("+␛]0;title␇␛[2J");
  expect(pair.stdout).toContain("Their system prompts differ");
  expect(pair.stdout).toMatch(/\+42 +│ +\+␛/);
  const rows = pair.stdout.split("\n").filter((row) => row.includes("│"));
  expect(new Set(rows.map((row) => stringWidth(row.split("│")[0])))).toEqual(new Set([41]));
  for (const { stdout } of [list, task, pair, json]) expect(stdout).not.toMatch(/(?!\n)[\p{Cc}\p{Bidi_Control}]/u);
  const [old, changed] = json.json.trials;
  expect(old).toMatchObject({ task: "task-1", harness: "old", passed: true, diff: expect.stringContaining("-0\n+42") });
  expect(changed.diff).toContain(ODD_TEXT.split("\n")[0]);
  expect(changed.graderOutput.split("\n").length).toBeGreaterThan(10_000);
  expect(contentsOf(store)).toEqual(before);

  writeFileSync(join(store, "runs/run/evidence", `${changed.trial}.json`), "{");
  const { trials } = await showRun({ store, run: "run", failed: true });
  expect(trials).toMatchObject([{ diff: null, cuts: [{ reason: expect.stringContaining("Cannot read") }] }]);
  await expect(showRun({ store, run: "run", task: "task-3" })).rejects.toThrow(/no ended trial of the task "task-3"/);
});

it("runs one task again as it was, from the run's own copy of a harness, and shows each step", async () => {
  const { folder, store, options, endpoint } = await liveSetting(2, ({ prompt }) => prompt === "NEW");
  await compare({ ...options, seed: 7 });
  const original = contentsOf(join(store, "runs/run"));
  rmSync(options.treatment, { recursive: true });
  const flags = `show run task-2 --arm new --rerun --name again --sandbox host --base-url ${endpoint.url}`;
  const { code, json, stderr } = await cliJson(flags.split(" "), folder);
  expect(code).toBe(0);
  expect(json).toMatchObject({ run: "again", trials: [{ task: "task-2", harness: "new", passed: true }] });
  expect(stderr).toMatch(/> write_file path="answer.txt".*\+42/s);
  expect(contentsOf(join(store, "runs/run"))).toEqual(original);

  const again = { store, run: "run", task: "task-2", sandbox: "host" as const, baseUrl: endpoint.url };
  await expect(rerunTask({ ...again, name: "run" })).rejects.toThrow(/A rerun is a new run/);
  await expect(rerunTask({ ...again, baseUrl: undefined })).rejects.toThrow(/does not store its model's address/);
  await expect(rerunTask({ ...again, task: undefined })).rejects.toThrow(/takes one task/);
  writeFiles(folder, { "tasks/task-2/instruction.md": "Do something else." });
  await expect(rerunTask(again)).rejects.toThrow(/The task task-2 has changed/);
});

it("shows a version 1 store and an import, which have no diffs", async () => {
  const { store } = unpack("store-1.tar.gz");
  const [first] = (await showRun({ store, run: "forked" })).trials;
  const { trials, sideBySide } = await showRun({ store, run: "forked", task: first.task, sideBySide: true });
  expect(trials.map(({ diff, steps }) => [diff, steps.length > 1])).toEqual(Array(2).fill([null, true]));
  expect(sideBySide.explanation).toBeTruthy();

  await importResults(tableSetting(11, { a: (task) => Number(task < 9), b: () => 1, c: () => 1 }).from, {
    store,
    name: "table",
  });
  const table = await showRun({ store, run: "table", limit: 2 });
  expect(table.counts).toEqual({ passed: 31, failed: 2, ungraded: 0 });
  expect(table.trials.map(({ task }) => task)).toEqual(["task-9", "task-10"]);
  await expect(showRun({ store, run: "table", task: "task-9", sideBySide: true })).rejects.toThrow(/--arm twice/);
  await expect(rerunTask({ store, run: "table", task: "task-9" })).rejects.toThrow(/was imported/);
});
