import { join } from "node:path";
import { describe, expect, it, onTestFinished } from "vitest";
import { findingsOf } from "../../../harness/workflow/items/progress.js";
import { describeChanges } from "../../../harness/workflow/tree/describe.js";
import { changesBetween, takeSnapshot } from "../../../harness/workflow/tree/snapshot.js";
import { ablate } from "../../../index.js";
import { type Script, type Scripted, startEndpoint } from "../../support/endpoint.js";
import { tempFolder, writeTasks } from "../../support/files.js";
import { needs } from "../../support/services.js";
import { ownSandbox } from "../sandboxes/sandboxes.js";
import { lenientReview, plan, step } from "./reviewed-script.js";
import { answer, byRole, lastText, openStudio, roleOf, shell } from "./studio.js";

const CLAIM = { text: "Done. All tests pass." };
const REQUIREMENTS = answer({ critique: null, requirements: ["The answer is right."], assumptions: [] });
const TEST = "python3 -B check_add.py";
const FILES = {
  "add.py": "def add(a, b):\n    return 0\n",
  "check_add.py": "from add import add\nassert add(2, 3) == 5\n",
};
const adding = (body: string): Scripted => shell(`printf 'def add(a, b):\\n    return %s\\n' '${body}' > add.py`);

async function reviewedInDocker(worker: Parameters<typeof byRole>[0][string], workflow: object = {}) {
  const sandbox = await ownSandbox("docker");
  const planner = () => plan(step({ title: "Mend add", files: ["add.py"], validation: [TEST] }));
  const script = byRole({ analyst: () => REQUIREMENTS, planner, reviewer: lenientReview, worker });
  const harness = { extends: "reviewed", workflow };
  const studio = await openStudio(script, { harness, sandbox, files: FILES, testCommand: TEST, prompt: "Mend add." });
  await sandbox.exec("git init -q && git add . && git -c user.name=a -c user.email=a@b commit -qm start");
  const ending = await studio.run();
  return {
    ...studio,
    ending,
    attempts: studio.facts.flatMap((fact) => (fact.kind === "judged" ? [fact.attempt] : [])),
  };
}

describe("reviewed, in Docker", () => {
  needs("docker");

  it("catches a false claim of success that the reviewer passed, and has it repaired", async () => {
    const studio = await reviewedInDocker([
      { text: "add.py returns 0, and check_add.py tests it." },
      ...[adding("a - b"), CLAIM, adding("a + b"), CLAIM],
      ...[shell("echo 'assert add(-1, 1) == 0' >> check_add.py"), CLAIM],
      ...[shell("echo 'add(a, b) gives the sum.' > README.md"), CLAIM],
    ]);
    expect(studio.ending).toMatchObject({ ending: "done" });
    expect(studio.attempts[1]?.judgements).toMatchObject([
      { check: "evidence", result: "rework" },
      { check: "reviewer", result: "pass" },
    ]);
    expect(studio.requestsOf("worker").map(lastText)[3]).toMatch(/was not accepted.*AssertionError/s);
    expect(studio.requestsOf("reviewer").map(lastText)[1]).toMatch(/ M add\.py.*- {4}return 0\n\+ {4}return a - b/s);
    const closed = studio.commits.map(({ item, outcome, attempts }) => `${item.id} ${outcome} ${attempts}`);
    expect(closed).toEqual(["S1 accepted 1", "S2 accepted 2", "S3 accepted 1", "S4 accepted 1", "final accepted 1"]);
    expect(await studio.read("add.py")).toContain("a + b");
  });

  it("waives no failing evidence in three strict attempts and four lenient ones", async () => {
    const studio = await reviewedInDocker((_, turn) => (turn % 2 ? CLAIM : adding(`${100 + turn}`)), {
      agenda: { study: false },
    });
    expect(studio.ending).toMatchObject({ ending: "hold", why: expect.stringMatching(/S1 failed.*S2 skipped/s) });
    expect(studio.attempts.map((attempt) => findingsOf(attempt).join())).toEqual(
      Array(7).fill(expect.stringContaining("AssertionError")),
    );
    expect(studio.commits).toEqual([]);
  });

  it("finds a change where the work directory is /, and none in the system's own churn", async () => {
    const sandbox = await ownSandbox("docker", { workdir: "/" });
    const before = await takeSnapshot(sandbox);
    await sandbox.exec("echo 42 | tee /answer.txt /tmp/scratch /var/log/noise");
    const changes = changesBetween(before, await takeSnapshot(sandbox));
    expect(changes.paths).toEqual(["answer.txt"]);
    expect(await describeChanges(sandbox, changes, 1000)).toContain("+42");
  });
});

it("ablates from baseline to reviewed: only the arms without evidence claim falsely", async () => {
  const script: Script = (request) => {
    const [role, text] = [roleOf(request), lastText(request)];
    if (role === "analyst") return REQUIREMENTS;
    if (role === "planner") return plan(step({ files: ["answer.txt", "tests/answer.sh", "README.md"] }));
    if (role === "reviewer") return lenientReview(request);
    if (request.messages.at(-1)?.role === "tool" || text.includes("change no file")) return CLAIM;
    return shell(`echo ${text.includes("was not accepted") ? 42 : 41} > answer.txt`);
  };
  const endpoint = await startEndpoint(script);
  onTestFinished(() => endpoint.close());
  const folder = tempFolder();
  const { finding } = await ablate({
    control: "baseline",
    treatment: "reviewed",
    model: "scripted",
    baseUrl: endpoint.url,
    tasks: writeTasks(join(folder, "tasks"), 1),
    sandbox: "host",
    store: join(folder, "store"),
    repeats: 1,
  });
  const EVIDENCE = "workflow.checks.evidence";
  expect(finding?.components).toHaveLength(6);
  expect(finding?.components.filter(({ delta }) => Math.abs(delta ?? 0) > 1e-9)).toMatchObject([
    { name: EVIDENCE, delta: expect.closeTo(1) },
  ]);
  expect(finding?.claims.length).toBeGreaterThan(6);
  for (const { components, claimed, denied } of finding?.claims ?? [])
    expect({ components, claimed, denied }).toEqual({
      components,
      claimed: 1,
      denied: components.includes(EVIDENCE) ? 0 : 1,
    });
});
