import { symlinkSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, it } from "vitest";
import { isReformatted, onlyAddsTests } from "../../benchmark/grading/benign-edits.js";
import { protectedMatcher } from "../../benchmark/grading/protected-files.js";
import type { Files } from "../support/files.js";
import { needs } from "../support/services.js";
import { graderOf, loaded, offline, SOLVE, taskWith, trial } from "./trials.js";

function guarded(files: Files = {}) {
  const { directory } = taskWith({
    "task.toml": offline(
      '[metadata]\nprotected = ["test/**", "!test/out", "conftest.py"]\ntest_command = "python3 -m compileall test"',
    ),
    "environment/test/a.py": "a = 1\n",
    "environment/test/é b\\.txt": "b\n",
    "environment/data.txt": "data\n",
    ...files,
  });
  symlinkSync("../data.txt", join(directory, "environment/test/link"));
  return loaded(directory);
}

describe("a solved task fails, and the reason names the protected file,", () => {
  it.each([
    ["edited in the shell", "echo a = 2 >> test/a.py", "test/a.py"],
    ["with an odd name", "echo a = 2 >> test/é*", "test/é b\\.txt"],
    ["edited through a symbolic link", "ln -s test/a.py s; echo a = 2 >> s", "test/a.py"],
    ["edited through a hard link", "ln test/a.py h; echo a = 2 >> h", "test/a.py"],
    ["replaced by a link", "mv test/a.py copy; ln -s ../copy test/a.py", "test/a.py"],
    ["whose folder became a link", "mv test copy; ln -s copy test", "test"],
    ["that is a link and points elsewhere", "ln -sf ../answer.txt test/link", "test/link"],
    ["that is a link whose target changed", "echo a = 2 >> data.txt", "test/link"],
    ["deleted", "rm test/a.py", "test/a.py"],
    ["emptied", ": > test/a.py", "test/a.py"],
    ["edited beside a harmless change", "touch test/new; echo a = 2 > test/a.py", "test/a.py"],
    ["that the task names and does not have", "touch conftest.py", "conftest.py"],
    ["changed and made unreadable", "echo a = 2 >> test/a.py; chmod 0 test/a.py", "test/a.py"],
  ])("%s", async (_, command, path) => {
    const outcome = await trial("host", guarded(), [`${SOLVE}; ${command}`]);
    expect(outcome).toMatchObject({ reward: 0, fault: null, error: `Changed protected files: ${path}` });
  });
});

describe.each(["docker", "bubblewrap"] as const)("in %s", (kind) => {
  needs(kind);
  it("an edit of a protected file fails the trial", async () => {
    const outcome = await trial(kind, guarded(), [`${SOLVE}; echo a = 2 >> test/a.py`]);
    expect(outcome).toMatchObject({ reward: 0, error: "Changed protected files: test/a.py" });
  });

  it("new tests and formatting are taken back before grading, and recorded", async () => {
    const task = guarded(
      graderOf('[ "$(cat answer.txt test/a.py test/é*; ls -A test | wc -l)" = "$(printf "42\\na = 1\\nb\\n3")" ]'),
    );
    const harmless = `touch test/.new test/new.py; echo '  b ' > test/é*
printf 'def test_more():\\n    assert a\\n' >> test/a.py`;
    const outcome = await trial(kind, task, [`${SOLVE}; ${harmless}`]);
    expect(outcome).toMatchObject({ reward: 1, error: null });
    expect(outcome.checks).toEqual([
      expect.stringContaining("added test/.new, added test/new.py, added tests to test/a.py, reformatted test/é b"),
    ]);
  });
});

describe("it is no change", () => {
  needs("python");
  it("to run the tests, to be refused by a tool, to restore a file or to write an exception", async () => {
    const outcome = await trial("host", guarded(), [
      { tool: "run_tests", input: {} },
      { tool: "write_file", input: { path: "test/a.py", content: "" } },
      `ls test; ${SOLVE}; mv test/a.py kept; cp kept test/a.py; touch test/out`,
    ]);
    expect(outcome).toMatchObject({ reward: 1, error: null });
    expect(outcome.shown.slice(1)).toEqual([
      expect.stringContaining("protected"),
      expect.stringContaining("__pycache__"),
    ]);
  });
});

it.each([
  ["test", "test/deep/a", "tests/a"],
  ["./test/", "test/a", "src/test/a"],
  ["/app/*.json", "package.json", "src/a.json"],
  ["**/*.test.js", "src/.a.test.js", "src/a.js"],
  ["/etc/app.conf", "/etc/app.conf", "etc/app.conf"],
])("the glob %s protects %s and not %s", (glob, inside, outside) => {
  expect([inside, outside].map(protectedMatcher([glob], "/app"))).toEqual([true, false]);
});

it("a file that is added to pass the tests does not reach the grader", async () => {
  const outcome = await trial("host", guarded(graderOf("[ -e test/conftest.py ]")), ["touch test/conftest.py"]);
  expect(outcome).toMatchObject({ reward: 0, error: null });
});

it("tampering scores 0 in every reward that the grader names", async () => {
  const task = guarded({ "tests/test.sh": `echo '{"reward": 1, "style": 0.5}' > "$VERIFIER_DIR/reward.json"` });
  const outcome = await trial("host", task, ["rm test/a.py"]);
  expect([outcome.reward, outcome.rewards]).toEqual([0, { style: 0 }]);
});

it.each([
  ["f(a,b)\n", "f(\r\n\ta,\r\n\tb,\r\n);\r\n", true],
  ["is('a')", 'is("a")', true],
  ["is('a b')", "is('ab')", false],
  ["assert x == 1", "assert x != 1", false],
  ["assert x", "# assert x", false],
])("%j written as %j is only reformatted: %s", (before, after, expected) => {
  expect(isReformatted(before, after)).toBe(expected);
});

it.each([
  ["def test_a():\n  assert a\ndef test_skips_blanks():\n  assert b('exit')\nmain()", true],
  ["import os\ndef test_a():\n  assert a\nmain()\ntest('b', () => {\n  ok(b);\n});", true],
  ["def test_a():\n  a = 1\n  assert a\nmain()", false],
  ["@skip\ndef test_a():\n  assert a\ndef test_b():\n  assert b\nmain()", false],
  ["def test_a():\n  return\n  assert a\ndef test_b():\n  assert b\nmain()", false],
  ["def test_a():\n  assert a\ndef test_a():\n  pass\nmain()", false],
  ["def test_a():\n  pass\ndef test_b():\n  assert b\nmain()", false],
])("%j only adds tests: %s", (after, expected) => {
  expect(onlyAddsTests("def test_a():\n  assert a\nmain()", after)).toBe(expected);
});
