import { readFileSync, rmSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, it } from "vitest";
import type { TrialSetup } from "../../benchmark/trial/work.js";
import { filledTheDisk } from "../../harness/sandboxes/disk.js";
import type { DockerSandbox } from "../../harness/sandboxes/docker/docker.js";
import { tempFolder } from "../support/files.js";
import { needs, TEST_IMAGE } from "../support/services.js";
import { graderOf, loaded, offline, SOLVE, taskWith, trial } from "./trials.js";

const broke = (what: string) => ({ reward: 0, fault: null, error: expect.stringContaining(`work broke the ${what}`) });

/** Its grader runs the agent's `code.sh`, and writes no reward until that has ended. */
const runsCode = (toml = offline("[verifier]\ntimeout_sec = 1")) =>
  taskWith({ "task.toml": toml, "environment/code.sh": "", ...graderOf(". ./code.sh; grep 42 answer.txt") });

/** Has the engine kill a service's container before each tool call. */
const killing =
  (service: string): TrialSetup["intercept"] =>
  (baseCalls, sandbox) => ({
    ...baseCalls,
    async runTool(...call) {
      await (sandbox as DockerSandbox).containers.get(service)?.kill();
      return baseCalls.runTool(...call);
    },
  });

describe("the agent's work fails the trial", () => {
  it.each([
    ["hangs the grader", "echo 'sleep 600' > code.sh"],
    ["ends the grader before it gives a reward", "echo exit > code.sh"],
    ["spoils the reward", `echo 'echo junk > "$VERIFIER_DIR/reward.json"' > code.sh`],
  ])("if it %s", async (_, command) => {
    expect(await trial("host", runsCode(), [`${SOLVE}; ${command}`])).toMatchObject(broke("grader"));
  });

  it("if it deletes the work directory that the grader needs, in a task with no solution", async () => {
    const { directory } = taskWith(graderOf("cat answer.txt || exit; false"));
    rmSync(join(directory, "solution"), { recursive: true });
    expect(await trial("host", loaded(directory), ['rm -rf "$PWD"'])).toMatchObject(broke("grader"));
  });
});

it("a grader that fails once by itself grades the same work again, though it changed a protected file", async () => {
  const runs = join(tempFolder(), "runs");
  const task = taskWith({
    "task.toml": offline('[metadata]\nprotected = "visible"'),
    "environment/visible": "old",
    ...graderOf(`echo new > visible; echo >> "${runs}"; [ $(wc -l < "${runs}") -gt 1 ] || exit; grep 42 answer.txt`),
  });
  expect(await trial("host", task, [SOLVE])).toMatchObject({ reward: 1, error: null });
  // The first run, the reference solution's, and the second.
  expect(readFileSync(runs, "utf8")).toBe("\n\n\n");
});

describe("in bubblewrap", () => {
  needs("bubblewrap");
  it("an agent that removes the loader of every program fails", async () => {
    expect(await trial("bubblewrap", taskWith(), [`${SOLVE}; rm /lib /lib64`])).toMatchObject(broke("sandbox"));
  });
});

describe("in Docker", () => {
  needs("docker");
  const compose = (services: string) => taskWith({ "environment/docker-compose.yaml": `services:\n  ${services}` });

  it("an agent that deletes bash fails", async () => {
    const outcome = await trial("docker", taskWith(), [`${SOLVE}; rm -f /bin/bash /usr/bin/bash`]);
    expect(outcome).toMatchObject({ ...broke("sandbox"), stopReason: "done" });
  });

  it("an agent that kills its container fails", async () => {
    const task = compose("main: { command: [bash, -c, sleep 600 && true] }");
    const outcome = await trial("docker", task, [`${SOLVE}; pkill -9 sleep; sleep 5`, "true"]);
    expect(outcome).toMatchObject({ ...broke("sandbox"), stopReason: "crashed", claimed: false });
  });

  it("work that hangs a separate verifier fails", async () => {
    const toml = `artifacts = ["/app"]\n${offline('[verifier]\ntimeout_sec = 1\nenvironment_mode = "separate"')}`;
    expect(await trial("docker", runsCode(toml), ["echo 'sleep 600' > code.sh"])).toMatchObject(broke("grader"));
  });

  it("a container that is killed from outside leaves the trial ungraded", async () => {
    const outcome = await trial("docker", taskWith(), [SOLVE], { intercept: killing("main") });
    expect(outcome).toMatchObject({ reward: null, fault: "sandbox" });
  });

  it("so does a side service", async () => {
    const task = compose(`db: { image: "${TEST_IMAGE}", command: sleep infinity }`);
    const outcome = await trial("docker", task, ["true"], { intercept: killing("db") });
    expect(outcome).toMatchObject({ reward: null, fault: "sandbox", error: 'The service "db" was killed.' });
  });
});

it.each([
  ["took most of ample room", 40, 50, true],
  ["holds little, while others took the room", 2, 50, false],
  ["took what little a nearly full disk had", 0.2, 0.2, false],
])("a sandbox that %s: %d GiB of %d", (_, held, free, expected) => {
  const room = (gibibytes: number, files: number) => ({ bytes: gibibytes * 2 ** 30, files });
  expect(filledTheDisk(room(held, 10), { free: room(free, 1e6), size: room(500, 1e7) })).toBe(expected);
});
