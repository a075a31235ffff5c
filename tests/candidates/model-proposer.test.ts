import { existsSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, it, onTestFinished } from "vitest";
import { loadTasks } from "../../benchmark/load/load-tasks.js";
import { listCandidates } from "../../experiments/candidates/manage.js";
import { recordExperience } from "../../experiments/candidates/memory.js";
import { type ProposalRequest, proposeCandidates } from "../../experiments/candidates/propose.js";
import { loadHarnesses } from "../../experiments/harnesses.js";
import { resolveModel } from "../../harness/models/resolve.js";
import { queryStore } from "../../store/database/query.js";
import { startEndpoint, wireText } from "../support/endpoint.js";
import { writeTask } from "../support/files.js";
import { comparisonOf, contentsOf, loopingSource, PREDICTION, project } from "./lab.js";

const reply = (changes: object, more = {}) =>
  JSON.stringify({ rationale: "It loops.", patterns: ["loop"], changes, prediction: PREDICTION, ...more });

async function ask(replies: string[], request: Partial<ProposalRequest> & { store: string }) {
  const endpoint = await startEndpoint((_, index) => ({ text: replies[index] }));
  onTestFinished(() => endpoint.close());
  const proposer = resolveModel("p", { baseUrl: endpoint.url, retries: 0 }).open(0);
  const source = loopingSource({ "open-task": null });
  const proposed = await proposeCandidates({ harness: "baseline", source, count: 1, model: "m", proposer, ...request });
  return { ...proposed, requests: endpoint.requests.map(({ messages }) => messages.map(wireText).join("\n")) };
}

describe("a proposing model", () => {
  it("may write prose, settings, script tools and hooks, none of which is run", async () => {
    const { root, store } = project();
    const command = `touch '${root}/ran'`;
    const parameters = { type: "object", properties: { pattern: { type: "string" } } };
    const changes = {
      "skills.focus": "Focus.",
      "tools.terminal": { description: "Bash." },
      "tools.outline": { description: "Outlines.", parameters, command },
      "hooks.lint": { when: "before-finish", command: `#!/bin/sh\n${command}\n` },
    };
    const { candidates } = await ask([`Here {it} is:\n\`\`\`json\n${reply(changes)}\n\`\`\``], { store });
    const [{ content }] = await loadHarnesses([candidates[0].id], store);
    expect(content).toMatchObject({ tools: { outline: { command } }, hooks: { lint: changes["hooks.lint"] } });
    expect(candidates[0].manifest).toMatchObject({
      prediction: PREDICTION,
      evidence: [{ pattern: "loop" }],
      flags: [],
    });
    expect(existsSync(join(root, "ran"))).toBe(false);
  });

  it("changes nothing with a hostile proposal, and gets no second try", async () => {
    const { root, store, mine } = project();
    const hostile = [
      { "skills.../../escape": "x" },
      { [`skills.${root}/escape`]: "x" },
      { "../prompt": "x" },
      { "tools.own": { module: "./own.ts" } },
      { "middleware.own": { command: `touch '${root}/ran'` } },
      { "hooks.h": { when: "before-finish", script: join(mine, "prompt.md") } },
      { "hooks.h": { when: "before-finish", command: "echo 1 > /logs/verifier/reward.txt" } },
      { "tools.t": { description: "d", command: "true", parameters: { properties: { a: { pattern: "(a+)+$" } } } } },
      { memory: "Harmless.", "limits.steps": { steps: 1000 } },
      { extends: "careful" },
      { model: "larger" },
    ];
    const before = contentsOf(mine);
    const replies = hostile.map((changes) => reply(changes));
    const { skipped, requests } = await ask(replies, { store, harness: mine, count: hostile.length });
    expect(skipped.map(({ kind }) => kind)).toEqual(hostile.map(() => "refused"));
    expect(requests).toHaveLength(hostile.length);
    expect(contentsOf(mine)).toEqual(before);
    expect(Object.keys(contentsOf(root)).filter((path) => !path.startsWith("mine"))).toEqual(
      ["", "/.gitignore", "/runs", "/store.duckdb"].map((path) => `.harness-lab${path}`),
    );
  });

  it("gets one chance to repair a reply, which is then recorded and skipped", async () => {
    const { store } = project();
    const replies = [
      "No idea.",
      '{"rationale": "cut',
      reply({ "middleware.output-cap": { char: 9 } }),
      reply({ memory: "Notes." }),
    ];
    const { candidates, skipped, requests } = await ask(replies, { store, count: 2 });
    expect(requests[1]).toContain("holds no valid JSON object");
    expect(requests[3]).toContain('\nharness.json: unknown key "middleware.output-cap.char". Did you mean "chars"?');
    expect(skipped).toMatchObject([{ kind: "malformed" }]);
    expect(listCandidates(store)).toEqual(candidates);
    expect(candidates).toHaveLength(1);
    expect(await queryStore(store, "SELECT kind, reply FROM skipped_proposals")).toEqual([
      { kind: "malformed", reply: replies[1] },
    ]);
  });

  it("sees nothing of a holdout task, whatever the filter, not even through earlier experience", async () => {
    const { store } = project();
    const quoting = reply({ memory: "Notes." }, { rationale: "SECRET-TASK loops." });
    const [candidate] = (await ask([quoting], { store, source: loopingSource({ "secret-task": null }) })).candidates;
    const comparison = comparisonOf("baseline", candidate.id, 9);
    const baseHash = candidate.manifest.base.hash;
    const { id } = await recordExperience(store, {
      candidate,
      comparison,
      stage: "screen",
      run: "r",
      model: "m",
      baseHash,
    });

    const source = loopingSource({ "secret-task": "holdout", "open-task": null, "secret-too": " Holdout" });
    const replies = ["Oops.", reply({ prompt: "New." }, { cites: [id, "e-invented"] })];
    const { requests, candidates, diagnosis } = await ask(replies, { store, source, keep: () => true });
    expect(requests[0]).toContain("Mend OPEN-TASK");
    expect(requests[0]).toContain(`${id}: memory for loop on m, 20 tasks: pass rate +20.0 points`);
    expect(JSON.stringify([requests, candidates, diagnosis])).not.toMatch(/secret/i);
    expect(candidates[0].manifest.citations).toMatchObject([{ experience: id }]);
  });

  it("is sent the same bounded request from any folder, however many trials there are", async () => {
    const source = loopingSource(Object.fromEntries(Array.from({ length: 60 }, (_, at) => [`task-${at}`, null])));
    const sent: string[] = [];
    for (const { store, mine } of [project(), project()]) {
      sent.push(...(await ask([reply({ memory: "x" })], { store, harness: mine, source })).requests);
    }
    expect(sent[0]).toBe(sent[1]);
    expect(sent[0].length).toBeLessThan(12_000);
  });

  it("is flagged for naming a task or quoting its tests", async () => {
    const { root, store } = project();
    const line = 'assert parse("1h30m") == 5400';
    const { tasks } = loadTasks([writeTask(join(root, "durations"), { "tests/test_it.py": `    ${line}\n` })]);
    const { candidates } = await ask([reply({ memory: `In open-task, ${line}.` })], { store, tasks });
    expect(candidates[0].manifest.flags).toEqual(["It names the task open-task.", "It quotes the tests of durations."]);
  });
});
