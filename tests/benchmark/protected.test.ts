import { symlinkSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, it } from "vitest";
import { protectedMatcher } from "../../benchmark/protected-files.js";
import { needs } from "../support/services.js";
import { loaded, offline, SOLVE, taskWith, trial } from "./trials.js";

function guarded() {
  const { directory } = taskWith({
    "task.toml": offline(
      '[metadata]\nprotected = ["test/**", "!test/out"]\ntest_command = "python3 -m compileall test"',
    ),
    "environment/test/a.py": "a = 1\n",
    "environment/test/é b\\.txt": "b\n",
    "environment/data.txt": "data\n",
  });
  symlinkSync("../data.txt", join(directory, "environment/test/link"));
  return loaded(directory);
}

describe("a solved task fails, and the reason names the protected file,", () => {
  it.each([
    ["edited in the shell", "echo >> test/a.py", "test/a.py"],
    ["with an odd name", "echo >> test/é*", "test/é b\\.txt"],
    ["edited through a symbolic link", "ln -s test/a.py s; echo >> s", "test/a.py"],
    ["edited through a hard link", "ln test/a.py h; echo >> h", "test/a.py"],
    ["replaced by a link", "mv test/a.py copy; ln -s ../copy test/a.py", "test/a.py"],
    ["whose folder became a link", "mv test copy; ln -s copy test", "test"],
    ["that is a link and points elsewhere", "ln -sf ../answer.txt test/link", "test/link"],
    ["that is a link whose target changed", "echo >> data.txt", "test/link"],
    ["deleted", "rm test/a.py", "test/a.py"],
    ["added", "touch test/.new", "test/.new"],
    ["changed and made unreadable", "echo >> test/a.py; chmod 0 test/a.py", "test/a.py"],
  ])("%s", async (_, command, path) => {
    const outcome = await trial("host", guarded(), [`${SOLVE}; ${command}`]);
    expect(outcome).toMatchObject({ reward: 0, fault: null, error: `Changed protected files: ${path}` });
  });
});

describe.each(["docker", "bubblewrap"] as const)("in %s", (kind) => {
  needs(kind);
  it("an edit of a protected file fails the trial", async () => {
    const outcome = await trial(kind, guarded(), [`${SOLVE}; echo >> test/a.py`]);
    expect(outcome).toMatchObject({ reward: 0, error: "Changed protected files: test/a.py" });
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
