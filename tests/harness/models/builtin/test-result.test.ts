import { expect, test } from "vitest";
import { improved, missingCode, readTestResult } from "../../../../harness/models/builtin/test-result.js";

const failing = (output: string) => readTestResult(`${output}\n[exit code 1]`);
const traceback = (line: number) =>
  `Traceback (most recent call last):\n  File "/app/test_a.py", line ${line}, in <module>\nAssertionError`;

test.for([
  ["TAP", "not ok 1 - a\n# tests 5\n# pass 3\n# fail 2", 2, 5],
  ["Node's spec reporter", "\u001b[34mℹ pass 3\u001b[39m\nℹ fail 2", 2, 5],
  ["unittest", "Ran 5 tests in 0.001s\n\nFAILED (failures=1, errors=1)", 2, 5],
  ["pytest", "==== 2 failed, 3 passed in 0.12s ====", 2, 5],
  ["mocha", "  3 passing (4ms)\n  2 failing", 2, 5],
  ["a share", "3/5 checks passed", 2, 5],
  ["marked lines", "ok a\nFAIL b\n✗ c", 2, null],
  ["a bare assert", traceback(3), null, null],
] as const)("failures are counted from %s", ([, output, failures, total]) => {
  expect(failing(output)).toMatchObject({ status: "failed", failures, total });
});

test.for([
  ["fewer failures", "1 failed, 4 passed", "2 failed, 3 passed", true],
  ["a later assertion", traceback(9), traceback(3), true],
  ["an earlier assertion", traceback(2), traceback(3), false],
  ["an import that breaks", "Ran 1 test\nFAILED (errors=1)", "Ran 5 tests\nFAILED (failures=2)", false],
  ["a crash halfway", "FAIL a\nTypeError: x\nNode.js v20.0.0", "FAIL a\nFAIL b", false],
  ["two failures traded for another", "not ok 3 - c", "not ok 1 - a\nnot ok 2 - b", false],
] as const)("whether %s is a gain", ([, next, base, isGain]) => {
  expect(improved(failing(next), failing(base))).toBe(isGain);
});

test.for([
  ["ImportError: cannot import name 'tax' from 'shop'", true],
  ["AttributeError: module 'shop' has no attribute 'tax'", true],
  ["Error: not implemented", true],
  ["TypeError: callback is not a function", false],
  ["AttributeError: 'NoneType' object has no attribute 'tax'", false],
] as const)("whether %j shows missing code", ([line, isMissing]) => {
  expect(missingCode(failing(line), new Set(["callback"]))).toBe(isMissing ? line : undefined);
});
