import { join } from "node:path";
import { describe, expect, it } from "vitest";
import { studyCompare } from "../../../experiments/questions/compare.js";
import { forkStep } from "../../../experiments/run/forking.js";
import { ablateIn, compareIn } from "../../../scripts/measure/forking/experiments.js";
import { wireText } from "../../support/endpoint.js";
import { writeFiles } from "../../support/files.js";
import { openLab, shell, stepOf } from "./lab.js";

/** Runs the commands in turn, then stops. No two replies are alike. */
const running =
  (...commands: string[]) =>
  (request, index) => ({
    text: `Reply ${index}.`,
    ...(stepOf(request) <= commands.length ? shell(commands[stepOf(request) - 1]) : {}),
  });

const FORKS = "SELECT harness, fork_step, steps FROM trials ORDER BY harness";

describe("siblings", () => {
  it("share replies until the change acts, and each counts them as its own", async () => {
    const lab = await openLab(running("echo one", "echo two"), 1);
    const { finding, spend } = await lab.run();
    expect(lab.endpoint.calls).toBe(5);
    expect(await lab.query(FORKS)).toEqual([
      { harness: "baseline", fork_step: 4, steps: 3 },
      { harness: "check-before-finish", fork_step: 4, steps: 5 },
    ]);
    const [{ bought, counted, longest }] = await lab.query(
      "SELECT sum(tokens_bought) bought, sum(tokens) counted, max(tokens) longest FROM trials",
    );
    expect([bought, spend.tokens]).toEqual([longest, longest]);
    expect(counted).toBeGreaterThan(bought);
    expect(finding.comparison.forking.actedPairs).toBe(1);
  });

  it("each run their own tools, and the report says when the change never acted", async () => {
    const lab = await openLab(running("echo 42 > answer.txt"), 1);
    const { rows, finding } = await lab.run();
    expect([lab.endpoint.calls, ...rows.map(({ passed }) => passed)]).toEqual([2, true, true]);
    expect((await lab.query(FORKS)).map(({ fork_step }) => fork_step)).toEqual([null, null]);
    expect(finding.comparison.warnings.join(" ")).toMatch(/never acted/);
  });

  it("share nothing with --no-fork, across repeats, across runs, or with the arm that measures noise", async () => {
    const lab = await openLab(running("echo 42 > answer.txt"), 1);
    const callsOf = async (more) => {
      const before = lab.endpoint.calls;
      await studyCompare({ ...lab.options, control: "baseline", treatment: "loop-breaker", ...more });
      return lab.endpoint.calls - before;
    };
    expect(await callsOf({ name: "a", fork: false })).toBe(4);
    expect(await callsOf({ name: "b", repeats: 3 })).toBe(6);
    expect(await callsOf({ name: "c" })).toBe(2);
    expect(await callsOf({ name: "d", noise: true })).toBe(4);
  });

  it("share nothing after an edit of the prompt", async () => {
    const lab = await openLab(running("true"), 1);
    writeFiles(lab.folder, { "mine/harness.json": { extends: "baseline", prompt: "p.md" }, "mine/p.md": "Be brief." });
    await lab.run({ harness: ["baseline", join(lab.folder, "mine")] });
    expect([lab.endpoint.calls, (await lab.query(FORKS))[0].fork_step]).toEqual([4, 1]);
  });

  it.each([
    ["a test runner's time", 'echo "3 passed in 0.$RANDOM$RANDOM s"', 2],
    ["a timestamp", 'echo "2030-01-02T03:04:05.$RANDOM$RANDOM done"', 3],
    ["any other duration", 'echo "timeout = $RANDOM$RANDOM"s', 3],
    ["the work directory", "pwd; ls -l answer.txt", 2],
    ["a random name", "mktemp", 3],
    ["a timestamp in a path", 'echo "logs/2030-01-02T03:04:05.$RANDOM$RANDOM.log"', 3],
  ])("fork on a real difference only: %s", async (_what, command, calls) => {
    const lab = await openLab(running(command), 1);
    await lab.run({ harness: ["baseline", "loop-breaker"] });
    expect(lab.endpoint.calls).toBe(calls);
  });

  it("draw anew when one trial repeats a request", async () => {
    const lab = await openLab(running(), 1);
    const twice = "export default { async model(request, next) { await next(request); return next(request); } };";
    writeFiles(lab.folder, {
      "mine/harness.json": { extends: "baseline", middleware: { twice: { module: "twice.ts" } } },
      "mine/twice.ts": twice,
    });
    await lab.run({ harness: ["baseline", join(lab.folder, "mine")] });
    const replies = await lab.query(
      "SELECT output FROM events JOIN trials USING (trial) WHERE kind = 'model_call' ORDER BY harness, seq",
    );
    expect(replies.map(({ output }) => output)).toEqual(["Reply 0.", "Reply 0.", "Reply 1."]);
  });

  it("wait out a shared reply's latency while a background process runs", async () => {
    const script = running("(sleep 0.3; echo 42 > late.txt) > /dev/null 2>&1 &", "cp late.txt answer.txt");
    const lab = await openLab(
      (request, index) => ({ ...script(request, index), delayMs: stepOf(request) === 2 ? 1500 : 0 }),
      1,
    );
    const { rows } = await lab.run({ harness: ["baseline", "loop-breaker"] });
    expect([lab.endpoint.calls, ...rows.map(({ passed }) => passed)]).toEqual([3, true, true]);
  });

  it("still share after a resume, a test runner's time included", async () => {
    const lab = await openLab(running('echo "Ran 3 tests in 0.$RANDOM$RANDOM"s', "echo 42 > answer.txt"), 1);
    await lab.run({ budgetTokens: 1 });
    await lab.run({ harness: "baseline" });
    await lab.run();
    expect(lab.endpoint.requests.map(stepOf)).toEqual([1, 2, 3]);
    expect(await lab.query("SELECT count(DISTINCT path) n, count(*) trials FROM trials WHERE passed")).toEqual([
      { n: 1, trials: 2 },
    ]);
  });

  it("show the model no name of the harness, the run or the machine", async () => {
    const lab = await openLab(running("pwd; cd ..; pwd; echo $HOME $TMPDIR $TESTS_DIR; cat /app/missing"), 1);
    await lab.run();
    const seen = lab.endpoint.requests.flatMap(({ messages }) => messages.map(wireText)).join("\n");
    expect(seen).toContain("/app");
    expect(seen).not.toMatch(/harness-lab|check-before-finish|baseline|trial-run|lab tést/);
  });
});

