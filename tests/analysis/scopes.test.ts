import { describe, expect, it } from "vitest";
import { attribute } from "../../analysis/ablation/attribution.js";
import { compareArms } from "../../analysis/compare/compare.js";
import { compareSeveral } from "../../analysis/compare/compare-several.js";
import { judgeGate } from "../../analysis/gate/gate.js";
import { PASSED } from "../../analysis/metric.js";
import { allocateRepeats, repeatLooks } from "../../analysis/stats/allocation.js";
import { zOf } from "../../analysis/stats/looks.js";
import { assessTransfer } from "../../analysis/transfer/transfer.js";
import { compareReport } from "../../reports/compare/compare.js";
import { transferReport } from "../../reports/transfer/transfer.js";
import { ARMS, arm, many } from "./rows.js";

const CONTEXT = { source: "test", notices: [], facts: [] };
const pair = (control, treatment, fields) => [
  ...arm("control", control, fields),
  ...arm("treatment", treatment, fields),
];
const reachOf = ({ low, high }) => (high - low) / 2 / 1.959964;
/** Three of 20 tasks go from always failing to always passing. */
const [BEFORE, AFTER] = [many(20, "00000"), [...many(3, "11111"), ...many(17, "00000")]];

describe("the effect on these tasks", () => {
  it("adds each arm's variance, or at one repeat the squared difference", () => {
    const { onTheseTasks } = compareArms(pair(["1100", "0", "11", "11"], ["111", "1", "11", "11"]), ARMS);
    const variances = 1 / 3 / 4 + 1;
    const padding = (2.5 * (1 / 9 + 1 + 1 / 4 + 1 / 4)) / 4;
    expect(onTheseTasks.delta).toBeCloseTo(1.5 / 4);
    expect((onTheseTasks.delta - onTheseTasks.low) / 1.959964).toBeCloseTo(Math.sqrt(variances + padding) / 4, 5);
  });

  it("takes the variance of forked siblings from their differences", () => {
    const outcomes = many(10, "1010");
    const apart = compareArms(pair(outcomes, outcomes), ARMS).onTheseTasks;
    const forked = compareArms(
      pair(outcomes, outcomes, () => ({ path: "same" })),
      ARMS,
    ).onTheseTasks;
    expect(reachOf(apart)).toBeCloseTo(Math.sqrt(10 / 6 + 2.5 / 16) / 10, 5);
    expect(reachOf(forked)).toBeCloseTo(Math.sqrt(2.5 / 16) / 10, 5);
  });

  it("sets the verdict only when it is asked for, and is never worded as a general result", () => {
    const found = compareArms(pair(BEFORE, AFTER), ARMS);
    expect(found).toMatchObject({ verdict: "inconclusive", onTheseTasks: { verdict: "better" } });
    expect(found.passRate.low).toBe(found.onSimilarTasks.low);
    const narrow = compareArms(pair(BEFORE, AFTER), { ...ARMS, scope: "these-tasks" });
    expect([narrow.verdict, narrow.passRate.low]).toEqual(["better", found.onTheseTasks.low]);
    for (const each of [found, narrow]) {
      expect(compareReport(each, CONTEXT).answer).toMatch(
        /^treatment is better than control on these 20 tasks: .* Whether that holds on other tasks is not yet clear/,
      );
    }
  });

  it("is withheld when it depends on ungraded trials", () => {
    const rows = pair(many(20, "11110"), [...many(9, "1111?"), ...many(11, "11110")], () => ({ path: "same" }));
    expect(compareArms(rows, ARMS).onTheseTasks).toMatchObject({
      verdict: "inconclusive",
      withheld: "counts-disagree",
    });
  });

  it("is corrected for the number of treatments", () => {
    const weak = [...many(9, "11"), ...many(11, "10")];
    const rows = [...pair(many(20, "10"), weak), ...arm("other", many(20, "10")), ...arm("third", many(20, "01"))];
    const alone = compareArms(rows, ARMS).onTheseTasks;
    const together = compareSeveral(rows, { control: "control", treatments: ["treatment", "other", "third"] });
    expect(together.onTheseTasks.adjustedP).toBeCloseTo(3 * alone.adjustedP);
  });

  it("is given for tokens, as a ratio", () => {
    const rows = pair(many(10, "11111"), many(10, "11111")).map((row) => ({
      ...row,
      tokens: (row.harness === "treatment" && row.task < "task-2" ? 400 : 100) + row.repeat,
    }));
    const found = compareArms(rows, { ...ARMS, metric: "tokens" });
    expect([found.onTheseTasks.verdict, found.onSimilarTasks.verdict]).toEqual(["worse", "inconclusive"]);
    expect(found.onTheseTasks.delta).toBeCloseTo(60 / 103);
  });

  it("treats the tasks as a sample where a run stopped before it had tried them all", () => {
    const found = compareArms(pair(BEFORE, AFTER), { ...ARMS, scope: "these-tasks", look: 3 });
    expect([found.verdict, found.onTheseTasks.low]).toEqual(["inconclusive", found.onSimilarTasks.low]);
  });

  it("is given for each component of an ablation", () => {
    const rows = ["", "a", "b", "a+b"].flatMap((name) => arm(name, name.includes("a") ? AFTER : BEFORE));
    const options = { components: ["a", "b"], subsetOf: (row) => row.harness.split("+").filter(Boolean) };
    const [a, b] = attribute(rows, options).components;
    expect(a).toMatchObject({ verdict: "inconclusive", onTheseTasks: { verdict: "better", delta: 0.15 } });
    expect(b).toMatchObject({ onTheseTasks: { verdict: "equivalent" } });
    const narrow = attribute(rows, { ...options, scope: "these-tasks" });
    expect(narrow.smallestSubset?.components).toEqual(["a"]);
    expect(narrow.total?.low).toBeCloseTo(compareArms(pair(BEFORE, AFTER), ARMS).onTheseTasks.low);
  });

  it("never makes a sweep's class GENERAL", () => {
    const rows = ["one", "two"].flatMap((model) => pair(BEFORE, AFTER, () => ({ model })));
    const options = { ...ARMS, sourceModel: "one" };
    expect(assessTransfer(rows, options)).toMatchObject({
      classification: "INCONCLUSIVE",
      models: [{ onTheseTasks: { verdict: "better" } }, { onTheseTasks: { verdict: "better" } }],
    });
    const narrow = assessTransfer(rows, { ...options, scope: "these-tasks" });
    expect(transferReport(narrow, CONTEXT).answer).toMatch(/^HOLDS_ON_THESE_TASKS: on these tasks only, /);
  });

  it.each([
    ["one trial", ["0"], ["1"]],
    ["one task", ["0000"], ["1111"]],
    ["all passes", many(5, "11"), many(5, "11")],
    ["all failures", many(5, "00"), many(5, "00")],
    ["unequal repeats", ["1", "0101", "11"], ["111", "0", "10"]],
  ])("has a width and no NaN with %s", (_name, control, treatment) => {
    const rows = pair(control, treatment, () => ({ tokens: 10, costUsd: 0.1 }));
    const findings = [
      compareArms(rows, { ...ARMS, scope: "these-tasks" }),
      compareArms(rows, { ...ARMS, scope: "these-tasks", metric: "tokens" }),
      judgeGate(rows, ARMS),
    ];
    for (const found of findings) {
      expect(found.onTheseTasks.high).toBeGreaterThan(found.onTheseTasks.low);
      JSON.stringify(found, (key, value) => {
        if (typeof value === "number") expect(Number.isFinite(value), key).toBe(true);
        return value;
      });
    }
  });
});

