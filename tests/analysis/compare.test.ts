import { describe, expect, it } from "vitest";
import { compareArms } from "../../analysis/compare/compare.js";
import { compareSeveral } from "../../analysis/compare/compare-several.js";
import { assessPilot } from "../../analysis/compare/pilot.js";
import type { TrialRow } from "../../analysis/rows.js";
import { shouldStopCompare } from "../../analysis/stats/stopping.js";
import { assessTransfer } from "../../analysis/transfer/transfer.js";
import { InputError } from "../../lib/errors.js";
import { ARMS, arm, many } from "./rows.js";

type Fields = (task: number) => Partial<TrialRow>;
const both = (control: string[], treatment: string[], first?: Fields, second = first): TrialRow[] => [
  ...arm("control", control, first),
  ...arm("treatment", treatment, second),
];
const passing = (passes: number, tasks: number): string[] => [...many(passes, "1"), ...many(tasks - passes, "0")];

describe("a comparison", () => {
  it.each([
    ["better", passing(10, 40), passing(25, 40)],
    ["worse", passing(25, 40), passing(10, 40)],
    ["equivalent", passing(30, 60), passing(30, 60)],
    ["inconclusive", passing(5, 10), passing(5, 10)],
  ])("can be %s", (verdict, control, treatment) => {
    const found = compareArms(both(control, treatment), ARMS);
    expect(found.verdict).toBe(verdict);
    expect(found.toSettle !== null).toBe(verdict === "inconclusive");
    expect(JSON.parse(JSON.stringify(found))).toEqual(found);
  });

  it("does not depend on the order of the rows", () => {
    const rows = both(passing(10, 40), passing(14, 40), (task) => ({ category: `c${task % 3}`, tokens: task }));
    expect(compareArms(rows.toReversed(), ARMS)).toEqual(compareArms(rows, ARMS));
  });

  it("drops tasks that lack a graded trial in an arm, and counts ungraded trials both ways", () => {
    const found = compareArms(both([...many(19, "0"), "0", "1"], [...many(19, "1"), "?"]), ARMS);
    expect(found).toMatchObject({
      tasks: 19,
      verdict: "better",
      droppedTasks: { count: 2, names: ["task-19", "task-20"] },
    });
    expect(found.ungraded).toMatchObject({ treatment: 1, countedFor: { delta: 1 }, countedAgainst: { delta: 0.95 } });
  });

  it("gives no verdict above 10% ungraded", () => {
    const found = compareArms(both(many(30, "000"), many(30, "11?")), ARMS);
    expect(found).toMatchObject({ verdict: "inconclusive", toSettle: null });
    expect(found.warnings.join()).toMatch(/33.3% of an arm/);
  });

  it("marks a category that does not survive the correction", () => {
    const found = compareArms(
      both(passing(0, 100), passing(6, 100), (task) => ({ category: `c${Math.floor(task / 20)}` })),
      ARMS,
    );
    expect(found.categories[0]?.low).toBeGreaterThan(0);
    expect(found.categories[0]).toMatchObject({ verdict: "inconclusive", lostToCorrection: true });
  });

  it("warns of a task that changed between the arms", () => {
    const rows = both(
      ["1", "1"],
      ["1", "1"],
      () => ({ taskHash: "a" }),
      (task) => ({ taskHash: task ? "b" : "a" }),
    );
    expect(compareArms(rows, ARMS).warnings.join()).toMatch(/several versions of task-1/);
  });

  it("says how often a forked change acted, and when it never did", () => {
    const forked = (acted: number) =>
      compareArms(
        both(
          many(4, "1"),
          many(4, "1"),
          () => ({ path: "p", tokens: 10, tokensBought: 10 }),
          (task) => ({ path: task < acted ? "q" : "p", tokens: 10, tokensBought: 0 }),
        ),
        ARMS,
      );
    expect(forked(1).forking).toMatchObject({ actedShare: 0.25, tokensCounted: 80, tokensBought: 40 });
    expect(forked(0).warnings.join()).toMatch(/never acted/);
  });

  it("stops early only beyond the look's boundary, or for futility", () => {
    const stops = (passes: number, look: number) =>
      shouldStopCompare(compareArms(both(passing(0, 30), passing(passes, 30)), { ...ARMS, look }));
    expect([stops(8, 1), stops(25, 1), stops(0, 1), stops(0, 2), stops(5, 2), stops(5, 5)]).toEqual([
      false,
      true,
      false,
      true,
      false,
      true,
    ]);
    expect(compareArms(both(["1"], ["1"]), { ...ARMS, look: 2 }).warnings.join()).toMatch(
      /stopped early, at look 2.*3\.23/,
    );
  });
});

