import { appendFileSync, chmodSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, it, onTestFinished } from "vitest";
import { readSource } from "../../../experiments/results/source.js";
import { differingComponents } from "../../../harness/config/harness.js";
import { loadHarness } from "../../../harness/config/load-harness.js";
import { exportResults, importResults } from "../../../index.js";
import { quote } from "../../../lib/text/shell-quote.js";
import { startEndpoint, wireText } from "../../support/endpoint.js";
import { tempFolder, writeFiles } from "../../support/files.js";
import { openLab, shell, solver, stepOf } from "./lab.js";

/** Makes a journal look as the first release wrote it. */
function asFirstRelease(journal: string): void {
  const field = '"hashesFiles":true';
  writeFileSync(journal, readFileSync(journal, "utf8").replace(field, '"x":0'.padEnd(field.length)));
}

describe("a command agent's files", () => {
  it.each(["agent.sh", "lib/helper.sh", "../elsewhere/tool.sh"])("stop a resume when %s was edited", async (edited) => {
    const lab = await openLab(solver, 1);
    const harness = join(lab.folder, "mine");
    const command = `bash ${quote(join(harness, "agent.sh"))} ${quote(join(lab.folder, "elsewhere/tool.sh"))}`;
    const scripts = { "agent.sh": "echo 42 > answer.txt\n", "lib/helper.sh": "\n", "../elsewhere/tool.sh": "\n" };
    writeFiles(harness, { "harness.json": { agent: { command } }, ...scripts });
    await lab.run({ harness });
    writeFiles(harness, { "run.log": "It ran." });
    expect((await lab.run({ harness, repeats: 2 })).rows).toHaveLength(2);
    appendFileSync(join(harness, edited), "exit 0\n");
    await expect(lab.run({ harness, repeats: 3 })).rejects.toThrow("the harness mine has changed (agent)");
  });

  it.each([".bin/run", "agent.sh", "../elsewhere/agent.sh"])("include %s, which the command names", async (edited) => {
    const harness = join(tempFolder(), "mine");
    const names = [".bin/run", "agent.sh", "../elsewhere/agent.sh"];
    const command = names.map((name) => quote(join(harness, name))).join(" ");
    writeFiles(harness, {
      "harness.json": { agent: { command } },
      ...Object.fromEntries(names.map((name) => [name, "\n"])),
    });
    chmodSync(join(harness, ".bin/run"), 0o755);
    const before = await loadHarness(harness);
    appendFileSync(join(harness, edited), "exit 0\n");
    expect((await loadHarness(harness)).hash).not.toBe(before.hash);
  });

  it("do not include the files of other components, or of a harness that extends it", async () => {
    const folder = writeFiles(tempFolder(), {
      "harness.json": { agent: { command: "my-agent" }, instructions: "rules.md" },
      "rules.md": "One.",
      "my-agent": "#!/bin/sh",
      "next/harness.json": { extends: "..", instructions: "rules.md" },
      "next/rules.md": "Two.",
    });
    const [first, next] = await Promise.all([folder, join(folder, "next")].map((one) => loadHarness(one)));
    expect(differingComponents(first.content, next.content)).toEqual(["instructions.AGENTS.md"]);
  });
});

describe("the files beside a SKILL.md, in our own loop,", () => {
  const SKILL = "---\ndescription: Finds the answer.\n---\nRun scripts/solve.sh.";
  const skilled = (folder: string, files = {}) =>
    writeFiles(join(folder, "mine"), {
      "harness.json": { extends: "baseline", skills: ["solve"] },
      "solve/SKILL.md": SKILL,
      ...files,
    });

  it("are where the skill says, are gone for the grader, and are hashed", async () => {
    const lab = await openLab((request) => {
      if (stepOf(request) === 1) return { calls: [{ name: "read_skill", arguments: { name: "solve" } }] };
      const place = /are in (\S+)\.$/.exec(wireText(request.messages.at(-1)))?.[1];
      return place ? shell(`${place}scripts/solve.sh`) : { text: "Done." };
    }, 1);
    const [task] = readdirSync(lab.options.tasks);
    const grader = '[ ! -e .agents ] && grep -qx 42 answer.txt; echo $((1 - $?)) > "$VERIFIER_DIR/reward.txt"';
    writeFiles(join(lab.options.tasks, task), { "tests/test.sh": grader });
    const harness = skilled(lab.folder, { "solve/scripts/solve.sh": "#!/bin/bash\necho 42 > answer.txt\n" });
    expect((await lab.run({ harness })).rows).toMatchObject([{ passed: true }]);
    appendFileSync(join(harness, "solve/scripts/solve.sh"), "exit 0\n");
    await expect(lab.run({ harness, repeats: 2 })).rejects.toThrow("changed (skills.solve)");
  });

  it("stay out of a run that began before they were delivered, and stop any other", async () => {
    const lab = await openLab(solver, 1);
    const harness = skilled(lab.folder);
    await lab.run({ harness });
    writeFiles(harness, { "solve/notes.md": "More." });
    await expect(lab.run({ harness, repeats: 2 })).rejects.toThrow("changed (skills.solve)");
    asFirstRelease(lab.journal);
    await lab.run({ harness, repeats: 2 });
    expect(await lab.query("SELECT count(DISTINCT harness_hash) AS hashes, count(*) AS n FROM trials")).toEqual([
      { hashes: 1, n: 2 },
    ]);
  });
});

