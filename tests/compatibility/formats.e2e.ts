import { appendFileSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, it } from "vitest";
import { readSource } from "../../experiments/results/source.js";
import * as lab from "../../index.js";
import { COMMANDS } from "../../scripts/cli/catalogue.js";
import { withDatabase } from "../../store/database/database.js";
import { MIGRATIONS } from "../../store/database/schema.js";
import { journalPath } from "../../store/paths.js";
import { needs } from "../support/services.js";
import { runCommand, storeCommands, workCommands } from "./commands.js";
import { contentsOf, fixturesOf, serve, unpack } from "./fixtures.js";
import * as scenario from "./scenario.js";

needs("git");

describe.each(fixturesOf("store"))("%s", (name) => {
  it("gives the same answers and candidates, and a report of each", async () => {
    const { store, expected } = unpack(name);
    const { findings, reports } = await scenario.readAnswers(lab, store);
    expect(findings).toMatchObject(expected.findings);
    for (const path of reports) expect(readFileSync(path, "utf8")).toMatch(/^# .*\]\(.*\.svg\)/s);
    expect(scenario.readCandidates(lab, store)).toMatchObject(expected.candidates);
  });

  it("resumes its run and its campaign, and buys no reply twice", async () => {
    const { folder, store, expected } = unpack(name);
    const endpoint = await serve(scenario.hasty);
    const options = scenario.runOptions(folder, endpoint.url);
    const { finding } = await lab.evolve({ ...options, ...scenario.CAMPAIGN, harness: "mine" });
    expect([finding?.accepted, endpoint.calls]).toEqual([[expected.candidates[0].id], 0]);

    const { rows, incomplete } = await lab.compare({ ...options, ...scenario.UNFINISHED, sameModel: true });
    expect([rows.length, incomplete, endpoint.calls]).toEqual([6, null, expected.callsToFinish]);
    const finished = expected.tables.trials.filter(({ run }) => run === "unfinished");
    expect(finished).toHaveLength(2);
    expect(await lab.queryStore(store, "FROM trials WHERE run = 'unfinished'")).toEqual(
      expect.arrayContaining(finished.map((row) => expect.objectContaining(row))),
    );
  });
});

describe.each(fixturesOf("work"))("%s", (name) => {
  it("gives the same status, and goes on with the item in hand", async () => {
    const { project, expected } = unpack(name);
    expect(scenario.readWork(lab, project)).toMatchObject(expected.status);
    const endpoint = await serve(scenario.builder);
    const { run, closed } = await lab.work(project, { model: "scripted", baseUrl: endpoint.url, sandbox: "host" });
    expect([run, closed.map(({ title }) => title)]).toEqual([1, ["One", "Two"]]);
    expect(closed[0]).toMatchObject(expected.status.closed[0]);
  });
});

function raiseVersion(path: string): void {
  writeFileSync(path, readFileSync(path, "utf8").replace(/"version": ?\d+/, '"version":99'));
}

async function expectRefusals(commands: Record<string, string[]>, folder: string, file: string): Promise<void> {
  const before = contentsOf(folder);
  for (const [use, words] of Object.entries(commands)) {
    const error = expect.stringMatching(new RegExp(`${file} .*(has format|newer).*Upgrade`));
    expect(await runCommand(words, folder), use).toEqual({ code: 2, json: { error } });
  }
  expect(contentsOf(folder)).toEqual(before);
}

describe("what a newer version wrote is refused untouched", () => {
  const latest = (kind: "store" | "work") => unpack(fixturesOf(kind).at(-1) as string);
  const RAISES: Record<string, (store: string, candidate: string) => unknown> = {
    "store.duckdb": (store) =>
      withDatabase(store, "write", async () => {}, [...MIGRATIONS, "CREATE TABLE later (a INT)"]),
    "journal.jsonl": (store) => raiseVersion(journalPath(store, "forked")),
    "manifest.json": (store, id) => raiseVersion(join(store, "candidates", id, "manifest.json")),
    "acceptance.json": (store, id) => raiseVersion(join(store, "candidates", id, "acceptance.json")),
    "campaign.json": (store) => raiseVersion(join(store, "campaigns/campaign.json")),
  };

  it.each(Object.keys(RAISES))("by every command that uses a store: %s", async (file) => {
    const { folder, store, expected } = latest("store");
    const endpoint = await serve(scenario.hasty);
    const commands = {
      ...storeCommands(endpoint.url, expected.candidates[0].id),
      init: ["init", "--store", "store"],
      judge: ["judge", "--from", "forked", "--rubric", "results.csv", "--model", "scripted", "--store", "store"],
      regrade: ["regrade", "--from", "forked", "--tasks", "tasks", "--name", "again", "--store", "store"],
      shell: ["shell", "tasks/task-1", "--exec", "true", "--store", "store"],
    };
    const tried = Object.values(commands).map(([name]) => name);
    const others = Object.keys(COMMANDS).filter((name) => !tried.includes(name));
    expect(["doctor", "make-tasks", "work", "worker"]).toEqual(expect.arrayContaining(others));
    await RAISES[file](store, expected.candidates[0].id);
    await expectRefusals(commands, folder, file);
    expect([endpoint.calls, endpoint.probes]).toEqual([0, []]);
  });

  it("by the library, though the tables hold the journal's first part", async () => {
    const { folder, store } = latest("store");
    raiseVersion(journalPath(store, "forked"));
    appendFileSync(journalPath(store, "forked"), '{"type":"result","shape":"unknown"}\n');
    const before = contentsOf(folder);
    await expect(lab.queryStore(store, "FROM trials")).rejects.toThrow(/newer.*Upgrade/);
    await expect(readSource("forked", { store })).rejects.toThrow(/newer.*Upgrade/);
    expect(contentsOf(folder)).toEqual(before);
  });

  it("by every action of work", async () => {
    const { folder, project } = latest("work");
    raiseVersion(join(project, ".harness-lab/work/runs/1/run.json"));
    const commands = workCommands((await serve(scenario.builder)).url);
    await expectRefusals({ ...commands, fresh: [...commands.work, "--fresh"] }, folder, "run.json");
  });
});
