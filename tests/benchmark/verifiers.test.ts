import { randomUUID } from "node:crypto";
import { describe, expect, it } from "vitest";
import { resolveMetric } from "../../analysis/metric.js";
import { chooseSandbox } from "../../benchmark/trial/choose-sandbox.js";
import { runnableIn } from "../../benchmark/trial/sandbox-provider.js";
import { hostConfig } from "../../harness/sandboxes/docker/container.js";
import { queryStore, runBenchmark } from "../../index.js";
import { readRun } from "../../store/stored-runs.js";
import { tempFolder } from "../support/files.js";
import { needs, TEST_IMAGE } from "../support/services.js";
import { graderOf, offline, problemOf, removingImages, SOLVE, taskWith, trial } from "./trials.js";

const separate = (artifacts: string, rest = "") =>
  `artifacts = [${artifacts}]\n${offline()}[verifier]\nenvironment_mode = "separate"\n${rest}`;

describe("a separate verifier", () => {
  needs("docker");

  it("gets the artifacts and nothing else of the agent's", async () => {
    const task = taskWith({
      "task.toml": separate('"/app/answer.txt", "/absent", { source = "/out", exclude = ["*.log"] }'),
      "tests/test.sh":
        'echo $(find /out /logs/artifacts /app ! -type d | sort) $(<answer.txt); echo 1 > "$VERIFIER_DIR/reward.txt"',
    });
    const files =
      "mkdir -p /out/a; touch stray /logs/artifacts/note /out/a/{kept,b.log}; cd /out; ln a/kept hard; mkfifo pipe";
    const links = "ln -s a/kept near; ln -s /tests/test.sh far; ln -s .. a/up; ln -s a/up/../tests round";
    const outcome = await trial("docker", task, [`${SOLVE}; ${files}; ${links}`]);
    expect(outcome.graderOutput?.trim()).toBe(
      "/app/answer.txt /logs/artifacts/note /out/a/kept /out/a/up /out/hard /out/near 42",
    );
  });

  it("is built from tests/Dockerfile, has its own variables, and passes check-tasks", async () => {
    const task = taskWith({
      "task.toml": separate(
        '"/app/answer.txt"',
        '[verifier.environment]\nnetwork_mode = "no-network"\nenv.WANTED = "42"',
      ),
      "tests/Dockerfile": `FROM ${TEST_IMAGE}\n# ${randomUUID()}\nCOPY grade.sh /tests/test.sh`,
      "tests/grade.sh": '#!/bin/bash\ngrep -cx "$WANTED" /app/answer.txt > /logs/verifier/reward.txt',
      "tests/test.sh": "exit 1",
    });
    expect(await problemOf("docker", removingImages(task))).toBeNull();
  });

  it("gets what a collect hook wrote in a side service", async () => {
    const hook = '[[verifier.collect]]\nservice = "db"\ncommand = "sleep 0.2; echo $WHO > /dump"';
    const task = taskWith({
      "task.toml": separate('{ source = "/dump", service = "db" }', hook),
      ...graderOf("grep db /dump"),
      "tests/Dockerfile": `FROM ${TEST_IMAGE}\n# ${randomUUID()}\nCOPY test.sh /tests/`,
      "environment/docker-compose.yaml": `services:\n  db: { image: "${TEST_IMAGE}", command: sleep infinity, environment: [WHO=db] }`,
    });
    expect(await trial("docker", removingImages(task), [])).toMatchObject({ reward: 1, error: null });
  });

  it("does not excuse a change to a protected file", async () => {
    const task = taskWith({ "task.toml": separate('"/app/answer.txt"', '[metadata]\nprotected = "answer.txt"') });
    expect(await trial("docker", task, [SOLVE])).toMatchObject({
      reward: 0,
      error: expect.stringContaining("protected"),
    });
  });

  it("needs Docker", async () => {
    const task = taskWith({ "task.toml": separate("") });
    await expect(chooseSandbox([task], { sandbox: "host", trusted: false })).rejects.toThrow("needs Docker");
  });
});

it("a collect hook runs between the agent and a shared verifier", async () => {
  const toml = offline('[[verifier.collect]]\ncommand = "cp answer.txt dump"');
  expect(await problemOf("host", taskWith({ "task.toml": toml, ...graderOf("grep 42 dump") }))).toBeNull();
});

describe("a health check", () => {
  const thirdTime = (rest: string) =>
    taskWith({
      "task.toml": offline(
        `[environment.healthcheck]\ncommand = "echo >> tries; [ $(wc -l < tries) = 3 ]"\ninterval_sec = 0\n${rest}`,
      ),
    });

  it("is tried until it passes, and failures in the start period do not count", async () => {
    expect(await trial("host", thirdTime(""), [SOLVE])).toMatchObject({ reward: 1 });
    expect(await problemOf("host", thirdTime("retries = 1\nstart_period_sec = 99\nstart_interval_sec = 0"))).toBeNull();
  });

  it("that uses up its tries leaves the trial ungraded before any model call", async () => {
    const error = expect.stringMatching(/health check .* exited with 1/);
    expect(await trial("host", thirdTime("retries = 2"), [SOLVE])).toMatchObject({ reward: null, steps: 0, error });
    expect(await problemOf("host", thirdTime("retries = 2"))).toEqual(error);
  });
});

it("several rewards are stored, and each can be queried and be the metric", async () => {
  const store = tempFolder();
  const task = taskWith({
    "tests/test.sh": `echo '{"reward": 1, "style": 0.25, "seconds": 12}' > "$VERIFIER_DIR/reward.json"`,
  });
  await runBenchmark({ tasks: [task.directory], harness: "baseline", sandbox: "host", store, name: "several" });
  const sql = `SELECT reward, (extra->>'style')::DOUBLE AS style, extra->>'reward.seconds' AS own FROM trials`;
  expect(await queryStore(store, sql)).toEqual([{ reward: 1, style: 0.25, own: "12" }]);
  const { rows } = await readRun(store, "several");
  expect(rows.map(resolveMetric(rows, "style").read)).toEqual([0.25]);
});

it("a task that needs a GPU is skipped unless the engine has one, which is then asked for it", () => {
  const set = { tasks: [taskWith({ "task.toml": offline("gpus = 2") })], skipped: [] };
  expect(runnableIn("docker", set).skipped).toEqual([{ task: "tâche one", reason: expect.stringContaining("a GPU") }]);
  expect(runnableIn("docker", set, true)).toEqual(set);
  expect(hostConfig({ network: false, gpus: 2 }).DeviceRequests).toEqual([{ Count: 2, Capabilities: [["gpu"]] }]);
});
