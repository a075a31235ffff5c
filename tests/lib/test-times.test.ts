import { spawnSync } from "node:child_process";
import { expect, it } from "vitest";
import { maskTestTimes } from "../../lib/text/test-times.js";
import { tempFolder, writeFiles } from "../support/files.js";

const areAlike = (text: string) =>
  maskTestTimes(text.replaceAll("N", "12")) === maskTestTimes(text.replaceAll("N", "7"));

it.each([
  "===== 1 failed, 3 passed, 1 warning in 0.Ns =====",
  "3 passed in N.04s (0:01:05)",
  "....\nRan 4 tests in 0.Ns\n\nOK",
  "  duration_ms: N.5\n# duration_ms N",
  "✔ waits 30s (N.2ms)",
  " ✓ tests/a.test.ts (3 tests) Nms\n   × adds Nms",
  "  3 passing (Nms)",
  "Time:        N.1 s, estimated N s",
  "ok  \texample.test/a\t0.Ns\n--- FAIL: TestA (0.Ns)",
  "test result: ok. 2 passed; 0 failed; finished in 0.Ns",
  "Finished in 0.N seconds (files took 0.N seconds to load)",
])("the time in %j is a test runner's", (text) => expect(areAlike(text)).toBe(true));

it.each([
  "timeout = Ns",
  "took N ms",
  "real\t0m0.Ns",
  "2030-01-02T03:04:N.5Z",
  "Time: Ns",
  "✓ The token expires in Ns",
  "✔ Latency Nms",
  "  ✓ timeout = Nms",
  "✔ waits Ns (3ms)",
  "AssertionError: expected Ns\n1 failed in 0.1s",
  "N passed in 0.1s",
])("the number in %j is the agent's to see", (text) => expect(areAlike(text)).toBe(false));

it.each(["tap", "spec"])("two real runs of node --test are alike in its %s format", (reporter) => {
  const source = 'const { describe, it } = require("node:test"); describe("a", () => it("b", () => {}));';
  const cwd = writeFiles(tempFolder(), { "a.test.cjs": source });
  const run = () =>
    spawnSync(process.execPath, ["--test", `--test-reporter=${reporter}`], { cwd, env: {} }).stdout.toString();
  const [first, second] = [run(), run()];
  expect(first).not.toBe(second);
  expect(maskTestTimes(first)).toBe(maskTestTimes(second));
});