describe("the fork point", () => {
  it("is the first step shared with no sibling", () => {
    expect(forkStep(["a", "b", "c"], [["x"], ["a", "b", "y"], ["a"]])).toBe(3);
    expect(forkStep(["a"], [["a", "b"]])).toBe(2);
    expect(forkStep(["a", "b"], [["x"], ["a", "b"]])).toBeNull();
  });
});

describe("with a model that answers at random", () => {
  const world = { tasks: 6, steps: 20, rescue: 0.1, temporaryEvery: 6 };

  it("a comparison makes at most 60% of the calls, and an ablation 30%", async () => {
    const [forked, unforked] = [await compareIn(world, { fork: true }), await compareIn(world, { fork: false })];
    expect(unforked.calls).toBeGreaterThanOrEqual(6 * 2 * 20);
    expect(forked.calls / unforked.calls).toBeLessThanOrEqual(0.6);
    const tree = await ablateIn({ ...world, tasks: 2, temporaryEvery: 2 }, { fork: true });
    expect(tree.rows).toHaveLength(16);
    expect(tree.calls / (16 * 20)).toBeLessThanOrEqual(0.3);
  });

  it("each arm keeps its true pass rate, with random names too, and repeats differ", async () => {
    const short = { tasks: 4, steps: 3, rescue: 0.5, temporaryEvery: 2 };
    const { comparison, rows } = await compareIn(short, { repeats: 16, concurrency: 1 });
    // Three standard errors of a rate over 64 trials.
    expect(Math.abs(comparison.passRate.control - 0.5)).toBeLessThan(0.19);
    expect(Math.abs(comparison.passRate.treatment - 0.75)).toBeLessThan(0.17);
    const outcomes = (task, harness) =>
      rows.filter((row) => row.task === task && row.harness === harness).map((row) => row.passed);
    for (const task of ["task-2", "task-3"]) expect(new Set(outcomes(task, "baseline")).size).toBe(2);
    // Until it is sent back, the treatment is the control, so it cannot fail where that passed.
    const treated = outcomes("task-3", "check-before-finish");
    expect(outcomes("task-3", "baseline").every((passed, repeat) => !passed || treated[repeat])).toBe(true);
  });
});
