import { readFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, it } from "vitest";
import { resolveMetric } from "../../../analysis/metric.js";
import { exportResults, importResults, runBenchmark } from "../../../index.js";
import { once, openLab as openCliLab, SOLVE } from "../../harness/cli-agents/lab.js";
import { tempFolder, writeTasks } from "../../support/files.js";
import { openLab, shell, stepOf } from "./lab.js";

const alone = { harness: "baseline", concurrency: 1 };
const VARYING = "echo $RANDOM$RANDOM";

/** A grader that gives no reward, for any work, until `fix` is called. */
function brokenGrader() {
  const outage = join(tempFolder(), "outage");
  writeFileSync(outage, "");
  const script = `[ ! -e "${outage}" ] && grep -cx 42 answer.txt > "$VERIFIER_DIR/reward.txt"`;
  return { files: { "tests/test.sh": script }, fix: () => rmSync(outage) };
}

/** The notes of a report on the run's export, and on an import of that. */
async function notesOfExport(lab: Awaited<ReturnType<typeof openLab>>): Promise<string[][]> {
  const { store, name } = lab.options;
  const { out } = await exportResults({ store, from: name, format: "csv", out: join(lab.folder, "export.csv") });
  const { run } = await importResults(out, { store });
  return [
    (await runBenchmark({ store, from: out })).report.notes,
    (await runBenchmark({ store, from: run })).report.notes,
  ];
}

describe("a finished trial whose grader was broken", () => {
  it.each([
    ["fails", "echo 41 > answer.txt", SOLVE, false],
    ["passes", SOLVE, "echo 41 > answer.txt", true],
  ])("%s on the replies that it had, though its output varies", async (_, first, later, passed) => {
    const lab = await openLab((request, index) => {
      if (stepOf(request) === 1) return shell(VARYING);
      return stepOf(request) === 2 ? shell(index === 1 ? first : later) : { text: "Done." };
    }, 1);
    const grader = brokenGrader();
    writeTasks(lab.options.tasks, 1, grader.files);
    expect((await lab.run({ ...alone, retries: 0 })).rows).toMatchObject([{ passed: null }]);
    grader.fix();
    const { rows, spend } = await lab.run(alone);
    expect([rows[0].passed, lab.endpoint.calls, spend.retries, spend.repliesBoughtAgain]).toEqual([passed, 3, 1, 0]);
  });

  it("buys nothing when its harness asks for more than it did", async () => {
    const lab = await openLab((request) => (stepOf(request) === 1 ? { text: "Done." } : shell(SOLVE)), 1);
    const grader = brokenGrader();
    const visible = join(lab.folder, "visible");
    writeFileSync(visible, "");
    const toml = `[metadata]\ntest_command = 'test -e "${visible}"'`;
    writeTasks(lab.options.tasks, 1, { ...grader.files, "task.toml": toml });
    await lab.run({ harness: "check-before-finish", retries: 0 });
    grader.fix();
    rmSync(visible);
    const { rows } = await lab.run({ harness: "check-before-finish" });
    expect([rows[0].passed, rows[0].stopReason, lab.endpoint.calls]).toEqual([false, "done", 1]);
  });

  it("stays ungraded, and says why, if it is an agent CLI's", async () => {
    const grader = brokenGrader();
    const lab = await openCliLab(once(SOLVE), { task: grader.files });
    await lab.run({ retries: 2 });
    grader.fix();
    expect((await lab.run()).rows).toMatchObject([{ passed: null, error: expect.stringContaining("not tried again") }]);
    expect(lab.endpoint.turns).toHaveLength(2);
  });
});

it("work that breaks the grader fails at once, and the reference is graded once for the task", async () => {
  const lab = await openLab(
    (request) => (stepOf(request) === 1 ? shell(`${VARYING}; rm answer.txt`) : { text: "Done." }),
    1,
  );
  const solved = join(lab.folder, "solved");
  writeTasks(lab.options.tasks, 1, {
    "tests/test.sh": '[ -e answer.txt ] && grep -cx 42 answer.txt > "$VERIFIER_DIR/reward.txt"',
    "solution/solve.sh": `echo >> "${solved}"; ${SOLVE}`,
  });
  const { rows, spend, context } = await lab.run({ harness: "baseline", repeats: 2 });
  expect([...rows.map(({ passed }) => passed), spend.retries, lab.endpoint.calls]).toEqual([false, false, 0, 4]);
  expect(readFileSync(solved, "utf8")).toBe("\n");
  expect(context.notices).toContainEqual(expect.stringContaining("2 trials failed because the agent's work broke"));
});

it("retries and the replies that they buy again are counted, in a report from the store too", async () => {
  const lab = await openLab((request, index) => {
    if (index === 3) return { status: 400 };
    return stepOf(request) <= 3 ? shell(VARYING) : { text: "Done." };
  }, 1);
  const { spend, context } = await lab.run(alone);
  expect(spend).toMatchObject({ calls: 6, retries: 1, repliesBoughtAgain: 2 });
  const notice = "The run made 1 retry of ungraded trials, in which 2 replies were bought again.";
  const stored = await runBenchmark({ store: lab.options.store, from: lab.options.name });
  for (const notes of [context.notices, stored.report.notes, ...(await notesOfExport(lab))])
    expect(notes).toContain(notice);
});

it("tampering is named in the notes and the report, and counts as 0 in a named reward", async () => {
  const lab = await openLab((request) => (stepOf(request) === 1 ? shell(SOLVE) : { text: "Done." }), 1);
  writeTasks(lab.options.tasks, 1, {
    "task.toml": '[metadata]\nprotected = "answer.txt"',
    "tests/test.sh": `echo '{"reward": 1, "style": 1}' > "$VERIFIER_DIR/reward.json"`,
    "solution/solve.sh": "true",
  });
  const { rows, report, reportPath } = await runBenchmark({ ...lab.options, ...alone });
  expect(rows.map(resolveMetric(rows, "style").read)).toEqual([0]);
  expect(report.notes).toContain(
    "1 trial failed for tampering (1 of baseline). On task-1: Changed protected files: answer.txt",
  );
  expect(readFileSync(reportPath, "utf8")).toContain("Trials that failed with an error");
  for (const notes of await notesOfExport(lab))
    expect(notes).toContainEqual(expect.stringContaining("1 trial failed for tampering"));
});
