import { describe, expect, it } from "vitest";
import { needs, TEST_IMAGE } from "../../support/services.js";
import { bash, once, openLab, SOLVE, TINY_CLI } from "./lab.js";

const RULES = "Always write the answer in decimal.";
const THEIRS = "The task's own rules, which no arm has.";
const withRules = { harness: { instructions: "rules.md" }, files: { "rules.md": RULES } };
const guarded = {
  "task.toml": '[metadata]\nprotected = ["AGENTS.md", "src", ".agents"]\n[environment]\nnetwork_mode = "no-network"\n',
  "environment/AGENTS.md": THEIRS,
  "environment/src/AGENTS.md": THEIRS,
  "environment/.agents/skills/old/SKILL.md": THEIRS,
};

describe.each(["host", "bubblewrap", "docker"] as const)("a command in the %s sandbox", (sandbox) => {
  needs(sandbox);

  it("solves a task with the harness's files in place of the task's, and is metered", async () => {
    const look = `${SOLVE}; find . -name '*.md' | sort; ls -A ~; .agents/skills/lint/run.sh`;
    const { run, query, endpoint } = await openLab(once(look), {
      harness: { instructions: "rules.md", skills: ["lint"], flags: { tone: ["--tone", "it's dry"] } },
      files: { "rules.md": RULES, "lint/SKILL.md": "Lint before you finish.", "lint/run.sh": "#!/bin/sh\necho linted" },
      task: guarded,
    });
    const { spend } = await run({ sandbox, image: sandbox === "docker" ? TEST_IMAGE : undefined });
    const { input, cacheRead, output } = endpoint.served;
    const tokens = input + cacheRead + output;
    expect(
      await query("SELECT passed, claimed, stop_reason, steps, tool_calls, tokens, tokens_bought, path FROM trials"),
    ).toEqual([
      {
        passed: true,
        claimed: true,
        stop_reason: "done",
        steps: 2,
        tool_calls: 1,
        tokens,
        tokens_bought: tokens,
        path: expect.stringMatching(/^[0-9a-f]{16}$/),
      },
    ]);
    expect(spend).toMatchObject({ calls: 2, tokens });
    expect(endpoint.turns[0].texts[0]).toContain(`["--tone","it's dry"]\n${RULES}`);
    expect(endpoint.turns[1].toolResults).toEqual(["./.agents/skills/lint/SKILL.md\n./AGENTS.md\nlinted\n"]);
  });
});

describe("a command in Docker", () => {
  needs("docker");

  it("fails, with no retry, if it deletes bash", async () => {
    const { run } = await openLab(once(`${SOLVE}; rm -f /bin/bash /usr/bin/bash`));
    const { rows, spend } = await run({ sandbox: "docker", image: TEST_IMAGE, retries: 2 });
    expect(rows).toMatchObject([{ passed: false, error: expect.stringContaining("broke the sandbox") }]);
    expect(spend.retries).toBe(0);
  });
});

describe("a command's trial", () => {
  it("still fails for a protected instruction file that the agent wrote", async () => {
    const { rows } = await (
      await openLab(once(`${SOLVE}; echo more >> AGENTS.md`), { ...withRules, task: guarded })
    ).run();
    expect(rows).toMatchObject([{ passed: false, error: "Changed protected files: AGENTS.md" }]);
  });

  it("is graded as it stands at a limit", async () => {
    const { run, endpoint } = await openLab(() => bash(SOLVE), { harness: { limits: { steps: 2 } } });
    expect((await run()).rows).toMatchObject([{ passed: true, stopReason: "step_limit" }]);
    expect(endpoint.turns).toHaveLength(2);
  });

  it("is graded when the command outlasts its time", async () => {
    const { run } = await openLab(once(""), {
      harness: { agent: { command: "sleep 600" }, limits: { seconds: 0.05 } },
    });
    expect((await run()).rows).toMatchObject([{ passed: false, stopReason: "time_limit" }]);
  });

  it("is graded after a crash that follows work", async () => {
    const { run, query } = await openLab(once(`${SOLVE}; kill -9 $PPID`));
    await run();
    expect(await query("SELECT passed, claimed, stop_reason FROM trials")).toEqual([
      { passed: true, claimed: false, stop_reason: "crashed" },
    ]);
  });

  it("is ungraded when the budget runs out, and buys only the rest on resuming", async () => {
    const { run, endpoint } = await openLab(once(SOLVE));
    expect(await run({ budgetTokens: 1 })).toMatchObject({
      rows: [{ passed: null }],
      incomplete: expect.stringContaining("ran out"),
    });
    expect(await run()).toMatchObject({ rows: [{ passed: true }], spend: { calls: 2 } });
    expect(endpoint.turns).toHaveLength(2);
  });

  it.each([
    [500, "endpoint"],
    [401, "account"],
  ])("is ungraded when the endpoint answers %i", async (status, fault) => {
    const { run, query } = await openLab(() => ({ status, body: { error: { message: "No." } } }));
    await run();
    expect(await query("SELECT passed, fault FROM trials")).toEqual([{ passed: null, fault }]);
  });

  it("stops the run with one message and no score if the command is missing", async () => {
    const { run } = await openLab(once(SOLVE), { harness: { agent: { command: "no-such-cli" } }, tasks: 4 });
    const { rows, incomplete } = await run({ concurrency: 1, retries: 2 });
    expect(rows.map(({ passed }) => passed)).toEqual([null, null]);
    expect(incomplete).toMatch(/tiny does not work.*exit code 127.*no-such-cli: command not found/);
  });

  it("gives no score if the instructions never reach the model", async () => {
    const agent = { command: TINY_CLI, instructionFile: "RULES.md" };
    const { run } = await openLab(once(SOLVE), { ...withRules, harness: { ...withRules.harness, agent } });
    expect((await run()).rows).toMatchObject([
      { passed: null, error: expect.stringContaining("instructions.RULES.md never reached") },
    ]);
  });

  it("has the report say so if the CLI cuts the instructions short", async () => {
    const long = Array.from({ length: 100 }, (_, at) => `Rule ${at} is to be followed to the letter.`).join("\n");
    const { rows, context } = await (await openLab(once(SOLVE), { ...withRules, files: { "rules.md": long } })).run();
    expect(rows).toMatchObject([{ passed: true }]);
    expect(context.notices).toContainEqual(
      expect.stringContaining("instructions.AGENTS.md reached the model only in part"),
    );
  });

  it("is refused for a model with no endpoint, and a shipped CLI outside Docker", async () => {
    const { run } = await openLab(once(SOLVE));
    await expect(run({ model: "builtin", baseUrl: undefined })).rejects.toThrow("needs a model behind an endpoint");
    await expect(run({ harness: ["codex"] })).rejects.toThrow("needs Docker");
  });
});
