import { describe, expect, it } from "vitest";
import { forked } from "../../experiments/run/forking.js";
import type { Model } from "../../harness/models/model.js";
import { InputError } from "../../lib/errors.js";
import type { Files } from "../support/files.js";
import { needs } from "../support/services.js";
import { offline, problemOf, scripted, taskWith, trial } from "./trials.js";

const reward = (command: string) =>
  `#!/bin/bash\n{ ${command}; } && r=1 || r=0\necho $r > "$VERIFIER_DIR/reward.txt"\n`;

/** Two steps, each passed by making a file of its name. `top` comes first in task.toml. */
function twoSteps({ top = "", one = "", two = "" } = {}, files: Files = {}) {
  const each = ["one", "two"].flatMap((name) => [
    [`steps/${name}/instruction.md`, `Make ${name}.`],
    [`steps/${name}/tests/test.sh`, reward(`[ -f ${name} ]`)],
    [`steps/${name}/solution/solve.sh`, `touch ${name}`],
  ]);
  const toml = `${top}\n${offline()}[[steps]]\nname = "one"\n${one}\n[[steps]]\nname = "two"\n${two}\n`;
  return taskWith({ "task.toml": toml, ...Object.fromEntries(each), ...files });
}

const BOTH = ["touch one", null, "touch two"];

describe.each(["host", "docker"] as const)("a multi-step task on %s", (kind) => {
  needs(kind);

  it("keeps the workspace, sets each step up, and hides the tests and reward of the one before", async () => {
    const task = twoSteps(
      { two: 'healthcheck.command = "test -f ready"' },
      {
        "tests/shared": "",
        "steps/one/tests/secret": "",
        "steps/two/workdir/given": "",
        "steps/two/workdir/setup.sh": "cp one ready\r\n",
        "steps/two/tests/test.sh": reward('[ -f two -a -f "$TESTS_DIR/shared" -a ! -e "$TESTS_DIR/secret" ]'),
      },
    );
    const look = 'echo $(ls); find "$TESTS_DIR" "$VERIFIER_DIR" -type f 2>/dev/null; touch two';
    const outcome = await trial(kind, task, ["touch one", null, look]);
    expect(outcome).toMatchObject({ reward: 1, steps: 4, stopReason: "done", claimed: true });
    expect(outcome.shown[1]).toBe("answer.txt given one ready setup.sh\n[exit code 0]");
  });
});

