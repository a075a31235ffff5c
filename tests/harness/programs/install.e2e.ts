import { randomUUID } from "node:crypto";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { afterEach, beforeEach, describe, expect, it, vi } from "vitest";
import { InputError } from "../../../lib/errors.js";
import { commitAll } from "../../candidates/lab.js";
import { openPool } from "../../experiments/queue/fleet.js";
import { cliJson } from "../../support/cli.js";
import { tempFolder, writeFiles, writeTasks } from "../../support/files.js";
import { needs, TEST_IMAGE } from "../../support/services.js";
import { once, openLab } from "../cli-agents/lab.js";

beforeEach(() => void vi.stubEnv("HARNESS_LAB_CACHE", tempFolder()));
afterEach(() => vi.unstubAllEnvs());

/** It calls no model. It solves a task only with both a file that travelled and one that `install` made. */
const ownAgent = (answer: number) => ({
  "harness.json": {
    agent: { command: '"$AGENT_DIR/solve"', files: ["src"], install: "cp src/solve.sh solve\nchmod +x solve" },
  },
  "src/solve.sh": '#!/bin/bash\ncp "$AGENT_DIR/src/answer" answer.txt\n',
  "src/answer": `${answer}\n`,
});

describe.each(["host", "bubblewrap", "docker"] as const)("an agent's program in the %s sandbox", (sandbox) => {
  needs(sandbox);
  const where = { sandbox, network: "none", image: sandbox === "docker" ? TEST_IMAGE : undefined };

  it("is installed once for all trials and runs, without the controller's variables", async () => {
    vi.stubEnv("OPENAI_API_KEY", "sk-the-controllers-own");
    vi.stubEnv("PIP_INDEX_URL", "http://ann:password@127.0.0.1/simple");
    const install = 'echo "$(date +%s%N)$RANDOM:$OPENAI_API_KEY$PIP_INDEX_URL:$(<note.txt)" > "$AGENT_DIR/stamp"';
    const note = randomUUID();
    const { run, endpoint } = await openLab(once('cat "$AGENT_DIR/stamp"; ls -A "$AGENT_DIR"'), {
      harness: { agent: { command: 'node "$AGENT_DIR/cli.cjs"', files: ["."], install } },
      files: {
        "cli.cjs": readFileSync(new URL("../cli-agents/tiny-cli.cjs", import.meta.url)),
        "note.txt": note,
        ".env": "KEY=1",
      },
      tasks: 2,
    });
    await run(where);
    await run({ ...where, name: "again" });
    const seen = endpoint.turns.flatMap(({ toolResults }) => toolResults);
    expect(seen).toEqual(Array(4).fill(seen[0]));
    expect(seen[0].trim()).toMatch(new RegExp(`^\\w+::${note}\ncli.cjs\nnote.txt\nstamp$`));
  });

  it("stops the run before any trial if its install fails", async () => {
    const install = "seq 100\necho 'No such package: frobnicate' >&2\n(exit 7)\necho not reached";
    const { run, endpoint } = await openLab(once("true"), { harness: { agent: { command: "true", install } } });
    const error = await run(where).catch((thrown) => thrown);
    expect(error).toBeInstanceOf(InputError);
    expect(error.message).toMatch(/^The "install" of the agent ended with exit code 7.*\n82\n/);
    expect(error.message).toMatch(/\n100\nNo such package: frobnicate$/);
    expect(endpoint.turns).toEqual([]);
  });
});

it("the time of an install is no part of a trial's", async () => {
  const agent = { command: "echo 42 > answer.txt", install: "sleep 3" };
  const { run, query } = await openLab(once("true"), { harness: { agent, limits: { seconds: 2 } } });
  await run();
  expect(await query("SELECT passed, stop_reason FROM trials")).toEqual([{ passed: true, stop_reason: "done" }]);
});

describe("an agent's own source", () => {
  needs("git");

  it("is gated against a commit", async () => {
    const { folder, endpoint } = await openLab(once("true"));
    const agent = writeFiles(join(folder, "agent"), ownAgent(42));
    commitAll(agent);
    writeFiles(agent, ownAgent(41));
    writeTasks(join(folder, "tasks"), 3);
    const model = ["--model", "scripted", "--base-url", endpoint.url];
    const arms = ["--control", "./agent#HEAD", "--treatment", "./agent"];
    const { code, json } = await cliJson(["gate", ...arms, ...model, "--tasks", "tasks", "--sandbox", "host"], folder);
    expect({ code, ...json }).toMatchObject({ code: 3, decision: "reject", control: "agent#HEAD", treatment: "agent" });
  });
});

describe("a worker", () => {
  needs("redis");

  it("gets an agent's files and installs them, and a harness that cannot work ends the run", async () => {
    const { home, run, worker, journal } = await openPool(1);
    writeFiles(join(home, "agent"), ownAgent(42));
    await worker([], { HARNESS_LAB_CACHE: tempFolder() });
    const { code, stderr } = await run(["--harness", "./agent"]).ended;
    expect(code, stderr).toBe(0);
    expect(journal().filter(({ type }) => type === "result")).toMatchObject([{ outcome: { reward: 1 } }]);

    const command = "echo 'No such package: frobnicate'; exit 7";
    const lastLines = "Its last lines:\nNo such package: frobnicate";
    const broken = {
      install: { harness: { agent: { command: "true", install: command } }, message: lastLines },
      server: { harness: { extends: "baseline", mcp: { beans: { command } } }, message: lastLines },
      protocol: { harness: { agent: { command: "true", protocol: "gemini" } }, message: "does not translate" },
    };
    for (const [name, { harness, message }] of Object.entries(broken)) {
      writeFiles(join(home, name), { "harness.json": harness });
      const failed = await run(["--harness", `./${name}`, "--name", name], { HARNESS_LAB_QUEUE_PATIENCE: "1" }).ended;
      expect(failed.code, failed.stderr).toBe(2);
      expect(failed.stderr).toContain(message);
      expect(journal(name).filter(({ trial }) => trial)).toEqual([]);
    }
  });
});
