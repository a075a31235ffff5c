import { describe, expect, it } from "vitest";
import { attribute } from "../../analysis/ablation/attribution.js";
import { summariseArms } from "../../analysis/arms.js";
import { compareArms } from "../../analysis/compare/compare.js";
import { compareSeveral } from "../../analysis/compare/compare-several.js";
import { confirm, positionOf } from "../../analysis/evolution.js";
import { judgeGate } from "../../analysis/gate/gate.js";
import { judgeGaps } from "../../analysis/leaderboard/gaps.js";
import type { TrialRow } from "../../analysis/rows.js";
import { assessTransfer } from "../../analysis/transfer/transfer.js";
import { pStatement } from "../../lib/text/wording.js";
import { attributionReport } from "../../reports/ablation/attribution.js";
import { benchmarkReport } from "../../reports/benchmark/benchmark.js";
import { gateReport } from "../../reports/gate/gate.js";
import { gapsReport } from "../../reports/leaderboard/gaps.js";
import { startTally } from "../../scripts/cli/tally.js";
import { ungradedRates } from "../../scripts/measure/error-rates/ungraded.js";
import { ARMS, arm, many } from "./rows.js";

const CONTEXT = { source: "test", notices: [], facts: [] };
const control = (tasks: string[], fields?: Parameters<typeof arm>[2]) => arm("control", tasks, fields);
const treatment = (tasks: string[], fields?: Parameters<typeof arm>[2]) => arm("treatment", tasks, fields);
const onEach = (rows: TrialRow[], fields: Partial<TrialRow>) => rows.map((row) => ({ ...row, ...fields }));

/** Both arms pass the same trials, and 9% of the treatment's, all failures, have no grade. */
const SAME = [...many(45, "11110"), ...many(55, "11111")];
const HIDDEN = [...many(45, "1111?"), ...many(55, "11111")];
const hiddenFailures = [...control(SAME), ...treatment(HIDDEN)];
/** The same passes, against a control that really does worse. */
const realGain = [...control(many(100, "11000")), ...treatment(HIDDEN)];

describe("failures that have no grade", () => {
  it("do not make a treatment better, and are named", () => {
    const found = compareArms(hiddenFailures, ARMS);
    expect(found.effect.low).toBeGreaterThan(0);
    expect(found).toMatchObject({ verdict: "inconclusive", effect: { withheld: "counts-disagree" }, toSettle: null });
    expect(found.ungraded.asFailures?.delta).toBe(0);
    expect(found.warnings.join()).toMatch(/45 of treatment.*task-0/);
    expect(compareArms(realGain, ARMS).verdict).toBe("better");
  });

  it("do not make the other arm worse, nor decide a category or the holdout", () => {
    const found = compareArms(onEach(hiddenFailures, { category: "c", split: "holdout" }), {
      control: "treatment",
      treatment: "control",
    });
    expect([found, found.holdout, ...found.categories].map((each) => each?.verdict)).toEqual(many(3, "inconclusive"));
  });

  it("decide nothing among several treatments or on a leaderboard", () => {
    const rows = [...hiddenFailures, ...arm("bad", many(100, "10000"))];
    const found = compareSeveral(rows, { control: "control", treatments: ["treatment", "bad"] });
    expect(found.comparisons.map(({ verdict }) => verdict)).toEqual(["inconclusive", "worse"]);
    const { standings, fromLeader } = judgeGaps(rows);
    expect(standings[0]).toMatchObject({ harness: "treatment", tiedWith: ["control"] });
    expect(fromLeader.map((gap) => gap.standsAlone)).toEqual([false, true]);
  });

  it("credit no component", () => {
    const options = { components: ["a"], subsetOf: (row: TrialRow) => (row.harness === "control" ? [] : ["a"]) };
    expect(attribute(hiddenFailures, options)).toMatchObject({
      components: [{ verdict: "inconclusive" }],
      total: { verdict: "inconclusive" },
    });
    expect(attribute(realGain, options).components[0]?.verdict).toBe("better");
  });

  it("do not make a change general, and neither does a model on which it is never graded", () => {
    const classOf = (...unseen: TrialRow[][]) =>
      assessTransfer(
        [realGain, ...unseen].flatMap((rows, at) => onEach(rows, { model: `m${at}` })),
        { ...ARMS, sourceModel: "m0" },
      ).classification;
    expect(classOf(realGain)).toBe("GENERAL");
    expect(classOf(hiddenFailures)).not.toBe("GENERAL");
    expect(classOf(realGain, [...control(SAME), ...treatment(many(100, "?????"))])).toBe("INCONCLUSIVE");
  });

  it("neither advance nor confirm a candidate", () => {
    expect(positionOf(compareArms(hiddenFailures, ARMS), hiddenFailures).gain).toBe(0);
    const obstacleOf = (rows: TrialRow[]) =>
      confirm(onEach(rows, { split: "holdout" }), ARMS, "pass-rate", 0.05).obstacle;
    expect([obstacleOf(hiddenFailures), obstacleOf(realGain)]).toEqual(["depends-on-ungraded", null]);
  });

  it("do not make an arm cheaper when they were its dearest trials", () => {
    const rows = hiddenFailures.map((row) => ({ ...row, tokens: row.passed ? 100 : 2000 }));
    const found = compareArms(rows, { ...ARMS, metric: "tokens" });
    expect(found.effect.high).toBeLessThan(0);
    expect(found.verdict).toBe("inconclusive");
  });

  it("give few false verdicts where leaving them out gives many", () => {
    const submission = many(89, "11100").map((outcomes, task) => onEach(control([outcomes]), { task: `task-${task}` }));
    const rates = ungradedRates([submission], { arm: "treatment", of: "failures", share: 0.09, draws: 100 });
    expect(rates.differsLeftOut).toBeGreaterThan(0.1);
    expect(rates.better + rates.worse).toBeLessThanOrEqual(0.05);
  });
});

