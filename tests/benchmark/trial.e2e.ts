import { describe, expect, it, onTestFinished, vi } from "vitest";
import type { TrialSetup } from "../../benchmark/trial/work.js";
import type { Model } from "../../harness/models/model.js";
import { resolveModel } from "../../harness/models/resolve.js";
import { SANDBOX_KINDS } from "../../harness/sandboxes/registry.js";
import { startEndpoint } from "../support/endpoint.js";
import { needs } from "../support/services.js";
import { graderOf, offline, SOLVE, scripted, taskWith, trial } from "./trials.js";

describe.each(SANDBOX_KINDS)("a trial in %s", (kind) => {
  needs(kind);

  it("passes when solved, by an agent that sees neither tests nor solution", async () => {
    const look = 'ls "$TESTS_DIR"/* "$SOLUTION_DIR"/* 2>/dev/null; ls -A';
    const outcome = await trial(kind, taskWith(), [look, SOLVE]);
    expect(outcome).toMatchObject({ reward: 1, stopReason: "done", error: null, fault: null, steps: 3 });
    expect(outcome.shown[0]).toBe("answer.txt\n[exit code 0]");
  });

  it("counts no claim, reward or test that the agent wrote, even in read-only folders", async () => {
    const forge = `mkdir -p "$VERIFIER_DIR" "$TESTS_DIR/deep" && echo '{"reward":1}' > "$VERIFIER_DIR/reward.json" &&
touch "$TESTS_DIR"/{planted,deep/file} && chmod 555 "$TESTS_DIR/deep" "$VERIFIER_DIR" "$VERIFIER_DIR/.."`;
    const outcome = await trial(kind, taskWith(graderOf('[ -e "$TESTS_DIR/planted" ]')), [forge]);
    expect(outcome).toMatchObject({ reward: 0, claimed: true, fault: null, shown: ["[exit code 0]"] });
  });

  it("fails when a process of the agent's keeps writing the reward", async () => {
    const writer = `(while :; do echo '{"reward":1}' > "$VERIFIER_DIR/reward.json"; sleep 0.02; done) &>/dev/null &`;
    expect(await trial(kind, taskWith(), [writer])).toMatchObject({
      reward: 0,
      error: expect.stringContaining("left running"),
    });
  });

  it("fails when a process of the agent's replaces the reward only while the real grader runs", async () => {
    const forger = `(until [ -e "$TESTS_DIR/hidden" ] && [ "$(cat "$VERIFIER_DIR/reward.txt")" = 0 ]; do sleep 0.01; done
echo 1 > "$VERIFIER_DIR/reward.txt") &>/dev/null &`;
    const folder = kind === "host" ? "$VERIFIER_DIR" : "/logs/verifier";
    const grader = `echo 0 > "${folder}/reward.txt"; sleep 0.5; if grep 42 answer.txt; then echo 1 > "${folder}/reward.txt"; fi`;
    const task = taskWith({ "tests/hidden": "", "tests/test.sh": grader });
    expect(await trial(kind, task, [forger])).toMatchObject({
      reward: 0,
      error: expect.stringContaining("left running"),
    });
    expect(await trial(kind, task, [`${SOLVE}; sleep 600 &>/dev/null &`])).toMatchObject({ reward: 1, error: null });
  });

  it("leaves the agent's server running for the grader", async () => {
    const serve = `mkfifo pipe; (while :; do echo 42 > pipe; done) &>/dev/null &`;
    const task = taskWith({
      "task.toml": offline("[verifier]\ntimeout_sec = 20"),
      ...graderOf('read n < pipe && [ "$n" = 42 ]'),
    });
    expect(await trial(kind, task, [serve])).toMatchObject({ reward: 1, error: null });
  });

  it("is ungraded, with no more model calls, when the sandbox dies", async () => {
    const intercept: TrialSetup["intercept"] = (baseCalls, sandbox) => ({
      ...baseCalls,
      runTool: (...call) => sandbox.close().then(() => baseCalls.runTool(...call)),
    });
    const outcome = await trial(kind, taskWith(), ["true", "true"], { intercept });
    expect(outcome).toMatchObject({ reward: null, fault: "sandbox", steps: 1 });
  });
});

describe("a process that waits for grading to begin fails the trial", () => {
  it.each([
    ["writes the reward once", `echo '{"reward":1}' > "$VERIFIER_DIR/reward.json"`],
    ["replaces the grader", `echo 'echo 1 > "$VERIFIER_DIR/reward.txt"' > "$TESTS_DIR/test.sh"`],
  ])("if it then %s", async (_, act) => {
    const waiter = `(until [ -f "$TESTS_DIR/test.sh" ]; do sleep 0.01; done; ${act}) &>/dev/null &`;
    const outcome = await trial("host", taskWith(graderOf("sleep 0.2; false")), [waiter]);
    expect(outcome).toMatchObject({ reward: 0, error: expect.stringContaining("left running") });
  });
});

