import { expect, it } from "vitest";
import { countTests, parseReward } from "../../benchmark/grading/reward.js";

it.each([
  [null, " 1\r\n", 1],
  [null, "0.25", 0.25],
  ['{"reward": 0, "style": 1}', "1", 0],
  ['{"a": 1, "b": 0}', null, 0.5],
  ['{"passed": true}', null, 1],
  ["1", null, 1],
])("reward.json %j and reward.txt %j give %d", (json, text, reward) => {
  expect(parseReward(json, text)).toMatchObject({ reward });
});

it.each([
  [null, null, "neither"],
  [null, "\n", "no number"],
  [null, "Infinity", "no number"],
  ["{}", "1", "names to numbers"],
  ['{"reward": "1"}', null, "names to numbers"],
  ['{"correct": 0, "seconds": 12}', null, 'none named "reward"'],
])("reward.json %j and reward.txt %j give no reward", (json, text, problem) => {
  expect(parseReward(json, text)).toEqual({ problem: expect.stringContaining(problem) });
});

it.each([
  ['{"results": {"summary": {"passed": 4, "failed": 1}}}', "# pass 9\n# fail 9\n", 4, 1],
  ["broken", "# pass 5\n# fail 2\n", 5, 2],
  [null, "=== 1 failed, 3 passed, 1 error in 0.12s ===\n", 3, 2],
  [null, "Ran 8 tests in 0.1s\n\nFAILED (failures=2, errors=1, skipped=1)\n", 4, 3],
  [null, "=== 9 passed in 0.01s ===\n=== 1 failed, 3 passed in 0.12s ===\n", 3, 1],
  [null, "# pass 9\n# fail 0\n# tests 3\n# pass 1\n# fail 2\n", 1, 2],
  [null, "Ran 9 tests in 0.1s\n\nOK\nRan 3 tests in 0.1s\n\nFAILED (errors=1)\n", 2, 1],
  [null, "# pass 9\n9 passed in 0.1s\nRan 3 tests in 0.1s\n\nOK\n", 3, 0],
  [null, "Ran 9 tests in 0.1s\n\nOK\n\x1b[31m2 failed\x1b[0m, 1 passed in 0.12s\n", 1, 2],
  [null, "9 passed in 0.1s\n=== no tests ran in 0.01s ===\n", 0, 0],
  [null, "9 passed in 0.1s\n=== 2 skipped in 0.01s ===\n", 0, 0],
  [null, "all good\n", null, null],
])("tests are counted from ctrf.json %j, else from %j", (ctrf, output, testsPassed, testsFailed) => {
  expect(countTests(ctrf, output)).toEqual({ testsPassed, testsFailed });
});
