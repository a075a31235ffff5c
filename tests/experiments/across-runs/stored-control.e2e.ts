import { appendFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, it } from "vitest";
import { compare, exportResults, gate, preview, runBenchmark } from "../../../index.js";
import { createAnswerer } from "../../../reports/dashboard/answer.js";
import type { Query } from "../../../reports/dashboard/routes.js";
import { viewStore } from "../../../store/store-view.js";
import { cli } from "../../support/cli.js";
import { writeFiles } from "../../support/files.js";
import { type Ability, liveSetting, prompted, storedTrials } from "../questions/setting.js";

/** A store whose run `week1` holds two repeats of `old` on three tasks. */
async function afterWeekOne(ability: Ability) {
  const setting = await liveSetting(3, ability);
  const { options } = setting;
  await runBenchmark({ ...options, name: "week1", harness: [options.control], repeats: 2 });
  return { ...setting, reusing: { ...options, controlFrom: "week1" } };
}

function dashboardReply(store: string, view: string) {
  const answerer = createAnswerer(viewStore(store), { trimming: { characters: 100, images: false } });
  return answerer.answer({ view, run: "run" } as Query);
}

describe("--control-from", () => {
  it("buys only the treatment, and the run and its exports repeat the answer", async () => {
    const { reusing, options, store, folder } = await afterWeekOne(({ prompt }) => prompt.includes("NEW"));
    expect(await preview.compare(reusing)).toMatchObject({ trials: 3, arms: [{ harness: "new" }] });
    const live = await compare({ ...reusing, repeats: 2 });
    expect(live.finding).toMatchObject({ provisional: true, onTheseTasks: { verdict: "better", delta: 1 } });
    expect(await storedTrials(store)).toBe(12);

    await runBenchmark({ ...options, name: "week1", harness: [options.control], repeats: 3 });
    const from = ["run"];
    for (const format of ["csv", "atif"] as const)
      from.push((await exportResults({ from: "run", store, format, out: join(folder, `export.${format}`) })).out);
    for (const one of from) expect((await compare({ from: one, store })).finding).toEqual(live.finding);
    expect((await compare({ ...reusing, repeats: 2 })).finding).toEqual(live.finding);
    expect(await dashboardReply(store, "compare")).toMatchObject({ page: { answer: live.report.answer } });

    expect((await compare({ ...reusing, repeats: 3 })).finding?.extensions).toBe(1);
    await expect(compare(options)).rejects.toThrow("it began with --control old --control-from week1");
  });

  it("never lets a gate accept, and reruns nothing", async () => {
    const { reusing, store } = await afterWeekOne(({ task, prompt }) => task > 1 || prompt.includes("OLD"));
    const live = await gate({ ...reusing, repeats: 2, policy: { margin: 0.99 } });
    expect(live.finding).toMatchObject({ decision: "warn", provisional: true, suspects: { count: 1 } });
    expect(live.finding?.findings[0]).toMatchObject({ check: "overall", result: "pass" });
    expect([live.incomplete, await storedTrials(store)]).toEqual([null, 12]);
    expect(await gate({ from: "run", store })).toMatchObject({ finding: live.finding, incomplete: null });
    expect(await dashboardReply(store, "gate")).toMatchObject({ page: { answer: live.report.answer } });
  });

  it("refuses by name whatever has changed, before any model call", async () => {
    const { reusing, folder, endpoint, flags } = await afterWeekOne(() => true);
    const { calls } = endpoint;
    const refuses = (more: object, why: string) => expect(compare({ ...reusing, ...more })).rejects.toThrow(why);
    await refuses({ controlFrom: "week2" }, 'Did you mean "week1"');
    await refuses({ model: "other" }, "has no trials of old on other");
    await refuses({ baseUrl: `${endpoint.url}/other` }, "is at another address");
    await refuses({ repeats: "auto" }, "--repeats auto needs fresh trials");
    await refuses({ from: "week1" }, "--from runs nothing");
    await refuses({ name: "week1" }, "it began without --control-from");
    appendFileSync(join(folder, "tasks", "task-2", "instruction.md"), "Be quick.");
    await refuses({}, "the task task-2 has changed");
    writeFiles(folder, prompted("old", "OLD", { limits: { steps: 7 } }));
    expect(await cli(["gate", ...flags, "--control-from", "week1", "--dry-run"], folder)).toMatchObject({
      code: 2,
      stderr: expect.stringContaining("the harness old has changed (limits.steps)"),
    });
    expect(endpoint.calls).toBe(calls);
  });
});

it("compares two stored runs on the tasks that both planned, and names what changed", async () => {
  const { options, folder } = await afterWeekOne(({ prompt }) => prompt.includes("NEW"));
  writeFiles(folder, prompted("old", "NEW"));
  await runBenchmark({ ...options, name: "week2", harness: [options.control], taskName: "!task-3" });
  const arms = ["--control", "week1:old", "--treatment", "week2:old"];
  const { stdout, stderr } = await cli(["compare", "--from", "week2", "--from", "week1", ...arms, "--json"], folder);
  const { history, ...finding } = JSON.parse(stdout);
  expect(finding).toMatchObject({ tasks: 2, provisional: true, missingShare: 0, passRate: { delta: 1 } });
  expect(history[0].points).toMatchObject([{ run: "week1" }, { run: "week2", changed: { components: ["prompt"] } }]);
  expect(stdout + stderr).toContain("not every run had them: task-3");
});
