import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, it } from "vitest";
import { studyCompare } from "../../../experiments/questions/compare.js";
import { bash, openLab, SOLVE, TINY_CLI } from "../../harness/cli-agents/lab.js";
import { writeFiles } from "../../support/files.js";
import { needs } from "../../support/services.js";
import { openPool } from "../queue/fleet.js";

const FORKS = "SELECT fork_step, steps, passed FROM trials";

/** Two arms of a user's own command, which differ in src/AGENTS.md. No two replies are alike. */
async function openArms(...commands: string[]) {
  let replies = 0;
  const lab = await openLab(({ toolResults }) => {
    const command = commands[toolResults.length];
    return { text: `Reply ${++replies}.`, ...(command && bash(command)) };
  });
  const [control, treatment] = ["brief", "thorough"].map((name) =>
    writeFiles(join(lab.folder, name), {
      "harness.json": { agent: { command: TINY_CLI }, instructions: { "src/AGENTS.md": "rules.md" } },
      "rules.md": `Be ${name}.`,
    }),
  );
  return { ...lab, compare: (more = {}) => studyCompare({ ...lab.options, control, treatment, ...more }) };
}

describe("siblings that are agent CLIs", () => {
  it("share replies until the change acts, and each counts them as its own", async () => {
    const { compare, endpoint, query } = await openArms('echo "$HOME" | grep -o "agent.*"', "cat src/AGENTS.md", SOLVE);
    const { finding, spend, rows } = await compare();
    expect(await query(FORKS)).toEqual(Array(2).fill({ fork_step: 3, steps: 4, passed: true }));
    const served = Object.values(endpoint.served).reduce((sum, tokens) => sum + tokens);
    expect([endpoint.turns.length, spend.calls, spend.tokens]).toEqual([6, 6, served]);
    expect(finding.forking).toMatchObject({ actedPairs: 1, tokensBought: served });
    const [second, first] = rows.toSorted((a, b) => a.tokensBought - b.tokensBought);
    expect(first.tokens).toBe(first.tokensBought);
    expect(second.tokens).toBeGreaterThan(second.tokensBought);
  });

  it("need no budget for shared steps, and the report says when the change never acted", async () => {
    const { compare, endpoint, query } = await openArms(SOLVE);
    const { spend } = await compare({ name: "first" });
    const { finding } = await compare({ budgetTokens: spend.tokens });
    expect(await query(FORKS)).toEqual(Array(4).fill({ fork_step: null, steps: 2, passed: true }));
    expect(endpoint.turns).toHaveLength(4);
    expect(finding.warnings.join(" ")).toMatch(/never acted/);
  });

  it("share nothing with --no-fork, and still replay their own replies on resuming", async () => {
    const { compare, endpoint } = await openArms(SOLVE);
    await compare({ fork: false, budgetTokens: 1 });
    const { rows, spend } = await compare({ fork: false });
    expect(rows).toMatchObject(Array(2).fill({ passed: true, path: null }));
    expect([endpoint.turns.length, spend.repliesBoughtAgain ?? 0]).toEqual([4, 0]);
  });

  it("resume a journal from before recordings, and buy its replies again", async () => {
    const { compare, endpoint, options } = await openArms(SOLVE);
    await compare({ budgetTokens: 1 });
    const journal = join(options.store, "runs/run/journal.jsonl");
    // The field is renamed in place, since the store remembers how many bytes it has read.
    writeFileSync(journal, readFileSync(journal, "utf8").replaceAll('"recording":', '"not_known":'));
    const { rows, spend } = await compare();
    expect([...rows.map(({ passed }) => passed), endpoint.turns.length, spend.calls]).toEqual([true, true, 3, 3]);
  });
});

describe("agent CLIs on a queue's workers", () => {
  needs("redis");

  it("fork, and replay what was bought before a budget ran out", async () => {
    const { endpoint, home, run, worker, journal } = await openPool(1);
    // This endpoint always streams, which the tiny CLI cannot read. So the agent only makes three calls.
    const ask = `fetch(process.env.OPENAI_BASE_URL + "/chat/completions", { method: "POST",
      headers: { authorization: "Bearer " + process.env.OPENAI_API_KEY },
      body: JSON.stringify({ stream: true, messages: [{ role: "user", content: "Go." }] }) }).then((reply) => reply.text())`;
    const agent = { command: `for call in 1 2 3; do node -e '${ask}'; done; ${SOLVE}` };
    writeFiles(home, { "one/harness.json": { agent }, "two/harness.json": { agent, limits: { steps: 9 } } });
    const arms = ["--harness", "./one", "--harness", "./two"];
    await worker();
    expect([(await run([...arms, "--budget-tokens", "200"]).ended).code, endpoint.calls]).toEqual([1, 2]);
    expect([(await run(arms).ended).code, endpoint.calls]).toEqual([0, 3]);
    const [first, second] = journal().filter(({ outcome }) => outcome?.reward === 1);
    expect([first.tokensBought + second.tokensBought, first.requests]).toEqual([300, second.requests]);
  });
});