describe("advice", () => {
  it("names a number of tasks that does settle two tasks which both went from fail to pass", () => {
    const flipped = (tasks, extensions) =>
      compareArms(pair(many(tasks, "0"), many(tasks, "1")), { ...ARMS, extensions });
    const { moreTasks } = flipped(2, 0).toSettle;
    expect(moreTasks).toBeGreaterThan(1);
    expect(flipped(2 + moreTasks, 1).verdict).toBe("better");
  });

  it("prices the repeats that it names, and says that they cannot settle an uneven effect", () => {
    const rows = pair(many(20, "10"), [...many(5, "11"), ...many(15, "10")], () => ({ costUsd: 0.5 }));
    const { moreRepeats, repeats, repeatsCostUsd, moreTasks } = compareArms(rows, ARMS).onTheseTasks.toSettle;
    expect([repeats, repeatsCostUsd, moreTasks]).toEqual([2 + moreRepeats, moreRepeats * 20, null]);
    const uneven = compareArms(
      pair(BEFORE, AFTER, () => ({ costUsd: 0.5 })),
      ARMS,
    );
    expect(uneven.toSettle.tasksCostUsd).toBeCloseTo(uneven.toSettle.moreTasks * 5);
    expect(compareReport(uneven, CONTEXT).notes.join()).toMatch(/more tasks \(about \$.*Repeats alone are unlikely to/);
  });
});

describe("an allocation", () => {
  const outcomes = [...many(10, "10"), ...many(10, "11")];
  const names = outcomes.map((_, task) => `task-${task}`);
  const cost = (task) => ({ costUsd: task % 2 === 0 ? 1 : 4 });
  const costOf = (allocation) =>
    [...allocation.values()].reduce((total, count, at) => total + count * cost(at).costUsd, 0);

  it("favours flaky and cheap tasks, within the cost of five equal repeats", () => {
    const allocation = allocateRepeats(names, pair(outcomes, outcomes, cost), PASSED);
    const [cheapFlaky, dearFlaky, cheapSure] = [0, 1, 10].map((task) => allocation.get(`task-${task}`));
    expect(cheapFlaky).toBeGreaterThan(Math.max(dearFlaky, cheapSure));
    expect(costOf(allocation)).toBeLessThanOrEqual(5 * 50);
    expect(costOf(allocation)).toBeGreaterThan(4.5 * 50);
  });

  it("does not see which arm passed", () => {
    const even = allocateRepeats(names, pair(outcomes, outcomes, cost), PASSED);
    const lopsided = pair([...many(10, "00"), ...many(10, "11")], many(20, "11"), cost);
    expect(allocateRepeats(names, lopsided, PASSED)).toEqual(even);
  });

  it("keeps repeats equal where costs are unknown, and fits a budget", () => {
    expect(new Set(allocateRepeats(names, pair(outcomes, outcomes), PASSED).values())).toEqual(new Set([5]));
    const allocation = allocateRepeats(names, pair(outcomes, outcomes, cost), PASSED, { budgetUsd: 100 });
    expect(2 * (costOf(allocation) - 2 * 50)).toBeLessThanOrEqual(75);
    expect(costOf(allocation)).toBeGreaterThan(2 * 50);
  });

  it("is looked at whenever a fifth adds trials", () => {
    const looks = repeatLooks(new Map([["task", 5]]));
    expect(looks.map(({ look, information }) => [look, Number(information.toFixed(6))])).toEqual([
      [2, 0.4],
      [3, 0.6],
      [4, 0.8],
      [5, 1],
    ]);
    expect(repeatLooks(new Map([["task", 2]]))).toMatchObject([{ look: 5, information: 1 }]);
  });
});

it("tests the k-th extension at 1% / k", () => {
  expect([0, 1, 2].map((extensions) => zOf({ extensions }).toFixed(3))).toEqual(["1.960", "2.576", "2.807"]);
});