describe("a gate", () => {
  const passing = control(many(50, "11111"));
  const categoryOf = (task: number) => ({ category: task < 8 ? "small" : "large" });

  it.for<[string, TrialRow[]]>([
    [
      "tasks that the treatment never has graded",
      [...passing, ...treatment([...many(45, "11111"), ...many(5, "?????")])],
    ],
    ["a few tasks that the treatment never ran", [...passing, ...treatment(many(45, "11111"))]],
    ["a treatment that lacks most tasks", [...control(many(100, "1")), ...treatment(many(30, "1"))]],
    ["two arms at 0%", [...control(many(50, "0")), ...treatment(many(50, "0"))]],
    [
      "the loss of all that a weak control passed",
      [...control([...many(3, "1"), ...many(97, "0")]), ...treatment(many(100, "0"))],
    ],
    ["three tasks that all broke", [...control(many(3, "1")), ...treatment(many(3, "0"))]],
    [
      "a small category that is never graded",
      [...control(many(300, "1"), categoryOf), ...treatment([...many(8, "?"), ...many(292, "1")], categoryOf)],
    ],
  ])("neither accepts nor reassures on %s", ([, rows]) => {
    const finding = judgeGate(rows, ARMS);
    expect(finding.decision).toBe("warn");
    expect(gateReport(finding, CONTEXT).answer).not.toMatch(/no harm/i);
  });

  it("still accepts with an outage that cannot matter, or a gain from 0%", () => {
    expect(judgeGate([...passing, ...treatment([...many(49, "11111"), "1111?"])], ARMS).decision).toBe("accept");
    expect(judgeGate([...control(many(50, "0")), ...treatment(many(50, "1"))], ARMS).decision).toBe("accept");
  });

  it("rejects harm on the tasks that ran, whatever else is missing", () => {
    expect(judgeGate([...passing, ...treatment(many(20, "00000"))], { ...ARMS, unfinished: true }).decision).toBe(
      "reject",
    );
  });

  it("does not pass a rerun in which the treatment is never graded", () => {
    const rows = [...control(many(100, "1")), ...treatment(["0", ...many(99, "1")])];
    const decide = (fresh: string) =>
      judgeGate(rows, { ...ARMS, rerun: [...control(["11111"]), ...treatment([fresh])] }).decision;
    expect([decide("11111"), decide("?????")]).toEqual(["accept", "warn"]);
  });

  it("does not pass a cost that few trials recorded", () => {
    const rows = [
      ...control(many(200, "1"), () => ({ costUsd: 1 })),
      ...treatment(many(200, "1"), (task) => ({ costUsd: task < 60 ? 0.5 : null })),
    ];
    expect(judgeGate(rows, ARMS).findings.find(({ check }) => check === "cost")?.result).toBe("unclear");
  });
});

it("confirms no cheaper candidate when neither arm passes anything", () => {
  const spending = (tokens: number) => () => ({ tokens, split: "holdout" });
  const rows = [...control(many(50, "0"), spending(100)), ...treatment(many(50, "0"), spending(1))];
  expect(confirm(rows, ARMS, "cost", 0.05).obstacle).toBe("not-shown-no-worse");
});

