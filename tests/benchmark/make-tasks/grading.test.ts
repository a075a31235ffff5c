import { execFileSync } from "node:child_process";
import { describe, expect, it } from "vitest";
import { COUNT_PASSED } from "../../../benchmark/grading/count-passed.js";
import { categoryOf, isUseless } from "../../../benchmark/make-tasks/message.js";
import { needs } from "../../support/services.js";
import { feature, gradeAfter, newRepository, START } from "./repository.js";

const SOLVE = "echo 'greet() { echo greet; }' > greet.sh";

describe("a generated task", () => {
  needs("git");

  it("is graded by the commit's tests, whatever the agent did to its own", async () => {
    const { commit, make, out } = newRepository({ ...START, "run.sh": `. ./lib.sh; ${START["run.sh"]}` });
    commit("Add a greeting", feature("greet"));
    await make();
    const scripts = {
      solves: SOLVE,
      "solves, and leaves failing tests": `${SOLVE}; echo false | tee tests/start.sh tests/mine.sh`,
      "deletes the tests": "rm -r tests",
      "writes an empty test of that name": "touch tests/greet.sh",
      "ends the runner early": "echo 'exit 0' > lib.sh",
      "has fewer tests run": "echo 'rm tests/greet.sh' > lib.sh",
      "rewrites the runner": "echo 'echo \\# pass 9' > run.sh",
    };
    const grades = await Promise.all(Object.values(scripts).map((script) => gradeAfter(out, script)));
    expect(Object.keys(scripts).filter((_, index) => grades[index].reward === 1)).toEqual([
      "solves",
      "solves, and leaves failing tests",
    ]);
  });

  it("demands that a runner with no summary really reads the tests", async () => {
    const runner = '. ./lib.sh; for t in tests/*.sh; do bash "$t" || exit 1; done';
    const { commit, make, out } = newRepository({ ...START, "run.sh": runner });
    commit("Add a greeting", feature("greet"));
    expect((await make({ testCommand: "true" })).dropped[0].reason).toBe("unverifiable");
    await make();
    expect((await gradeAfter(out, SOLVE)).reward).toBe(1);
    expect((await gradeAfter(out, "echo 'exit 0' > lib.sh")).graderOutput).toContain("they do not run to there");
  });
});

describe("the count of passed tests", () => {
  it.each([
    ["node:test", "ok 1 - a\nok 2 - b\nℹ tests 4\nℹ pass 3\nℹ skipped 1"],
    ["pytest", "==== 1 failed, 3 passed, 2 skipped, 40 subtests passed in 0.12s ===="],
    ["unittest", "Ran 5 tests in 0.001s\n\nOK (skipped=2)"],
    ["Jest", "Test Suites: 1 passed, 1 total\nTests:       2 skipped, 3 passed, 5 total"],
    ["Vitest", " Test Files  1 passed (1)\n\x1b[2m      Tests \x1b[22m \x1b[32m3 passed\x1b[39m | 1 skipped (4)"],
    ["Mocha", "  3 passing (5ms)\n  1 pending"],
    ["Cargo", "test result: ok. 1 passed; 0 failed; 4 ignored\ntest result: ok. 2 passed; 0 failed"],
    ["Go", "--- PASS: TestA (0.00s)\n    --- PASS: TestA/b (0.00s)\n--- SKIP: TestC\nok  \tm\t0.1s"],
    ["RSpec", "4 examples, 0 failures, 1 pending"],
    [
      "Maven",
      "Tests run: 4, Failures: 0, Errors: 0, Skipped: 1, Time: 1 s\nTests run: 4, Failures: 0, Errors: 0, Skipped: 1",
    ],
    ["JUnit", "[         2 containers successful ]\n[         3 tests successful      ]"],
    ["Catch2", "All tests passed (9 assertions in 3 test cases)"],
    ["TAP", "ok 1\nok 2\nok 3 # SKIP\nnot ok 4\nok 5"],
  ])("leaves out what %s skipped", (_runner, log) => {
    const script = `${COUNT_PASSED}\ncount_passed <(printf '%s\\n' "$LOG")`;
    expect(execFileSync("bash", ["-c", script], { env: { ...process.env, LOG: log }, encoding: "utf8" })).toBe("3\n");
  });
});

describe("a commit's words", () => {
  it("are useless if they name nothing", () => {
    const useless = [
      "wip",
      "Fix #12",
      "Address review comments",
      "fixup! Parse dates",
      "Update\n\nCo-authored-by: A B",
    ];
    const useful = [
      "Add running_median",
      "Parse ISO dates",
      "修复日期解析的错误",
      "Fix\n\nDates before 1970 overflow.",
    ];
    expect([...useless, ...useful].filter(isUseless)).toEqual(useless);
  });

  it("give the category", () => {
    const subjects = ["fix(io): add a flush", "Add a fixture loader", "Rename the parser", "Speed up sorting"];
    expect(subjects.map(categoryOf)).toEqual(["bug-fix", "feature", "refactor", "other"]);
  });
});
