import { execFileSync } from "node:child_process";
import { randomInt } from "node:crypto";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, it, onTestFinished } from "vitest";
import { settingsOf } from "../../../experiments/options.js";
import { findTasks } from "../../../experiments/tasks/find-tasks.js";
import { exportResults, runBenchmark } from "../../../index.js";
import { sqlText, withConnection } from "../../../store/database/connection.js";
import { problemOf, trial } from "../../benchmark/trials.js";
import { startEndpoint } from "../../support/endpoint.js";
import { tempFolder, writeFiles } from "../../support/files.js";
import { needs, TEST_IMAGE } from "../../support/services.js";

const TEST_PATCH = `diff --git a/test_new.py b/test_new.py
new file mode 100644
--- /dev/null
+++ b/test_new.py
@@ -0,0 +1,3 @@
+import lib
+def test_add(): assert lib.add(2, 2) == 4
+def test_name(): assert lib.NAME == "lib"
`;
const LIBRARY = 'NAME = "lib"\ndef add(a, b): return a - b\n';
const FIX = "sed -i 's/a - b/a + b/' lib.py";

/** A made-up instance of a repository that SWE-bench's package knows. */
const instanceWith = (fields: object = {}) => ({
  instance_id: "marshmallow-code__marshmallow-1",
  repo: "marshmallow-code/marshmallow",
  version: "3.0",
  base_commit: "HEAD",
  problem_statement: "add() subtracts.",
  hints_text: "A hint.",
  patch: `--- a/lib.py\n+++ b/lib.py\n@@ -1,2 +1,2 @@\n NAME = "lib"\n-def add(a, b): return a - b\n+def add(a, b): return a + b\n`,
  test_patch: TEST_PATCH,
  FAIL_TO_PASS: '["test_new.py::test_add"]',
  PASS_TO_PASS: '["test_new.py::test_name"]',
  ...fields,
});

function fileOf(...instances: object[]): string {
  const lines = instances.map((instance) => `${JSON.stringify(instance)}\n`).join("");
  return join(writeFiles(tempFolder(), { "test.jsonl": lines }), "test.jsonl");
}

const load = (file: string, taskName: string[] = []) =>
  findTasks(settingsOf({ tasks: file, taskName, store: tempFolder() }));

/** Builds a small repository into an image with the name under which SWE-bench would publish it. */
function standIn(): { instance_id: string; image: string } {
  const number = randomInt(1e8, 1e9);
  const image = `swebench/sweb.eval.x86_64.marshmallow-code_1776_marshmallow-${number}:latest`;
  const context = writeFiles(tempFolder(), {
    "lib.py": LIBRARY,
    activate: 'conda() { :; }; python() { :; }; pytest() { python3 -m pytest "$@"; }\n',
    Dockerfile: `FROM ${TEST_IMAGE}
COPY activate /opt/miniconda3/bin/
COPY lib.py /testbed/
RUN cd /testbed && git init -q && git add . && git -c user.name=a -c user.email=a@example.com commit -qm base`,
  });
  execFileSync("docker", ["build", "--quiet", "--network=none", "--tag", image, context], { stdio: "pipe" });
  onTestFinished(() => void execFileSync("docker", ["rmi", "--force", image]));
  return { instance_id: `marshmallow-code__marshmallow-${number}`, image };
}

