import { rmSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, it } from "vitest";
import { loadTasks } from "../../benchmark/load/load-tasks.js";
import { checkTasks } from "../../experiments/tasks/check-tasks.js";
import { cli, cliJson } from "../support/cli.js";
import { tempFolder, writeTask } from "../support/files.js";
import { needs } from "../support/services.js";
import { offline } from "./trials.js";

const ARGS = ["check-tasks", "--sandbox", "host", "--tasks", "."];

describe("check-tasks", () => {
  it("exits with 0 for a good task, and names the one that it skips", async () => {
    const folder = tempFolder();
    writeTask(join(folder, "good"));
    writeTask(join(folder, "heavy"), { "task.toml": "environment.gpus = 1" });
    const { code, stdout, stderr } = await cli(ARGS, folder);
    expect(code).toBe(0);
    expect(stdout).toContain("Checked 1 task: each solution passes");
    expect(stderr).toMatch(/GPU.*heavy/);
  });

  it("exits with 1, and says what is wrong with each broken task", async () => {
    const folder = tempFolder();
    writeTask(join(folder, "cheating"), { "task.toml": offline('[metadata]\nprotected = ["answer.txt"]') });
    writeTask(join(folder, "free"), { "environment/answer.txt": "42" });
    writeTask(join(folder, "good"));
    writeTask(join(folder, "silent"), { "tests/test.sh": 'grep 42 answer.txt && echo 1 > "$VERIFIER_DIR/reward.txt"' });
    rmSync(join(writeTask(join(folder, "unsolved")), "solution"), { recursive: true });
    writeTask(join(folder, "wrong"), { "solution/solve.sh": "echo oops; exit 3" });
    const { code, json } = await cliJson(ARGS, folder);
    const broken = (task: string, problem: RegExp) => ({ task, ok: false, problem: expect.stringMatching(problem) });
    expect(code).toBe(1);
    expect(json.tasks).toEqual([
      broken("cheating", /Changed protected files: answer\.txt/),
      broken("free", /Doing nothing passes/),
      { task: "good", ok: true, problem: null },
      broken("silent", /Doing nothing cannot be graded.*no reward/),
      broken("unsolved", /no solution\/solve\.sh/),
      broken("wrong", /The solution fails.*exited with 3: oops/),
    ]);
  });

  it("with --repeats, names the graders that disagree with themselves", async () => {
    const folder = tempFolder();
    /** A sound grader, apart from what it does on its nth run. */
    const writeFlaky = (name: string, nth: number, slip: string) => {
      const runs = join(tempFolder(), "runs");
      const grader = `echo >>"${runs}"; grep -q 42 answer.txt && r=1 || r=0
if [ $(wc -l <"${runs}") = ${nth} ]; then ${slip}; fi; echo $r >"$VERIFIER_DIR/reward.txt"`;
      writeTask(join(folder, name), { "tests/test.sh": grader });
    };
    writeFlaky("crashes", 1, "exit");
    writeFlaky("harsh", 2, "r=0; echo port in use");
    writeFlaky("lenient", 6, "r=0.5");
    writeTask(join(folder, "steady"));
    writeTask(join(folder, "wrong"), { "solution/solve.sh": "true" });
    const { code, json } = await cliJson([...ARGS, "--repeats", "3"], folder);
    const flaky = (task: string, text: RegExp) => ({
      task,
      ok: false,
      flaky: true,
      problem: expect.stringMatching(text),
    });
    expect(code).toBe(1);
    expect(json.tasks).toEqual([
      flaky("crashes", /the solution got the rewards none, 1, 1\..*no reward/),
      flaky("harsh", /the solution got the rewards 1, 0, 1\..*port in use/),
      flaky("lenient", /doing nothing got the rewards 0, 0, 0\.5\.$/),
      { task: "steady", ok: true, problem: null },
      { task: "wrong", ok: false, problem: expect.stringMatching(/^The solution fails/) },
    ]);
  });

  it("exits with 2, and no stack trace, for a task that does not load", async () => {
    const { code, stderr } = await cli(ARGS, writeTask(tempFolder(), { "task.toml": "[agent" }));
    expect(code).toBe(2);
    expect(stderr).toContain("task.toml, line 1");
    expect(stderr).not.toMatch(/^\s+at /m);
  });
});

describe("the bundled tasks", () => {
  it("are 53, with 20 held out, each offline with a category, visible tests and protected files", () => {
    const { tasks } = loadTasks();
    expect([tasks.length, tasks.filter(({ split }) => split === "holdout").length]).toEqual([53, 20]);
    const lacking = tasks.filter(
      (task) => task.image || task.spec.network || !task.category || !task.testCommand || !task.protectedGlobs.length,
    );
    expect(lacking.map(({ name }) => name)).toEqual([]);
  });

  describe("on the host", () => {
    needs("python");
    it("all that need no browser pass check-tasks", async () => {
      const plain = loadTasks().tasks.filter(({ requires }) => !requires.includes("chromium"));
      const folders = plain.map(({ directory }) => directory);
      const { tasks } = await checkTasks({ tasks: folders, sandbox: "host", store: tempFolder() });
      expect(tasks.map(({ problem }) => problem)).toEqual(Array(50).fill(null));
    });
  });
});
