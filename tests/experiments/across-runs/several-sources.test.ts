import { join } from "node:path";
import { describe, expect, it } from "vitest";
import { compare, gate } from "../../../index.js";
import { tempFolder, writeFiles } from "../../support/files.js";

type Arms = Record<string, (task: number) => boolean>;

function tableOf(arms: Arms, { hash = "aaa", day = "01", edited = -1 } = {}): string {
  const rows = Object.entries(arms).flatMap(([harness, passes]) =>
    Array.from({ length: 120 }, (_, at) => {
      const task = at % 40;
      const taskHash = task === edited ? "edited" : "same";
      return `task-${task},${harness},${Number(passes(task))},${taskHash},${hash},2026-03-${day}T10:00:00Z\n`;
    }),
  );
  return `task,harness,passed,task_hash,harness_hash,started_at\n${rows.join("")}`;
}

function sources(files: Record<string, string>) {
  const folder = writeFiles(tempFolder(), files);
  return { from: Object.keys(files).map((name) => join(folder, name)), store: join(folder, "store") };
}

const half = (task: number): boolean => task % 2 === 0;
const most = (task: number): boolean => task % 4 !== 1;

describe("several --from", () => {
  it("adds 0.02 squared to the squared standard error in both scopes, and says that it is provisional", async () => {
    const together = await compare({ ...sources({ "both.csv": tableOf({ old: half, new: most }) }), control: "old" });
    const options = sources({ "a.csv": tableOf({ mine: half }), "b.csv": tableOf({ mine: most }) });
    const apart = await compare({ ...options, control: "a.csv:mine", treatment: "b.csv:mine" });
    expect(apart.finding).toMatchObject({ provisional: true, verdict: "better", passRate: { delta: 0.25 } });
    expect(together.finding?.provisional).toBeUndefined();
    expect(apart.report.answer).toContain("provisional");
    for (const scope of ["onTheseTasks", "onSimilarTasks"]) {
      const [narrow, wide] = [together, apart].map(
        ({ finding }) => (finding[scope].high - finding[scope].low) / 2 / finding.z,
      );
      expect(wide ** 2 - narrow ** 2).toBeCloseTo(0.02 ** 2, 10);
    }
  });

  it("never pools a label, and prefers one that matches the whole text", async () => {
    const options = sources({
      "a.csv": tableOf({ mine: half, only: half }),
      "b.csv": tableOf({ mine: most, "a.csv:mine": () => true }),
    });
    await expect(compare({ ...options, control: "mine" })).rejects.toThrow("Name one of a.csv:mine and b.csv:mine");
    await expect(compare({ ...options, control: "c.csv:mine" })).rejects.toThrow("No trial has the harness");
    const { finding } = await compare({ ...options, control: "only", treatment: "a.csv:mine" });
    expect(finding?.passRate).toMatchObject({ control: 0.5, treatment: 1 });
  });

  it("names the models where the runs had different ones", async () => {
    const onModel = (table, model) => table.replace("\n", ",model\n").replaceAll("Z\n", `Z,${model}\n`);
    const files = { "a.csv": onModel(tableOf({ mine: half }), "A"), "b.csv": onModel(tableOf({ mine: most }), "B") };
    for (const arms of [{}, { control: "mine@A", treatment: "b.csv:mine@B" }]) {
      const { finding } = await compare({ ...sources(files), ...arms });
      expect(finding).toMatchObject({ control: "a.csv:mine@A", treatment: "b.csv:mine@B", passRate: { delta: 0.25 } });
    }
  });

  it("tells two files of one name apart by their paths", async () => {
    const options = sources({ "a/r.csv": tableOf({ mine: half }), "b/r.csv": tableOf({ mine: most }) });
    const { finding } = await compare({ ...options, control: `${options.from[1]}:mine` });
    expect(finding?.passRate.delta).toBe(-0.25);
  });

  it("leaves out by name a task whose hash differs", async () => {
    const options = sources({ "a.csv": tableOf({ mine: half }), "b.csv": tableOf({ mine: most }, { edited: 7 }) });
    const { finding, report } = await compare(options);
    expect(finding?.tasks).toBe(39);
    expect(report.notes).toContain("Left out, as their hashes differ between the runs: task-7.");
  });

  it("lets a gate accept only arms of one run", async () => {
    const options = sources({ "a.csv": tableOf({ old: half, new: most }), "b.csv": tableOf({ new: most }) });
    const decide = async (control: string, treatment: string) =>
      (await gate({ ...options, control, treatment })).finding;
    expect(await decide("old", "a.csv:new")).toMatchObject({ decision: "accept" });
    expect(await decide("old", "b.csv:new")).toMatchObject({ decision: "warn", provisional: true });
    expect(await decide("b.csv:new", "old")).toMatchObject({ decision: "reject", provisional: true });
  });

  it("shows a harness over its runs, oldest first, with the change of hash marked", async () => {
    const { finding, report } = await compare(
      sources({
        "c.csv": tableOf({ mine: most }, { day: "15", hash: "bbb" }),
        "a.csv": tableOf({ mine: half }),
        "b.csv": tableOf({ mine: half }, { day: "08" }),
      }),
    );
    const points = finding?.history?.[0]?.points.map(({ run, changed, passRate }) => [
      run,
      changed.harness,
      passRate?.rate,
    ]);
    expect(points).toEqual([
      ["a.csv", false, 0.5],
      ["b.csv", false, 0.5],
      ["c.csv", true, 0.75],
    ]);
    expect(report.blocks[0]).toMatchObject({ kind: "chart", name: "history" });
    expect(JSON.stringify(report.blocks[0])).toContain("harness changed");
  });
});