describe("a multi-step task", () => {
  it("starts each step from its own instruction", async () => {
    const asked: string[] = [];
    const model: Model = {
      complete(request, signal) {
        asked.push(
          JSON.stringify(request.messages)
            .match(/Make \w+/g)
            ?.join() ?? "",
        );
        return scripted([]).complete(request, signal);
      },
    };
    await trial("host", twoSteps(), [], { model });
    expect(asked).toEqual(["Make one", "Make two"]);
  });

  it.each([
    [{}, 0.5, { "one/reward": 0, "two/reward": 1 }],
    [{ top: 'multi_step_reward_strategy = "final"' }, 1, { "one/reward": 0, "two/reward": 1 }],
    [{ one: "min_reward = 1" }, 0, { "one/reward": 0 }],
    [{ one: "min_reward = { absent = 0 }" }, 0, { "one/reward": 0 }],
  ])("with %j gives %d when only the last step is solved", async (settings, reward, rewards) => {
    const outcome = await trial("host", twoSteps(settings), [null, "touch two"]);
    expect([outcome.reward, outcome.rewards]).toEqual([reward, rewards]);
  });

  it("has one budget, and grades the steps that it does not reach", async () => {
    const outcome = await trial("host", twoSteps(), BOTH, { limits: { steps: 2 } });
    expect(outcome).toMatchObject({ reward: 0.5, steps: 2, stopReason: "step_limit", claimed: false });
  });

  it("goes on after a step's own time-out", async () => {
    const outcome = await trial("host", twoSteps({ one: "agent.timeout_sec = 0.2" }), ["sleep 99", "touch two"]);
    expect(outcome).toMatchObject({ reward: 0.5, stopReason: "time_limit" });
  });

  it("draws anew for a request that an earlier step made", async () => {
    const past = { replies: new Map(), recordings: new Map(), outputs: new Map() };
    const listener = { onRequest() {}, onReply() {}, onOutput() {} };
    const task = twoSteps({}, { "steps/two/instruction.md": "Make one." });
    const outcome = await trial("host", task, BOTH, {
      intercept: (baseCalls, sandbox) => forked(baseCalls, sandbox, past, listener),
    });
    expect(outcome.reward).toBe(1);
  });

  it("is ungraded if a set-up is broken, and scores 0 for a step whose set-up the agent's work broke", async () => {
    const withSetup = (name: string, script: string) => twoSteps({}, { [`steps/${name}/workdir/setup.sh`]: script });
    const error = expect.stringContaining("setup.sh exited with 4: oops");
    for (const name of ["one", "two"]) {
      const outcome = await trial("host", withSetup(name, "echo oops; exit 4"), BOTH);
      expect(outcome).toMatchObject({ reward: null, fault: "sandbox", error });
    }
    const fussy = withSetup("two", "[ ! -e junk ] || { echo oops; exit 4; }");
    expect(await trial("host", fussy, ["touch one junk"])).toMatchObject({ reward: 0.5, fault: null, error });
  });

  it("fails whole, in each step's reward too, if the agent's work breaks a later grader", async () => {
    const task = twoSteps({}, { "steps/two/tests/test.sh": reward("[ ! -e junk ] || exit") });
    const outcome = await trial("host", task, ["touch one", null, "touch junk"]);
    expect(outcome).toMatchObject({ reward: 0, fault: null, rewards: { "one/reward": 0, "two/reward": 0 } });
  });

  it("fails whole if the agent changes a protected file, which a step's own files may do", async () => {
    const task = twoSteps({ top: 'metadata.protected = "answer.txt"' }, { "steps/two/workdir/answer.txt": "new" });
    expect(await trial("host", task, BOTH)).toMatchObject({ reward: 1 });
    expect(await trial("host", task, ["touch one", null, "touch two; rm answer.txt"])).toMatchObject({ reward: 0 });
  });

  it("is checked step by step", async () => {
    expect(await problemOf("host", twoSteps())).toBeNull();
    expect(await problemOf("host", twoSteps({}, { "steps/two/solution/solve.sh": "true" }))).toContain(
      'at the step "two"',
    );
    expect(await problemOf("host", twoSteps({ one: "min_reward = 2" }))).toContain('min_reward of the step "one"');
  });

  it("has a hash that covers its later steps", () => {
    const paths = ["instruction.md", "tests/test.sh", "solution/solve.sh", "workdir/a"];
    const tasks = [
      ...[{}, { two: "min_reward = 1" }, { top: 'multi_step_reward_strategy = "final"' }].map((one) => twoSteps(one)),
      ...paths.map((path) => twoSteps({}, { [`steps/two/${path}`]: "x" })),
    ];
    expect(new Set(tasks.map(({ hash }) => hash)).size).toBe(tasks.length);
  });

  it.each([
    ['"../one"', "the name of a folder in steps/"],
    ['"One"', "two steps have one name"],
    ['"three"', "steps/three/instruction.md"],
  ])("does not load with a step named %s", (name, message) => {
    const load = () => twoSteps({ two: `[[steps]]\nname = ${name}` });
    expect(load).toThrow(InputError);
    expect(load).toThrow(message);
  });
});

describe("in Docker", () => {
  needs("docker");

  it("a step may have a user and a separate verifier of its own", async () => {
    const two = 'agent.user = "nobody"\nverifier.environment_mode = "separate"\nartifacts = ["/tmp/who"]';
    const task = twoSteps({ two }, { "steps/two/tests/test.sh": reward("[ ! -e one ] && grep nobody /tmp/who") });
    expect(await trial("docker", task, ["touch one", null, "id -un > /tmp/who"])).toMatchObject({ reward: 1 });
  });
});
