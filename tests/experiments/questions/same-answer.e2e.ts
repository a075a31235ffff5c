import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, it } from "vitest";
import { compare, exportResults, gate, importResults } from "../../../index.js";
import { createAnswerer } from "../../../reports/dashboard/answer.js";
import type { Query } from "../../../reports/dashboard/routes.js";
import { journalPath } from "../../../store/paths.js";
import { viewStore } from "../../../store/store-view.js";
import { BEANS } from "../../harness/mcp/servers.js";
import { cli } from "../../support/cli.js";
import { liveSetting, prompted, TOKENS_PER_CALL, tableSetting } from "./setting.js";

/** The run, its export in each format, and an import of one of those. */
async function sourcesOf(folder: string, store: string): Promise<string[]> {
  const sources = ["run"];
  for (const format of ["csv", "parquet", "atif"] as const) {
    sources.push((await exportResults({ from: "run", store, format, out: join(folder, `export.${format}`) })).out);
  }
  return [...sources, (await importResults(join(folder, "export.csv"), { store, name: "imported" })).run];
}

async function dashboardAnswers(store: string, view: string): Promise<unknown[]> {
  const answerer = createAnswerer(viewStore(store), { trimming: { characters: 100, images: false } });
  const replies = await Promise.all(["run", "imported"].map((run) => answerer.answer({ view, run } as Query)));
  return replies.map((reply) => ("page" in reply && "answer" in reply.page ? reply.page.answer : reply));
}

describe("--from and the dashboard repeat the live answer", () => {
  it("of a gate that its budget cut short, also where an earlier release stored it", async () => {
    const { options, folder, store } = await liveSetting(8, () => true);
    const budgetTokens = 20 * TOKENS_PER_CALL;
    const live = await gate({ ...options, policy: { margin: 0.8 }, metric: "reward", budgetTokens, concurrency: 1 });
    expect(live.finding).toMatchObject({ decision: "warn", withheld: "unfinished" });
    expect(live.finding?.effect.low).toBeGreaterThan(-0.8);
    for (const from of await sourcesOf(folder, store)) {
      expect(await gate({ from, store })).toMatchObject({ finding: live.finding, incomplete: live.incomplete });
    }
    expect(await dashboardAnswers(store, "gate")).toEqual([live.report.answer, live.report.answer]);

    // Spaces keep every record in its place.
    const journal = journalPath(store, "run");
    const blanked = readFileSync(journal, "utf8").replace(/,"halted":"[^"]*"/, (note) => " ".repeat(note.length));
    expect(blanked).not.toContain("halted");
    writeFileSync(journal, blanked);
    expect((await dashboardAnswers(store, "gate"))[0]).toBe(live.report.answer);
  });

  it("of a gate that only its rerun rejects", async () => {
    const { options, folder, store } = await liveSetting(2, ({ task, prompt }) => task > 1 || prompt.includes("OLD"));
    const live = await gate(options);
    expect(live.finding?.findings.filter(({ result }) => result === "fail")).toMatchObject([
      { check: "previouslyPassing" },
    ]);
    for (const from of await sourcesOf(folder, store)) {
      expect((await gate({ from, store })).finding).toEqual(live.finding);
    }
    expect(await dashboardAnswers(store, "gate")).toEqual([live.report.answer, live.report.answer]);
  });

  it("of a comparison that stopped early, with its metric and margin unless others are given", async () => {
    const { options, folder, store } = await liveSetting(5, () => true);
    const live = await compare({ ...options, stopEarly: true, metric: "tokens", margin: 0.3, seed: 7 });
    expect(live.finding).toMatchObject({ look: 2, margin: 0.3 });
    for (const from of await sourcesOf(folder, store)) {
      expect((await compare({ from, store })).finding).toEqual(live.finding);
    }
    expect(await dashboardAnswers(store, "compare")).toEqual([live.report.answer, live.report.answer]);
    const other = await compare({ from: "run", store, metric: "passed", margin: 0.1 });
    expect(other.finding).toMatchObject({ look: 2, margin: 0.1, metric: { name: "passed" } });
  });

  it("of a comparison with an MCP server that some trials use, and a skill that none opens", async () => {
    const save = { calls: [{ name: "mcp__beans__save_answer", arguments: { path: "answer.txt" } }] };
    const { options, folder, store } = await liveSetting(
      3,
      ({ task, tools }) => task < 3 && tools.includes(save.calls[0].name) && save,
      {
        ...prompted("new", "OLD", { mcp: { beans: BEANS }, skills: ["peas.md"] }),
        "new/peas.md": "---\ndescription: For peas.\n---\nShell them.",
      },
    );
    const live = await compare(options);
    expect(live.finding?.usage).toEqual([
      { component: "mcp.beans", harness: "new", used: 2, trials: 3 },
      { component: "skills.peas", harness: "new", used: 0, trials: 3 },
    ]);
    expect(live.report.answer).toMatch(/^skills.peas was never used: no trial of new used it\. /);
    expect(live.report.notes).toContain(
      "new used mcp.beans in 2 of 3 trials (67%), skills.peas in 0 of 3 trials (0%).",
    );
    expect(JSON.stringify(live.report)).not.toMatch(/\bacted\b/);
    for (const from of await sourcesOf(folder, store)) {
      expect((await compare({ from, store })).finding?.usage).toEqual(live.finding?.usage);
    }
    expect(await dashboardAnswers(store, "compare")).toEqual([live.report.answer, live.report.answer]);
    const table = tableSetting(3, { old: () => 0, new: () => 1 });
    expect((await compare({ from: table.from, store, control: "old" })).finding?.usage).toBeNull();
  });
});

it.for(["ablate", "report", "propose"])("%s refuses a second --from", async (command) => {
  const { folder, from } = tableSetting(2, { old: () => 1, new: () => 1 });
  expect(await cli([command, "--from", from, "--from", from], folder)).toMatchObject({
    code: 2,
    stderr: expect.stringContaining("reads one --from"),
  });
});
