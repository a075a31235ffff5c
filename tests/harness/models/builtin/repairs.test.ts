import { spawnSync } from "node:child_process";
import { describe, expect, test } from "vitest";
import { CHILD_BUG, HOPELESS, type Project, TICKETS, withBug, work } from "./work.js";

const lacksPython = !process.env.CI && spawnSync("python3", ["--version"]).status !== 0;

const SHELF: Project = {
  testCommand: "node tests/shelf.test.mjs",
  files: {
    "lib/width.mjs": "export const gap = (shelf, book) => shelf - book;\r\n",
    "lib/label.mjs": "export const label = (n) => (n > 1 && n < 9 ? n * 2 : n - 1);\r\n",
    "lib/shelf.mjs": `import { gap } from "./width.mjs";\r\nexport function room(a, b) {\r\n  return gap(a, b);\r\n}\r\n`,
    "tests/shelf.test.mjs": `import assert from "node:assert";
import { test } from "node:test";
import { label } from "../lib/label.mjs";
import { room } from "../lib/shelf.mjs";

test("labels", () => assert.equal(label(2), 4));
test("space that is left", () => {
  assert.deepEqual([room(10, 3), room(8, 6)], [7, 2]);
});
`,
  },
};

const GRADES: Project = {
  testCommand: "python3 -m unittest",
  files: {
    "grades.py": `def passes(mark, present):
    """True if mark >= 50 and present."""
    return mark >= 50 and present
`,
    "test_grades.py": `import unittest
from grades import passes

class Grades(unittest.TestCase):
    def test_needs_both(self):
        self.assertEqual([passes(50, True), passes(49, True), passes(90, False)], [True, False, False])
`,
  },
};

describe.concurrent("builtin repairs", () => {
  test("two bugs, of which bare asserts show one at a time", async () => {
    const { files, last } = await work(withBug(CHILD_BUG, "tickets.js", "Math.min", "Math.max"));
    expect(files).toEqual(TICKETS.files);
    expect(last).toMatch(/^The tests pass\. I changed tickets\.js:3.*, and tickets\.js:7/);
  });

  test("a CRLF module that the failing test reaches through another", async () => {
    const { files, replies } = await work(withBug(SHELF, "lib/width.mjs", "shelf - book", "shelf + book"));
    expect(files).toEqual(SHELF.files);
    expect(replies.filter((reply) => reply.startsWith("Trying lib/label"))).toEqual([]);
  });

  test("Python under unittest", async ({ skip }) => {
    skip(lacksPython, "python3 is not installed");
    const { files } = await work(withBug(GRADES, "grades.py", "return mark >= 50 and", "return mark >= 50 or"));
    expect(files).toEqual(GRADES.files);
  });
});

describe.concurrent("builtin stops", () => {
  test("at once when the tests pass", async () => {
    const { replies, last } = await work(TICKETS);
    expect(last).toMatch(/^The tests pass/);
    expect(replies.join()).not.toContain("Trying");
  });

  test("without a mutant when code is missing", async () => {
    const { replies, last } = await work(withBug(TICKETS, "test.js", "cheaper(3, 8)", "require('./tickets.js').sum()"));
    expect(last).toMatch(/could not make the tests pass.*sum is not a function/);
    expect(replies.join()).not.toContain("Trying");
  });

  test("honestly, with nothing changed, and goes on for a smaller spell each time it is answered", async () => {
    const { replies, files, stopReason } = await work(HOPELESS, { harness: "check-before-finish" });
    const stops = replies.flatMap((reply, step) =>
      reply.startsWith("I could not make the tests pass") ? [step + 1] : [],
    );
    expect(stops).toEqual([60, 70, 80]);
    expect(stopReason).toBe("done");
    expect(files).toEqual(HOPELESS.files);
  });

  test("with no mutant in place when a limit cuts it off", async () => {
    const { files, stopReason, last } = await work(HOPELESS, { steps: 6 });
    expect([stopReason, last.split(" ")[0]]).toEqual(["step_limit", "Trying"]);
    expect(files).toEqual(HOPELESS.files);
  });

  test("rather than mend a test that is wrong", async () => {
    const files = { "one.js": "exports.one = 'a';\n", "check.js": "process.exit(1 + 1 > 2 ? 0 : 1);\n" };
    const done = await work({ files, testCommand: "node check.js" });
    expect(done.files).toEqual(files);
    expect(done.last).toContain("no plausible small change is left");
  });
});