describe("a model", () => {
  it("at another address is refused, until the user says that it is the same", async () => {
    const lab = await openLab(solver, 1);
    const other = await startEndpoint(solver);
    onTestFinished(() => other.close());
    const at = (baseUrl: string, more = {}) => lab.run({ harness: "baseline", baseUrl, ...more });
    await at(`${lab.endpoint.url}?key=first`);
    await at(`${lab.endpoint.url.replace("127.0.0.1", "localhost")}/?key=second`);
    for (const moved of [other.url, `${lab.endpoint.url}?deployment=b`]) {
      await expect(at(moved, { repeats: 2 })).rejects.toThrow(/scripted is at another address.*--same-model/);
    }
    expect(other.probes).toEqual([]);
    await at(other.url, { repeats: 2, sameModel: true });
    expect((await at(other.url, { repeats: 3 })).rows).toHaveLength(3);
    const reused = (baseUrl: string) => at(baseUrl, { name: undefined, reuse: "cell" });
    expect((await reused(other.url)).run).not.toBe((await reused(lab.endpoint.url)).run);
  });

  it("whose replies name another is flagged, live and afterwards", async () => {
    let model = "m-2026-01";
    const lab = await openLab(
      () => ({ stream: [{ model, choices: [{ delta: { content: "Done." }, finish_reason: "stop" }] }] }),
      1,
    );
    const flag = expect.stringMatching(/scripted changed during the run.*m-2026-01.*m-2026-06/);
    expect((await lab.run({ harness: "baseline" })).context.notices).toEqual([]);
    model = "m-2026-06";
    expect((await lab.run({ harness: "baseline", repeats: 2 })).context.notices).toContainEqual(flag);
    expect((await readSource(lab.options.name, { store: lab.options.store })).context.notices).toContainEqual(flag);
    const stored = await lab.query(
      "SELECT DISTINCT data->>'$.completion.model' AS m FROM events WHERE kind = 'model_call' ORDER BY m",
    );
    expect(stored).toEqual([{ m: "m-2026-01" }, { m: "m-2026-06" }]);
  });
});

it("a run that was cut short on a queue is not resumed without it", async () => {
  const lab = await openLab(solver, 1);
  await lab.run({ harness: "baseline" });
  appendFileSync(lab.journal, `${JSON.stringify({ type: "notes", notes: { onQueue: true } })}\n`);
  expect((await lab.run({ harness: "baseline" })).rows).toHaveLength(1);
  await expect(lab.run({ harness: "baseline", repeats: 2 })).rejects.toThrow(/cut short on a queue.*--queue/);
  expect(lab.endpoint.calls).toBe(2);
});

describe("a run's network", () => {
  it.each([
    [undefined, "none", "it began without --network"],
    ["none", undefined, "it began with --network none"],
    ["host", "none", "it began with --network host"],
  ])("cannot change from %s to %s on a resume", async (first, later, reason) => {
    const lab = await openLab(solver, 1);
    await lab.run({ harness: "baseline", network: first });
    await expect(lab.run({ harness: "baseline", network: later, repeats: 2 })).rejects.toThrow(reason);
    expect((await lab.run({ harness: "baseline", network: first, repeats: 2 })).rows).toHaveLength(2);
  });

  it("may be any, if the run recorded none", async () => {
    const lab = await openLab(solver, 1);
    await lab.run({ harness: "baseline" });
    const field = '"network":null';
    writeFileSync(lab.journal, lab.journalText().replace(field, '"x":0'.padEnd(field.length)));
    expect((await lab.run({ harness: "baseline", network: "none", repeats: 2 })).rows).toHaveLength(2);
  });
});

it("exports of two harnesses with one label stay two arms, and those of one harness are one", async () => {
  const lab = await openLab(solver, 1);
  const { store } = lab.options;
  const harness = join(lab.folder, "mine");
  const steps = { first: 5, same: 5, edited: 6 };
  for (const [name, limit] of Object.entries(steps)) {
    writeFiles(harness, { "harness.json": { extends: "baseline", limits: { steps: limit } } });
    await lab.run({ harness, name });
  }
  const trialsByArm = async (from: string): Promise<number[]> => {
    const labels = (await readSource(from, { store })).rows.map((row) => row.harness);
    return [...new Set(labels)].map((label) => labels.filter((one) => one === label).length).sort();
  };
  for (const format of ["csv", "parquet", "atif"] as const) {
    const folder = join(lab.folder, `as-${format}`);
    for (const from of Object.keys(steps)) {
      const { out } = await exportResults({ store, from, format, out: join(folder, `${from}.${format}`) });
      await importResults(out, { store, name: format });
    }
    expect([await trialsByArm(format), await trialsByArm(folder)], format).toEqual([
      [1, 2],
      [1, 2],
    ]);
  }
});
