import { join } from "node:path";
import { describe, expect, it } from "vitest";
import { ADAPTERS, AGENT_NAMES } from "../../../harness/cli-agents/adapters.js";
import { writeFiles } from "../../support/files.js";
import type { Turn, TurnReply } from "../../support/protocols.js";
import { needs, TEST_IMAGE } from "../../support/services.js";
import { review } from "../workflow/reviews.js";
import { openLab, SOLVE } from "./lab.js";
import { runInShell } from "./shell-call.js";

const RULES =
  '# Rules\n\n<!-- For people. -->\nAlways write the answer in decimal, with no <b>markup</b> & no "quotes".\n';
const THEIRS = "The task's own rules, which no arm has.";
const SKILL = "---\ndescription: Use it to count the beans in a jar.\n---\nCount them one by one.";
const TOOLCHAIN = "echo node=$(command -v node)";

/** Aider has no tools: it applies the edits in a reply's text. */
function solver(turn: Turn): TurnReply {
  if (turn.texts.some((text) => text.includes("file listing"))) return { text: "answer.txt\n```\n42\n```\n" };
  return (turn.toolResults.length === 0 && runInShell(turn, `${SOLVE}; ${TOOLCHAIN}`)) || { text: "Done." };
}

const inDocker = { sandbox: "docker", image: TEST_IMAGE };

describe.each(AGENT_NAMES)("the real %s", (name) => {
  needs("docker");
  const { instructionFile, skillsFolders, protocols } = ADAPTERS[name];
  const skills = skillsFolders.length > 0 ? ["beans"] : [];

  it("solves a task, with its instructions seen and its usage as the endpoint served it", async ({ annotate }) => {
    const { run, query, endpoint, warnings } = await openLab(solver, {
      harness: { agent: name, instructions: "rules.md", skills, limits: { seconds: 240 } },
      files: { "rules.md": RULES, "beans/SKILL.md": SKILL },
      task: { [`environment/${instructionFile}`]: THEIRS },
    });
    await run(inDocker);
    const { served, turns } = endpoint;
    const usage =
      "input_tokens AS input, cache_read_tokens AS cacheRead, cache_write_tokens AS cacheWrite, output_tokens AS output";
    expect(await query(`SELECT error, passed, stop_reason, steps, ${usage} FROM trials`)).toEqual([
      { error: null, passed: true, stop_reason: "done", steps: turns.length, ...served },
    ]);
    const sent = JSON.stringify(turns.map(({ body }) => body));
    expect(sent).toContain("Always write the answer in decimal");
    expect(sent).not.toContain(THEIRS);
    expect(warnings).toEqual([]);
    expect([...new Set(turns.map((turn) => turn.protocol))]).toEqual([protocols[0]]);
    if (name !== "aider") {
      expect(sent).toMatch(/node=\/usr\/(local\/)?bin\/node/);
      expect(await query("SELECT tool_calls FROM trials")).toEqual([{ tool_calls: 1 }]);
    }
    await annotate(`${turns.length} calls, ${JSON.stringify(served)}`);
  });

  it.skipIf(name === "aider")("stops at the step limit, and is graded", async () => {
    const { run, query } = await openLab(
      (turn) => runInShell(turn, `${SOLVE}; echo ${turn.toolResults.length}`) ?? { text: "A title" },
      {
        harness: { agent: name, limits: { steps: 3, seconds: 240 } },
      },
    );
    await run(inDocker);
    expect(await query("SELECT error, passed, stop_reason, steps FROM trials")).toEqual([
      { error: null, passed: true, stop_reason: "step_limit", steps: 3 },
    ]);
  });
});

describe("two real CLIs in one workflow", () => {
  needs("docker");

  it("share an image, one as the worker and one as the reviewer", async () => {
    const script = (turn: Turn): TurnReply =>
      turn.texts.some((text) => text.includes("Review this piece of work"))
        ? { text: JSON.stringify(review("PASS")) }
        : solver(turn);
    const workflow = { checks: { reviewer: true }, roles: { reviewer: { agent: "pi" } } };
    const { run, query, endpoint } = await openLab(script, { harness: { agent: "codex", workflow } });
    await run(inDocker);
    expect(await query("SELECT error, passed, claimed FROM trials")).toEqual([
      { error: null, passed: true, claimed: true },
    ]);
    expect(endpoint.turns.map(({ protocol }) => protocol)).toEqual(["responses", "responses", "chat"]);
  });
});

describe("a real CLI that cannot work", () => {
  needs("docker");

  it("gives its own words for a flag that it does not know", async () => {
    const { run } = await openLab(solver, { harness: { agent: "codex", flags: { odd: ["--no-such-flag"] } } });
    expect(await run(inDocker)).toMatchObject({
      rows: [{ passed: null }],
      incomplete: expect.stringContaining("--no-such-flag"),
    });
  });

  it("is found before any trial if its version does not exist", async () => {
    const { run, endpoint, folder } = await openLab(solver);
    const old = writeFiles(join(folder, "old"), { "harness.json": { agent: { name: "codex", version: "0.0.999" } } });
    await expect(run({ ...inDocker, harness: ["baseline", old] })).rejects.toThrow("0.0.999-linux");
    expect(endpoint.turns).toEqual([]);
  });
});
