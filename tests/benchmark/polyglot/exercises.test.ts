import { join } from "node:path";
import { describe, expect, it } from "vitest";
import { loadTasks } from "../../../benchmark/load/load-tasks.js";
import { checkTasks } from "../../../experiments/tasks/check-tasks.js";
import { bytesOf } from "../../../lib/files/content.js";
import type { TreeFile } from "../../../lib/files/tree.js";
import { type Files, tempFolder, writeFiles } from "../../support/files.js";
import { needs } from "../../support/services.js";
import { gradeAfter } from "../make-tasks/repository.js";

const PYTHON_TEST = `import unittest
from twice import twice
class Twice(unittest.TestCase):
    def test_zero(self): self.assertEqual(twice(0), 0)
    def test_two(self): self.assertEqual(twice(2), 4)
`;

/** The solution's stub, the test and the example, and then any other files. */
const EXERCISES: Record<string, Files> = {
  cpp: { "twice.cpp": "", "twice_test.cpp": "#include <boost/any.hpp>", ".meta/example.cpp": "ANSWER" },
  go: { "twice.go": "", "twice_test.go": "", ".meta/example.go": "ANSWER" },
  java: {
    "src/main/java/Twice.java": "",
    "src/test/java/TwiceTest.java": '    @Disabled("Remove to run test")\r\n    @Test\r\n    @Disabled @Test\n',
    ".meta/src/reference/java/Twice.java": "ANSWER",
    ".meta/src/reference/java/Unlisted.java": "ANSWER",
  },
  javascript: { "twice.js": "", "twice.spec.js": "xtest(a); xit(b); exit(c);", ".meta/proof.ci.js": "ANSWER" },
  python: {
    "twice.py": "def twice(n): return 0",
    "twice_test.py": PYTHON_TEST,
    ".meta/example.py": "twice = lambda n: 2 * n # ANSWER",
  },
  rust: { "src/lib.rs": "", "tests/twice.rs": "", ".meta/example.rs": "ANSWER", ".meta/Cargo-example.toml": "ANSWER" },
};

function writeExercise(root: string, language: string, files: Files = EXERCISES[language]): string {
  const [solution, test, example] = Object.keys(files).map((path) => [path]);
  return writeFiles(join(root, language, "exercises/practice/twice"), {
    ".meta/config.json": { files: { solution, test, example } },
    ".docs/introduction.md": "First.",
    ".docs/instructions.md": "\uFEFFSecond.\r\n",
    ".docs/instructions.append.md": "Third.",
    ".approaches/short/snippet.txt": "ANSWER",
    ".articles/speed/code.txt": "ANSWER",
    ...files,
  });
}

function writeAll(): string {
  const root = tempFolder();
  for (const language of Object.keys(EXERCISES)) writeExercise(root, language);
  return root;
}

const textOf = (files: readonly TreeFile[]) => files.map((file) => Buffer.from(bytesOf(file)).toString()).join("");
const taskIn = (language: string) => loadTasks([writeExercise(tempFolder(), language)]).tasks[0];

describe("polyglot exercises", () => {
  it("load from the root, a language or one exercise, under the same unique names", () => {
    const root = writeAll();
    const { tasks } = loadTasks([root]);
    expect(tasks.map(({ name, category }) => [name, category])).toEqual(
      Object.keys(EXERCISES).map((language) => [`${language}-twice`, language]),
    );
    const { name, hash } = tasks[1];
    expect(loadTasks([join(root, "go")]).tasks).toMatchObject([{ name, hash }]);
    expect(loadTasks([join(root, "go/exercises/practice/twice")]).tasks).toMatchObject([{ name, hash }]);
    expect(loadTasks([root], [], { category: ["go"] }).tasks).toMatchObject([{ name, hash }]);
  });

  it("show the instructions in order, and no solution", () => {
    for (const { instruction, files } of loadTasks([writeAll()]).tasks) {
      expect(instruction).toMatch(/^First\.\n\nSecond\.\n\nThird\.\n/);
      expect(textOf([...files.workspace(), ...files.tests()])).not.toContain("ANSWER");
      expect(textOf(files.solution())).toContain("ANSWER");
    }
  });

  it("turn on the tests that are off", () => {
    expect(textOf(taskIn("javascript").files.workspace())).toBe("test(a); it(b); exit(c);");
    expect(textOf(taskIn("java").files.workspace())).toBe("    @Test\r\n@Test\n");
    expect(taskIn("rust").testCommand).toContain("--include-ignored");
    expect(taskIn("cpp").testCommand).toContain("-DEXERCISM_RUN_ALL_TESTS");
  });

  it("need the libraries that they are given, too", () => {
    const manifest = '[package]\nname = "twice"\n[dependencies]\ntime = "0.3"\n[features]\nio = []\n';
    const rust = writeExercise(tempFolder(), "rust", { ...EXERCISES.rust, "Cargo.toml": manifest });
    expect(loadTasks([rust]).tasks[0]).toMatchObject({ toolchains: [{ name: "cargo" }, { name: "the crate time" }] });
    expect(taskIn("cpp")).toMatchObject({ toolchains: [{ name: "g++" }, { name: "Boost" }] });
  });

  it("put each file of the example in its place", () => {
    const placed = (language: string) =>
      taskIn(language)
        .files.solution()
        .map(({ path }) => path);
    expect(placed("java")).toEqual(["solve.sh", "files/src/main/java/Twice.java", "files/src/main/java/Unlisted.java"]);
    expect(placed("rust")).toEqual(["solve.sh", "files/Cargo.toml", "files/src/lib.rs"]);
  });

  it("are skipped in another language, and refused by name when the config is wrong", () => {
    const root = tempFolder();
    const folder = writeExercise(root, "ruby", { "twice.rb": "", "twice_test.rb": "", ".meta/example.rb": "" });
    expect(loadTasks([root]).skipped).toEqual([{ task: "rb-twice", reason: expect.stringContaining("language") }]);
    writeFiles(folder, { ".meta/config.json": { files: { solution: ["a.py"], test: ["gone.py"] } } });
    expect(() => loadTasks([root])).toThrow(/config\.json lists the test file "gone\.py"/);
  });

  describe("in a sandbox", () => {
    needs("python");

    it("pass check-tasks, and are skipped by name where the sandbox lacks a toolchain", async () => {
      const root = tempFolder();
      writeExercise(root, "python");
      writeExercise(root, "java");
      const { tasks, skipped } = await checkTasks({ tasks: root, sandbox: "host", store: tempFolder() });
      expect(tasks).toEqual([{ task: "python-twice", ok: true, problem: null }]);
      expect(skipped).toEqual([
        { task: "java-twice", reason: expect.stringMatching(/(javac|JUnit).* is not installed/) },
      ]);
    });

    it.each([
      ["leaves at once", "echo 'import os; os._exit(0)' > twice.py"],
      [
        "skips a test",
        "printf 'import unittest\\ndef twice(n):\\n if n: raise unittest.SkipTest()\\n return 0' > twice.py",
      ],
      ["empties the tests", ": > twice_test.py"],
    ])("fail an agent that %s", async (_what, script) => {
      expect((await gradeAfter(writeExercise(tempFolder(), "python"), script)).reward).toBe(0);
    });
  });
});
