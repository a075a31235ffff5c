import { readFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, it } from "vitest";
import { packagePath } from "../../../lib/package-files.js";
import { quote } from "../../../lib/text/shell-quote.js";
import { needs } from "../../support/services.js";
import { gradeAfter, newRepository } from "./repository.js";

const WRONG = "exports.double = (n) => n + 2;\n";
const RIGHT = "exports.double = (n) => n * 2;\n";
const write = (path: string, text: string): string => `printf %s ${quote(text)} > ${path}`;
const namesIn = (out: string, task: string, list: string): string[] =>
  readFileSync(join(out, task, "tests", `${list}.txt`), "utf8")
    .split("\n")
    .filter(Boolean);

describe("grading by named tests", () => {
  needs("git");

  it("ignores tests that always fail, change their name or are the agent's, and is not fooled by an exit", async () => {
    const old = `const { test } = require("node:test"), { equal } = require("node:assert"), { double } = require("../lib.js");
test('doubles "2"', () => equal(double(2), 4));
test("needs the network", () => equal(1, 2));
test("runs as " + process.hrtime.bigint(), () => {});\n`;
    const { commit, make, out } = newRepository({ "lib.js": WRONG, "test/lib.js": old });
    const added = `test('doubles "3" ü', () => equal(double(3), 6));`;
    commit("Make double multiply by two", { "lib.js": RIGHT, "test/lib.js": old + added });
    const [{ task }] = (await make({ testCommand: "node --test" })).tasks;
    expect(namesIn(out, task, "fail-to-pass")).toEqual(['doubles "3" ü']);
    expect(namesIn(out, task, "pass-to-pass")).toEqual(['doubles "2"']);
    const strays = "echo 'throw 1' | tee test-repro.js repro-test.js";
    expect(await gradeAfter(out, `${write("lib.js", RIGHT)}; ${strays}`)).toMatchObject({ reward: 1, testsPassed: 2 });
    expect((await gradeAfter(out, write("lib.js", "process.exit(0)"))).reward).toBe(0);
    const breaking = await gradeAfter(out, write("lib.js", "exports.double = () => 6;"));
    expect(breaking).toMatchObject({ reward: 0, testsPassed: 1, testsFailed: 1 });
    expect(breaking.graderOutput).toContain('Did not pass: doubles "2"');
  });

  it.each(["node --test", "node test/lib.js"])("sees a plain script end early under %s", async (testCommand) => {
    const { commit, make, out } = newRepository({ "lib.js": WRONG });
    const script = 'require("node:assert").equal(require("../lib.js").double(3), 6)';
    commit("Make double multiply by two", { "lib.js": RIGHT, "test/lib.js": script });
    expect((await make({ testCommand })).tasks).toHaveLength(1);
    expect((await gradeAfter(out, write("lib.js", "process.exit(0)"))).reward).toBe(0);
  });

  it("reads Vitest's report through a script that hides the runner", async () => {
    const vitest = quote(packagePath("node_modules/vitest/vitest.mjs"));
    const { commit, make, out } = newRepository({ "lib.js": WRONG, "run.sh": `node ${vitest} run --globals` });
    const tests = 'describe("double", () => it("of 3", () => expect(require("./lib.js").double(3)).toBe(6)))';
    commit("Make double multiply by two", { "lib.js": RIGHT, "lib.test.js": tests });
    const [{ task }] = (await make()).tasks;
    expect(namesIn(out, task, "fail-to-pass")).toEqual(["lib.test.js > double > of 3"]);
  });

  it("hides the flags that it gives a runner from tests in the runner's process", async () => {
    const runner = `const isAsked = process.argv.includes("--reporter=tap");
setImmediate(() => console.log(isAsked && process.argv.length === 2 && require("./lib.js").double(3) === 6 ? "ok 1 three" : "not ok 1 three"));`;
    const { commit, make, out } = newRepository({ "lib.js": WRONG, "mocha.js": runner });
    commit("Make double multiply by two", { "lib.js": RIGHT, "test/lib.js": "" });
    const [{ task }] = (await make({ testCommand: "node mocha.js" })).tasks;
    expect(namesIn(out, task, "fail-to-pass")).toEqual(["three"]);
  });

  describe("in the default image", () => {
    needs("docker");

    it.each([
      ["python3 -m pytest -q", "test_lib.Double::test_three"],
      ["python3 -m unittest", "test_lib.Double.test_three"],
    ])("reads the report of %s, past a file that cannot be imported", async (testCommand, name) => {
      const { commit, make, out } = newRepository({ "lib.py": "double = abs", "test_broken.py": "import absent" });
      const tests = `import unittest, lib
class Double(unittest.TestCase):
    def test_three(self): self.assertEqual(lib.double(3), 6)
    @unittest.skip("later")
    def test_four(self): pass`;
      commit("Make double multiply by two", { "lib.py": "double = lambda n: n * 2", "test_lib.py": tests });
      const [{ task }] = (await make({ testCommand, sandbox: "docker" })).tasks;
      expect(namesIn(out, task, "fail-to-pass")).toEqual([name]);
    });
  });
});