describe("a metric", () => {
  const scored = (score: number | string) =>
    both(
      many(30, "1"),
      many(30, "1"),
      () => ({ tokens: 100, extra: { Score: 0.1 } }),
      () => ({ tokens: 50, extra: { Score: score } }),
    );

  it("may be an extra column, in any case", () => {
    expect(compareArms(scored(0.6), { ...ARMS, metric: "SCORE" })).toMatchObject({
      verdict: "better",
      effect: { delta: 0.5 },
      passRate: { delta: 0 },
    });
  });

  it("is better when lower for something spent", () => {
    expect(compareArms(scored(0), { ...ARMS, metric: "tokens" })).toMatchObject({
      verdict: "better",
      effect: { delta: -0.5 },
    });
  });

  it.each([
    [60, "score", /is 60 .* from 0 to 1/],
    ["high", "score", /must be a number/],
    [0, "scor", /Did you mean "Score"/],
    [0, "cost_usd", /No graded trial has a value/],
  ])("is refused: %s as %s", (score, metric, message) => {
    expect(() => compareArms(scored(score), { ...ARMS, metric })).toThrow(message);
  });
});

it.each([
  [both(["1"], ["1"]), "treatmnt", /Did you mean "treatment"/],
  [both(["1"], ["1"]), "control", /named twice/],
  [
    both(
      ["1"],
      ["1"],
      () => ({ task: "a" }),
      () => ({ task: "b" }),
    ),
    "treatment",
    /no task in common/,
  ],
  [both(["1"], ["?"]), "treatment", /No shared task has a graded trial/],
  [both(["1", "1"], ["1", "1"], (task) => ({ model: `m${task}` })), "treatment", /m0 and m1.*--model/],
])("refuses what cannot be compared (%#)", (rows, treatment, message) => {
  const compare = () => compareArms(rows, { control: "control", treatment });
  expect(compare).toThrow(InputError);
  expect(compare).toThrow(message);
});

describe("several treatments", () => {
  const spending = (harness: string, passes: number, tokens: number) =>
    arm(harness, passing(passes, 60), () => ({ tokens }));
  const rows = [
    spending("control", 20, 10),
    spending("slight", 26, 50),
    spending("same", 20, 20),
    spending("best", 50, 30),
    spending("copy", 21, 10),
  ].flat();

  it("are corrected for their number", () => {
    expect(compareArms(rows, { control: "control", treatment: "slight" }).verdict).toBe("better");
    const found = compareSeveral(rows, { control: "control", treatments: ["slight", "same", "copy"] });
    expect(found.effect).toMatchObject({ verdict: "inconclusive", lostToCorrection: true });
  });

  it("get a leaderboard with ties and a Pareto front, without the noise arm", () => {
    const found = compareSeveral(rows, { control: "control", treatments: ["slight", "same", "best"], noise: "copy" });
    expect(found.noiseFloor?.treatment).toBe("copy");
    expect(found.leaderboard?.standings).toMatchObject([
      { harness: "best", tiedWith: [], onParetoFront: true },
      { harness: "slight", tiedWith: ["control", "same"], onParetoFront: false },
      { harness: "control", onParetoFront: true },
      { harness: "same", onParetoFront: false },
    ]);
  });
});

it("prices a plan at what a pilot bought, and is not fooled by a pilot with no spread", () => {
  const rows = both(
    many(5, "1"),
    many(5, "1"),
    () => ({ tokens: 100, tokensBought: 100, costUsd: 1 }),
    () => ({ tokens: 100, tokensBought: 50, costUsd: 1 }),
  );
  const { planned, recommended } = assessPilot(rows, {
    control: "control",
    treatments: ["treatment"],
    tasks: 30,
    repeats: 2,
  });
  expect(planned).toMatchObject({ trials: 120, tokens: 9000, costUsd: 90 });
  expect(recommended?.tasks).toBeGreaterThan(60);
  expect(recommended?.detectable).toBeLessThanOrEqual(0.1);
});

describe("transfer", () => {
  const on = (model: string, tokens: number, split: string | null = null) =>
    both(
      many(60, "1"),
      many(60, "1"),
      () => ({ model, split, tokens: 100 }),
      () => ({ model, split, tokens }),
    );
  const assess = (rows: TrialRow[]) => assessTransfer(rows, { ...ARMS, sourceModel: "source", metric: "tokens" });

  it.each([
    [50, "GENERAL"],
    [100, "MODEL_SPECIFIC"],
    [200, "NEGATIVE_TRANSFER"],
  ])("of a saving in tokens, at %i on the unseen model, is %s", (tokens, classification) => {
    expect(assess([...on("source", 50), ...on("unseen", tokens)]).classification).toBe(classification);
  });

  it("says when the unseen models met no holdout task", () => {
    expect(assess([...on("source", 50, "holdout"), ...on("unseen", 50)]).tunedTasksOnly).toBe(true);
    expect(assess([...on("source", 50), ...on("unseen", 50, "holdout")]).tunedTasksOnly).toBe(false);
  });

  it("needs the source model and another", () => {
    expect(() => assess(on("source", 50))).toThrow(/needs a second model/);
    expect(() => assess(on("sorce", 50))).toThrow(/Did you mean "sorce"/);
  });
});
