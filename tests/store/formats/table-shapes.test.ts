import { describe, expect, test } from "vitest";
import { messageOf } from "../../../lib/errors.js";
import type { Results } from "../../../store/formats/read.js";
import { type Content, read } from "./files.js";

const outcomes = ({ rows }: Results): string[] => rows.map((row) => `${row.task} ${row.harness} ${row.passed}`);

describe("a column for each harness", () => {
  test("gives a trial for each cell, with that harness's other columns", async () => {
    const results = await read(
      "t.csv",
      "task_id,old,new,old_cost,category\na,failed,passed,2,x\nb,unscored,failed,3,y",
    );
    expect(outcomes(results)).toEqual(["a old false", "a new true", "b old null", "b new false"]);
    expect(results.rows.flatMap(({ costUsd, category }) => [costUsd, category])).toEqual([
      2,
      "x",
      null,
      "x",
      3,
      "y",
      null,
      "y",
    ]);
    expect(results.warnings).toEqual([expect.stringContaining('for each harness: "old" and "new"')]);
  });

  test.each([
    ["task,control,treatment,repeat\na,0,1,1", ["a control false", "a treatment true"]],
    ["task,old_passed,old_timeout,new_passed\na,0,1,1", ["a old false", "a new true"]],
    ["Week 3,,\n,,\ntask,old,new\na,0,1", ["a old false", "a new true"]],
    ["task;resolved v1;resolved v2\na;no;yes", ["a v1 false", "a v2 true"]],
    ["task,old,old_claimed,new\na,0,1,1", ["a old false", "a new true"]],
  ])("finds the harnesses in %j", async (content, expected) => {
    expect(outcomes(await read("t.csv", content))).toEqual(expected);
  });

  test("names a cell that is no outcome, and does not drop its harness", async () => {
    const reading = read("t.csv", "task,a,b,c\n1,pass,pass,pass\n2,fail,fail,fail\n3,pass,pass,maybe");
    await expect(reading).rejects.toThrow('row 4, column "c": "maybe"');
  });

  test("is not assumed where a column names the harness", async () => {
    await expect(read("t.csv", "task,agent,green,cached\na,x,1,0")).rejects.toThrow("--column passed=green");
  });
});

describe("JSON documents", () => {
  const byTask = { a: { resolved: true, cost: 0.4 }, b: { resolved: false, cost: 0.7 } };
  const list = [
    { task: "a", passed: true },
    { task: "b", passed: false },
  ];

  test.each<[string, Content]>([
    ["keyed by task", byTask],
    ["keyed by task, inside a report", { run: "x", tasks: byTask }],
    ["keyed by trial", { first: list[0], second: list[1] }],
    ["a list two levels down", { meta: { day: 1 }, report: { version: 1, trials: list } }],
  ])("%s", async (_, content) => {
    expect(outcomes(await read("x.json", content, { harness: "h" }))).toEqual(["a h true", "b h false"]);
  });
});

describe("an unknown file", () => {
  const trials = (first: boolean): object[] => [
    { task: "a", passed: first },
    { task: "b", passed: false },
  ];

  test.each<[string, Content, string[]]>([
    ["t.csv", "Setup,Name,Green\nx,a,yes\nx,b,no", ["a x true", "b x false"]],
    ["t.csv", "name,f1\na,0.5\nb,1", ["a NAME false", "b NAME true"]],
    ["t.csv", "name,old,new\na,0,1", ["a old false", "a new true"]],
    ["t.json", { a: true, b: false }, ["a NAME true", "b NAME false"]],
    [
      "t.json",
      { a: { old: 0, new: 1 }, b: { old: 1, new: 1 } },
      ["a old false", "a new true", "b old true", "b new true"],
    ],
    ["t.json", { old: trials(false), new: trials(true) }, ["a old false", "b old false", "a new true", "b new false"]],
  ])("is read with the flags that its refusal gives: %#", async (name, content, expected) => {
    const advice = await read(name, content).then(String, messageOf);
    const columns = Object.fromEntries([...advice.matchAll(/--column (\w+)=(\S+)/g)].map((match) => match.slice(1)));
    const harness = /--harness (\w+)/.exec(advice)?.[1];
    expect(Object.keys(columns)).not.toEqual([]);
    expect(outcomes(await read(name, content, { columns, harness }))).toEqual(expected);
  });

  test.each<[string, Content, RegExp]>([
    ["t.csv", "task,patch\na,diff", /1 row, with "task" .* and "patch" \(such as "diff"\).*No column holds passes/],
    ["t.csv", "passed,tokens\n1,20", /No column names a task/],
    ["t.csv", "name,green,tokens\na,1,many", /need a change.*row 2, column "tokens"/],
    [
      "t.json",
      { ids: ["a", "b"], meta: { day: 1 } },
      /"ids" \(a list of 2 values\) and "meta" \(an object with 1 key\)/,
    ],
  ])("gets no flags where none would work: %#", async (name, content, message) => {
    const advice = await read(name, content).then(String, messageOf);
    expect(advice).toMatch(message);
    expect(advice).not.toContain("--");
  });
});
