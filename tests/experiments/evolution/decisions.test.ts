import { readFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, it } from "vitest";
import { confirm, paretoSet, passRateWithRetries } from "../../../analysis/evolution.js";
import { screenedIn } from "../../../experiments/evolution/campaign.js";
import { deservesAcceptance } from "../../../experiments/evolution/confirmation.js";
import { errorSpent, recordHoldoutUse, splitTasks } from "../../../experiments/evolution/holdout.js";
import { simulateCampaign } from "../../../scripts/measure/evolution/simulation.js";
import { blankRow } from "../../../store/formats/results.js";
import { tempFolder } from "../../support/files.js";

async function campaigns(count, scenario) {
  const all = [];
  for (let seed = 1; seed <= count; seed++) all.push((await simulateCampaign({ ...scenario, seed })).campaign);
  return all;
}
const acceptedShare = (all) => all.filter(({ verdict }) => deservesAcceptance(verdict)).length / all.length;
const row = (task, harness, passed, more = {}) => ({
  ...blankRow(task, harness, "m"),
  repeat: 1,
  split: "holdout",
  passed,
  ...more,
});

describe("simulated campaigns", () => {
  it("accept in at most 5% when success is pure chance, though nearly all find a finalist", async () => {
    const all = await campaigns(400, {});
    expect(all.filter(({ finalist }) => finalist).length).toBeGreaterThan(350);
    expect(acceptedShare(all)).toBeLessThanOrEqual(0.05);
  });

  it("find and accept a component worth 40 points, and prune some of what rode along", async () => {
    const all = await campaigns(60, { effects: { c2: { gain: 0.4 } } });
    expect(acceptedShare(all.filter(({ finalist }) => finalist?.components.includes("c2")))).toBeGreaterThan(0.95);
    expect(acceptedShare(all)).toBeGreaterThan(0.9);
    expect(all.some(({ finalist }) => finalist && finalist.id !== finalist.from)).toBe(true);
  });

  it("for cost, accept a saving, but seldom one that costs 15 points", async () => {
    const saving = (gain) => campaigns(80, { objective: "cost", rounds: 1, effects: { c2: { tokens: 0.5, gain } } });
    expect(acceptedShare(await saving(0))).toBeGreaterThan(0.35);
    const harmful = (await saving(-0.15)).filter(({ finalist }) => finalist?.components.includes("c2"));
    expect(harmful.length).toBeGreaterThan(10);
    expect(acceptedShare(harmful)).toBeLessThanOrEqual(0.05);
  });

  it("drop a candidate after 12 tasks, and show the holdout to the finalist alone", async () => {
    const { campaign, stages } = await simulateCampaign({
      seed: 1,
      effects: { c1: { gain: -1 }, c2: { gain: 1 } },
      rounds: 1,
    });
    expect(
      screenedIn(campaign)
        .map(({ search }) => search.tasks)
        .slice(0, 2),
    ).toEqual([12, 30]);
    const unseen = stages.filter(({ tasks }) => tasks.some((task) => task.startsWith("holdout")));
    expect(unseen).toMatchObject([{ stage: "confirm", labels: ["original", "c2"] }]);
  });
});

describe("confirmation", () => {
  const names = { control: "a", treatment: "b" };
  const gains = (count) =>
    Array.from({ length: count }, (_, task) => [row(`t${task}`, "a", false), row(`t${task}`, "b", true)]).flat();

  it("is the exact one-sided test, at the level of its use", () => {
    expect(confirm(gains(5), names, "pass-rate", 0.05)).toMatchObject({ confirmed: true, p: 1 / 32 });
    expect(confirm(gains(5), names, "pass-rate", 0.025)).toMatchObject({
      confirmed: false,
      obstacle: "not-shown-better",
    });
    expect(confirm(gains(9), { control: "b", treatment: "a" }, "pass-rate", 0.05)).toMatchObject({
      confirmed: false,
      p: 1,
    });
  });

  it("counts no search task, and is withheld when many trials are ungraded", () => {
    const searched = gains(9).map((one) => ({ ...one, split: one.task === "t0" ? "holdout" : null }));
    expect(confirm(searched, names, "pass-rate", 0.05).p).toBe(0.5);
    const lost = [...gains(9), row("t0", "b", null, { repeat: 2 }), row("t1", "b", null, { repeat: 2 })];
    expect(confirm(lost, names, "pass-rate", 0.05).obstacle).toBe("too-many-ungraded");
  });
});

it("the Pareto set keeps what nothing beats on both counts", () => {
  const [cheap, good, neither] = [
    { gain: 0, costRatio: 0.5 },
    { gain: 0.2, costRatio: 2 },
    { gain: 0, costRatio: 1 },
  ];
  expect(paretoSet([cheap, good, neither])).toEqual([cheap, good]);
});

it("retries spend the extra tokens on failures only", () => {
  // Half of the first tries fail, so trying those again costs 50% more; of the three other repeats, two pass.
  const rows = [true, true, false, false].map((passed) => row("t", "a", passed, { tokens: 100 }));
  expect(passRateWithRetries(rows, 1)).toBe(0.5);
  expect(passRateWithRetries(rows, 1.25)).toBeCloseTo(0.5 + 1 / 6);
  expect(passRateWithRetries(rows, 1.5)).toBeCloseTo(0.5 + 1 / 3);
  expect(passRateWithRetries(rows, 9)).toBeCloseTo(1);
});

describe("the holdout", () => {
  const tasksNamed = (count) => Array.from({ length: count }, (_, index) => ({ name: `task-${index}`, split: null }));
  const heldOut = ({ tasks }) => tasks.flatMap(({ name, split }) => (split === "holdout" ? [name] : []));

  it("that we make is two in five, and no task changes side when others are added", () => {
    const store = tempFolder();
    const first = splitTasks(store, tasksNamed(10));
    expect(heldOut(first)).toHaveLength(4);
    expect(heldOut(splitTasks(tempFolder(), tasksNamed(10).reverse())).sort()).toEqual(heldOut(first).sort());
    first.keep();
    const grown = heldOut(splitTasks(store, tasksNamed(30)));
    expect([grown.length, grown.filter((name) => Number(name.slice(5)) < 10)]).toEqual([12, heldOut(first)]);
  });

  it("counts each use of any of its tasks once", () => {
    const store = tempFolder();
    const use = (campaign, tasks) => recordHoldoutUse(store, { campaign, candidate: "c", tasks });
    expect([use("one", ["a", "b"]), use("two", ["b", "c"]), use("one", ["a", "b"]), use("three", ["z"])]).toEqual([
      1, 2, 1, 1,
    ]);
    expect(readFileSync(join(store, "holdout-ledger.jsonl"), "utf8").trim().split("\n")).toHaveLength(3);
    expect(errorSpent(2)).toBeCloseTo(0.075);
  });
});