describe("a file of SWE-bench instances", () => {
  needs("pypi");

  it("gives the same task from JSON Lines and from Parquet with real lists", async () => {
    const [task] = (await load(fileOf(instanceWith(), instanceWith()))).tasks;
    expect(task).toMatchObject({
      category: "marshmallow-code/marshmallow",
      image: { name: "swebench/sweb.eval.x86_64.marshmallow-code_1776_marshmallow-1:latest" },
      instruction: expect.stringMatching(/\/testbed.*add\(\) subtracts\.$/s),
    });
    const lists = fileOf(instanceWith({ FAIL_TO_PASS: ["test_new.py::test_add"] }));
    const parquet = `${lists}.parquet`;
    await withConnection({}, (db) => db.run(`COPY (FROM read_json(${sqlText(lists)})) TO ${sqlText(parquet)}`));
    expect((await load(parquet)).tasks.map(({ hash }) => hash)).toEqual([task?.hash]);
  });

  it("skips by name what cannot be graded as its makers meant", async () => {
    const file = fileOf(
      instanceWith({ instance_id: "unknown", repo: "acme/lib" }),
      instanceWith({ instance_id: "untested", FAIL_TO_PASS: "[]" }),
      instanceWith({ instance_id: "foreign", docker_image: "other/image" }),
      instanceWith({ instance_id: "go", repo: "gin-gonic/gin", version: "4003" }),
      instanceWith({ instance_id: "unwanted" }),
    );
    expect(await load(file, ["!unwanted"])).toEqual({
      tasks: [],
      skipped: [
        { task: "unknown", reason: "SWE-bench has no test commands for version 3.0 of acme/lib" },
        { task: "untested", reason: expect.stringContaining("no FAIL_TO_PASS") },
        { task: "foreign", reason: expect.stringContaining("another evaluator") },
        { task: "go", reason: expect.stringContaining("not in a Python repository") },
      ],
    });
    await expect(load(fileOf({ task: "a" }))).rejects.toThrow("There are no tasks in");
    await expect(load(fileOf(instanceWith({ instance_id: "../a" })))).rejects.toThrow(/instance 1.*instance_id/s);
  });

  describe("in its image", () => {
    needs("docker");

    it("passes a fix, whose exported prediction applies, and fails one that skips the test", async () => {
      const file = fileOf(instanceWith({ instance_id: standIn().instance_id }));
      const command = `${FIX}; echo mine >test_new.py; python3 -m compileall -q .; printf '\\0' >data.bin`;
      const endpoint = await startEndpoint(({ messages }) =>
        messages.some(({ role }) => role === "tool")
          ? { text: "Done." }
          : { calls: [{ name: "terminal", arguments: { command } }] },
      );
      onTestFinished(() => endpoint.close());
      const store = tempFolder();
      const running = { model: "scripted", baseUrl: endpoint.url, sandbox: "docker" as const, network: "none" };
      const { rows } = await runBenchmark({
        ...running,
        tasks: file,
        store,
        harness: "baseline",
        name: "run",
        repeats: 1,
      });
      expect(rows).toMatchObject([{ passed: true }]);

      const repository = writeFiles(tempFolder(), { "lib.py": LIBRARY });
      const out = join(repository, "predictions.jsonl");
      const { warnings } = await exportResults({ from: "run", store, format: "swe-bench", out });
      expect(warnings).toEqual([expect.stringContaining("binary or oversized data.bin.")]);
      const prediction = JSON.parse(readFileSync(out, "utf8"));
      expect(prediction).toMatchObject({ instance_id: rows[0]?.task, model_name_or_path: "baseline/scripted" });
      execFileSync("git", ["apply"], { cwd: repository, input: prediction.model_patch });
      expect(readFileSync(join(repository, "lib.py"), "utf8")).toContain("a + b");

      const [task] = (await load(file)).tasks;
      const skipping = "echo 'def add(a, b): __import__(\"pytest\").skip()' >>lib.py";
      expect(task && (await trial("docker", task, [skipping]))).toMatchObject({
        reward: 0,
        testsPassed: 1,
        testsFailed: 1,
      });
    });

    it("grades by the instance's own script, where the gold patch passes and doing nothing fails", async () => {
      const eval_script = `git apply - <<'EOF'\n${TEST_PATCH}EOF
: '>>>>> Start Test Output'
python3 -m pytest -rA test_new.py
: '>>>>> End Test Output'`;
      const own = { ...standIn(), eval_script, log_parser: "parse_log_pytest", eval_type: "pass_and_fail" };
      const [task] = (await load(fileOf(instanceWith(own)))).tasks;
      expect(task && (await problemOf("docker", task))).toBeNull();
    });
  });
});
