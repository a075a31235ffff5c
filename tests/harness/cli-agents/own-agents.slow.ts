import { appendFileSync, cpSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, it } from "vitest";
import { $ } from "zx/core";
import { compare } from "../../../index.js";
import { commitAll, git } from "../../candidates/lab.js";
import { writeFiles } from "../../support/files.js";
import type { TurnScript } from "../../support/protocols.js";
import { needs, TEST_IMAGE } from "../../support/services.js";
import { bash, once, openLab, SOLVE } from "./lab.js";

const ADVICE = "Read the task twice.";
const SUBMIT = "COMPLETE_TASK_AND_SUBMIT_FINAL_OUTPUT";

/** It solves a task only if its prompt has the advice. mini-swe-agent ends on a command, and the others on a text. */
const heedful: TurnScript = (turn) => {
  const prompts = JSON.stringify(turn.body);
  if (turn.toolResults.length === 0) return bash(prompts.includes(ADVICE) ? SOLVE : "ls");
  return prompts.includes(SUBMIT) ? bash(`echo ${SUBMIT}`) : { text: "Done." };
};

describe("an example agent, installed from its registry", () => {
  needs("bubblewrap");
  needs("git");

  it.each([
    ["python", "prompt.md", "responses"],
    ["typescript", "prompt.md", "messages"],
    ["mini-swe-agent", "prompt.yaml", "chat"],
  ])("%s shows that a commit to its %s helped", async (name, prompt, protocol) => {
    const { folder, options, endpoint, query } = await openLab(heedful, { tasks: 2 });
    const agent = join(folder, name);
    cpSync(join("examples/agents", name), agent, { recursive: true });
    commitAll(agent);
    appendFileSync(join(agent, prompt), `    ${ADVICE}\n`);
    git(agent, "commit", "-am", "Add advice");
    // The tasks have no network, so only `install` uses this one.
    const where = { sandbox: "bubblewrap", network: "host" } as const;
    await compare({ ...options, ...where, control: `${agent}#HEAD~1`, treatment: agent, repeats: 1 });
    const rows = "SELECT DISTINCT harness, passed, stop_reason, steps, error FROM trials ORDER BY passed";
    expect(await query(rows)).toEqual([
      { harness: `${name}#HEAD~1`, passed: false, stop_reason: "done", steps: 2, error: null },
      { harness: name, passed: true, stop_reason: "done", steps: 2, error: null },
    ]);
    expect(endpoint.turns.map((turn) => turn.protocol)).toEqual(Array(8).fill(protocol));
  });
});

describe("the Python example in Docker", () => {
  needs("docker");
  needs("python");

  it("solves a task, from wheels that travel with it", async () => {
    const { folder, run, query } = await openLab(once(SOLVE));
    const agent = join(folder, "python");
    cpSync("examples/agents/python", agent, { recursive: true });
    // The test image has no pip, and its containers may reach no registry.
    const platform = `manylinux2014_${process.arch === "x64" ? "x86_64" : "aarch64"}`;
    const wheels = ["--only-binary=:all:", "--python-version=3.11", `--platform=${platform}`, "--dest=wheels"];
    await $({ cwd: agent })`python3 -m pip download --quiet ${wheels} pip -r requirements.txt`;
    const command = 'PYTHONPATH="$AGENT_DIR/packages" python3 "$AGENT_DIR/agent.py"';
    const install = 'python3 "$(ls wheels/pip-*)/pip" install --no-index -f wheels -t packages -r requirements.txt';
    writeFiles(agent, { "harness.json": { agent: { command, files: ["."], install } } });
    await run({ harness: [agent], sandbox: "docker", image: TEST_IMAGE });
    expect(await query("SELECT passed, steps, error FROM trials")).toEqual([{ passed: true, steps: 2, error: null }]);
  });
});