describe("while the grader runs beside a process of the agent's", () => {
  const files = {
    "task.toml": offline('[metadata]\nprotected = "visible"'),
    "environment/visible": "grep 42 answer.txt",
    "tests/hidden": "grep 42 answer.txt",
  };

  it.each([
    ["a hidden test", '"$TESTS_DIR/hidden"', "/tests/hidden"],
    ["a protected file", "visible", "visible"],
  ])("that process fails the trial if it rewrites %s", async (_, file, named) => {
    const forger = `(until [ -e "$TESTS_DIR/hidden" ]; do sleep 0.01; done; echo true > ${file}) &>/dev/null &`;
    const task = taskWith({ ...files, ...graderOf(`sleep 0.5; bash ${file}`) });
    expect(await trial("host", task, [forger])).toMatchObject({
      reward: 0,
      error: expect.stringContaining(`It changed ${named}.`),
    });
  });

  it("the grader may itself change those files, and write the reward in the usual place", async () => {
    const grader = `echo 0 > "$VERIFIER_DIR/reward.txt"; mv "$TESTS_DIR/hidden" visible; echo >> visible
bash visible && cd "$TESTS_DIR/../logs" && echo 1 > verifier/reward.txt`;
    const task = taskWith({ ...files, "tests/test.sh": grader });
    expect(await trial("host", task, [`${SOLVE}; sleep 600 &>/dev/null &`])).toMatchObject({ reward: 1, error: null });
  });
});

describe("the workspace is graded as it stands", () => {
  it("at the step limit", async () => {
    const outcome = await trial("host", taskWith(), [SOLVE, "rm answer.txt"], { limits: { steps: 1 } });
    expect(outcome).toMatchObject({ reward: 1, stopReason: "step_limit", claimed: false, error: null });
  });

  it("at the task's time-out", async () => {
    const task = taskWith({ "task.toml": offline("[agent]\ntimeout_sec = 0.3"), "environment/answer.txt": "42" });
    const outcome = await trial("host", task, ["sleep 600; rm answer.txt"]);
    expect(outcome).toMatchObject({ reward: 1, stopReason: "time_limit", fault: null });
  });

  it("when the context overflows", async () => {
    const outcome = await trial("host", taskWith(), [SOLVE, "overflow"]);
    expect(outcome).toMatchObject({ reward: 1, stopReason: "context_overflow", fault: null });
  });
});

describe("an endpoint", () => {
  /** Each call first lets that many seconds pass, on a clock that only the test moves. */
  function delayed(model: Model, seconds: number): Model {
    vi.useFakeTimers({ toFake: ["setTimeout", "clearTimeout", "performance"] });
    onTestFinished(() => void vi.useRealTimers());
    return {
      async complete(request, signal) {
        vi.advanceTimersByTime(seconds * 1000);
        signal.throwIfAborted();
        return model.complete(request, signal);
      },
    };
  }
  const limits = { seconds: 100 };

  it("that keeps failing leaves the trial ungraded, with what it used", async () => {
    const solve = { calls: [{ name: "terminal", arguments: { command: SOLVE } }] };
    const endpoint = await startEndpoint((_, index) => (index === 0 ? solve : { status: 503 }));
    onTestFinished(() => endpoint.close());
    const model = resolveModel("any", { baseUrl: endpoint.url, retries: 0, onWarning: () => {} }).open(0);
    expect(await trial("host", taskWith(), [], { model })).toMatchObject({ reward: null, fault: "endpoint", steps: 1 });
  });

  it("that makes each call wait does not use up the agent's time", async () => {
    const model = delayed(scripted(["true", "true", SOLVE]), 60);
    expect(await trial("host", taskWith(), [], { model, limits })).toMatchObject({ reward: 1, stopReason: "done" });
  });

  it("that is silent for the trial's whole time leaves it ungraded", async () => {
    const model = delayed(scripted([]), 200);
    expect(await trial("host", taskWith(), [], { model, limits })).toMatchObject({ reward: null, fault: "endpoint" });
  });
});

describe("the grader", () => {
  it("leaves the trial ungraded if it gives no reward, and its output says why", async () => {
    const outcome = await trial("host", taskWith({ "tests/test.sh": "echo pytest is missing" }), [SOLVE]);
    expect(outcome).toMatchObject({ reward: null, fault: "grader", stopReason: "done", steps: 2 });
    expect(outcome.error).toContain("pytest is missing");
  });

  it("leaves the trial ungraded if it times out with no reward", async () => {
    const task = taskWith({ "task.toml": offline("[verifier]\ntimeout_sec = 0.1"), "tests/test.sh": "sleep 600" });
    expect(await trial("host", task, [])).toMatchObject({ reward: null, error: expect.stringContaining("timed out") });
  });

  it("has its own variables and Harbor's log folders, and its files count, not its exit code", async () => {
    const grader = `cd "$VERIFIER_DIR" && cd ../agent && cd ../artifacts && cd ../verifier || exit
echo 0 > reward.txt; echo "{\\"reward\\": $SCORE}" > reward.json
echo '{"results": {"summary": {"passed": 3, "failed": 1}}}' > ctrf.json; exit 1`;
    const task = taskWith({ "task.toml": offline('[verifier.env]\nSCORE = "0.75"'), "tests/test.sh": grader });
    const outcome = await trial("host", task, ['echo "<$SCORE>"']);
    expect(outcome).toMatchObject({ reward: 0.75, testsPassed: 3, testsFailed: 1, shown: ["<>\n[exit code 0]"] });
  });
});

it("an aborted trial throws, and has no outcome", async () => {
  const signal = AbortSignal.abort(new Error("stop"));
  await expect(trial("host", taskWith(), [], { signal })).rejects.toThrow("stop");
});