describe("failures that have no row", () => {
  const rows = hiddenFailures.filter((row) => row.passed !== null);

  it("decide nothing in a comparison, on a leaderboard or in an ablation", () => {
    const found = compareArms(rows, ARMS);
    expect(found.effect.low).toBeGreaterThan(0);
    expect(found).toMatchObject({ verdict: "inconclusive", effect: { withheld: "counts-disagree" } });
    expect(found.warnings.join()).toContain("treatment lacks 45 repeats that the other arm has");
    expect(judgeGaps(rows).standings).toMatchObject(many(2, "").map(() => ({ tiedWith: [expect.any(String)] })));
    const subsetOf = (row: TrialRow) => (row.harness === "treatment" ? ["part"] : []);
    expect(attribute(rows, { components: ["part"], subsetOf }).components).toMatchObject([{ verdict: "inconclusive" }]);
  });

  it("keep a gate from accepting, when they were passes before", () => {
    const lost = [...control(many(100, "11111")), ...treatment([...many(30, "11"), ...many(70, "11111")])];
    expect(judgeGate(lost, ARMS)).toMatchObject({ decision: "warn", withheld: "too-many-missing" });
  });

  it("are not seen where an arm or a task has fewer repeats by design", () => {
    const fewerInArm = [...control(many(100, "11000")), ...treatment(many(100, "11"))];
    const fewerInTasks = [
      ...control([...many(60, "11000"), ...many(40, "0")]),
      ...treatment([...many(60, "11111"), ...many(40, "1")]),
    ];
    for (const designed of [fewerInArm, fewerInTasks]) {
      expect(compareArms(designed, ARMS)).toMatchObject({ verdict: "better", missingShare: 0 });
      expect(judgeGaps(designed).incomplete).toEqual([]);
    }
  });
});

describe("a leaderboard", () => {
  const rows = [
    ...arm("whole", many(40, "10"), (task) => ({ costUsd: task < 10 ? 1 : 10 })),
    ...arm("part-priced", many(40, "10"), (task) => ({ costUsd: task < 10 ? 2 : null })),
    ...arm("crashing", many(40, "1?")),
    ...arm("few-tasks", many(10, "11")),
  ];

  it("ranks no arm with many trials ungraded or tasks untried", () => {
    const found = judgeGaps(rows);
    expect(found.standings.map(({ harness }) => harness)).toEqual(["part-priced", "whole"]);
    expect(found.incomplete).toMatchObject([
      { harness: "crashing", ungraded: 40, value: 1, valueWithFailures: 0.5 },
      { harness: "few-tasks", untriedTasks: 30, valueWithFailures: 0.25 },
    ]);
    expect(benchmarkReport(rows, CONTEXT).answer).toMatch(/2 ranked arms is that of whole/);
    const two = judgeGaps(rows.filter(({ harness }) => harness === "whole" || harness === "crashing"));
    expect(gapsReport(two, CONTEXT).answer).toMatch(/^Only whole has enough/);
  });

  it("shows no cost that only some trials have", () => {
    expect(summariseArms(rows).slice(0, 2)).toMatchObject([
      { meanCostUsd: 7.75 },
      { meanCostUsd: null, costPerSolvedUsd: null },
    ]);
    expect(judgeGaps(rows).standings[0]).toMatchObject({ cost: null, onParetoFront: false });
  });
});

describe("an ablation of tokens", () => {
  const ablation = (tasks: number, spent: Record<string, number>) =>
    attribute(
      Object.entries(spent).flatMap(([subset, tokens]) => arm(subset, many(tasks, "1"), () => ({ tokens }))),
      { components: ["a", "b"], subsetOf: (row) => [...row.harness], metric: "tokens" },
    );

  it("sets a subset against what the whole spends", () => {
    expect(ablation(50, { "": 100, a: 260, b: 100, ab: 260 }).subsets[0]?.againstWhole?.delta).toBeCloseTo(
      100 / 260 - 1,
    );
  });

  it.for<[number, Record<string, number>]>([
    [3, { "": 100, a: 100, b: 100, ab: 100 }],
    [50, { "": 100, a: 260, b: 100, ab: 260 }],
    [50, { "": 100, a: 500, b: 50, ab: 250 }],
  ])("prints no fall of over 100%% on %i tasks", ([tasks, spent]) => {
    const text = JSON.stringify(attributionReport(ablation(tasks, spent), CONTEXT));
    const falls = Array.from(text.matchAll(/-([\d.]+)%/g), ([, size]) => Number(size));
    expect(falls.length).toBeGreaterThan(0);
    expect(Math.max(...falls)).toBeLessThanOrEqual(100);
  });
});

it("writes a p-value with one sign", () => {
  expect([0.031, 0.00001].map(pStatement)).toEqual(["p = 0.031", "p < 0.0001"]);
});

it("tallies a retried trial once, beside those that were stored", () => {
  const tally = startTally(3, 2);
  for (const outcome of [null, null, true]) tally.add("retried", outcome);
  for (const outcome of [null, null]) tally.add("broken", outcome);
  expect(tally.counts).toEqual({ passed: 3, failed: 1, ungraded: 1 });
});
