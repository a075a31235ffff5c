import { expect, test } from "vitest";
import { read } from "./files.js";

function result(testIdx: number, city: string, fields: object = {}): object {
  const testCase = { description: "capital", vars: { city } };
  return {
    testIdx,
    promptIdx: 0,
    provider: { id: "m", label: "" },
    prompt: { label: "short" },
    testCase,
    success: true,
    ...fields,
  };
}
const output = (results: object[]): object => ({ evalId: "e", results: { version: 3, results }, config: {} });

test("a failed assertion is a failure, and a provider's error is ungraded", async () => {
  const results = [
    result(0, "a", { cost: 0.01, latencyMs: 500, response: { output: "x", tokenUsage: { total: 44 } } }),
    result(1, "b", { success: false, failureReason: 1, error: "Expected x", gradingResult: { pass: false } }),
    result(2, "c", { success: false, failureReason: 2, error: "429" }),
    result(3, "d", { success: false, error: "429" }),
  ];
  const { rows } = await read("out.json", output(results));
  expect(rows.map(({ passed }) => passed)).toEqual([true, false, null, null]);
  expect(rows[0]).toMatchObject({ harness: "short", model: "m", tokens: 44, costUsd: 0.01, seconds: 0.5 });
  expect((await read("out.jsonl", results.map((one) => JSON.stringify(one)).join("\n"))).rows).toEqual(rows);
});

test("repeats are one task, and tests that only share a description are not", async () => {
  const { rows } = await read("out.json", output([result(0, "a"), result(1, "a"), result(2, "b")]));
  expect(rows.map(({ repeat }) => repeat)).toEqual([1, 2, 1]);
  expect(new Set(rows.map(({ task }) => task)).size).toBe(2);
});

test("two providers with one id stay two arms", async () => {
  const { rows } = await read("out.json", output([result(0, "a"), result(0, "a", { promptIdx: 1 })]));
  expect(rows.map(({ harness }) => harness)).toEqual(["short-0", "short-1"]);
});
