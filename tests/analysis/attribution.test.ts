import fc from "fast-check";
import { expect, it } from "vitest";
import { type AttributionOptions, attribute } from "../../analysis/ablation/attribution.js";
import { planSubsets } from "../../analysis/ablation/subsets.js";
import { arm, many } from "./rows.js";

type Score = (has: (name: string) => number) => number;

/** Components are single letters, and a subset is the string of them. */
function attributeScores(names: string, subsets: string[], score: Score, options: Partial<AttributionOptions> = {}) {
  const rows = subsets.flatMap((subset) => {
    const value = score((name) => Number(subset.includes(name)));
    return arm(subset, many(80, "1"), () => ({ reward: value, tokens: 1000 * value }));
  });
  return attribute(rows, { components: [...names], metric: "reward", subsetOf: (row) => [...row.harness], ...options });
}

const planned = (names: string, seed = 0): string[] =>
  planSubsets([...names], { seed }).subsets.map((subset) => subset.join(""));
const close = (values: number[]) => values.map((value) => expect.closeTo(value, 9));
const synergy: Score = (has) => 0.2 + 0.2 * has("a") + 0.3 * has("a") * has("b");

it("splits an interaction evenly, and finds the smallest subset that is as good", () => {
  const found = attributeScores("abc", planned("abc"), synergy);
  expect(found.components.map((each) => each.delta)).toEqual(close([0.35, 0.15, 0]));
  expect(found.interactions.map((each) => each.delta)).toEqual(close([0.3, 0, 0]));
  expect(found).toMatchObject({ method: "shapley", confounding: null, smallestSubset: { components: ["a", "b"] } });
});

it("gives shares of something spent relative to no components", () => {
  const found = attributeScores("abc", planned("abc"), synergy, { metric: "tokens" });
  expect(found.components.map((each) => each.delta)).toEqual(close([1.75, 0.75, 0]));
  expect(found.components[0]?.verdict).toBe("worse");
  expect(found.smallestSubset?.components).toEqual([]);
});

it("gets Shapley's shares from sampled orders when components interact only in pairs", () => {
  const property = fc.property(fc.nat(), fc.integer({ min: 6, max: 10 }), (seed, count) => {
    const names = "abcdefghij".slice(0, count);
    const subsets = planned(names, seed);
    const found = attributeScores(names, subsets, synergy);
    expect(subsets.length).toBeLessThanOrEqual(40);
    expect(found.components.map((each) => each.delta)).toEqual(close([0.35, 0.15, ...Array(count - 2).fill(0)]));
    expect(found.confounding).toMatch(/confounded/);
  });
  fc.assert(property, { seed: 1, numRuns: 10 });
});

it("plans around invalid subsets", () => {
  const isValid = (subset: string[]) => subset.includes("a") || !subset.includes("b");
  expect(planSubsets(["a", "b"], { isValid })).toMatchObject({ subsets: [[], ["a"], ["a", "b"]], invalid: [["b"]] });
  const { subsets } = planSubsets([..."abcdefg"], { isValid });
  expect(subsets.every(isValid)).toBe(true);
  expect(
    attributeScores(
      "abcdefg",
      subsets.map((each) => each.join("")),
      synergy,
    ).method,
  ).toBe("orders");
});

it("averages over the orders that exist, and says why a subset is missing", () => {
  const invalid = [{ components: ["b"], reason: "b needs a." }];
  const found = attributeScores("ab", ["", "a", "ab"], synergy, { invalid });
  expect(found.components.map((each) => each.delta)).toEqual(close([0.2, 0.3]));
  expect(found).toMatchObject({ method: "orders", missingSubsets: invalid, interactions: [] });
});

it("gives no figure for components that never vary alone", () => {
  const found = attributeScores("abc", ["", "ab", "c", "abc"], synergy);
  expect(found.components.map((each) => each.delta)).toEqual([null, null, 0]);
  expect(found.warnings.join()).toMatch(/a was not measured/);
});

it("reads main effects from a half fraction", () => {
  const found = attributeScores("abc", ["", "ab", "ac", "bc"], (has) => 0.1 + 0.4 * has("a") + 0.2 * has("c"));
  expect(found.method).toBe("fraction");
  expect(found.components.map((each) => each.delta)).toEqual(close([0.4, 0, 0.2]));
});

it("sets aside a subset that was hardly graded, and names a component that never acted", () => {
  const forked = (subset: string, tasks: string[]) => arm(subset, tasks, () => ({ path: subset.replace("b", "") }));
  const rows = [
    forked("", many(9, "0")),
    forked("a", many(9, "1")),
    forked("ab", many(9, "1")),
    forked("b", ["0", ...many(8, "?")]),
  ].flat();
  const found = attribute(rows, { components: ["a", "b"], subsetOf: (row) => [...row.harness] });
  expect(found).toMatchObject({ tasks: 9, missingSubsets: [{ components: ["b"] }] });
  expect(found.warnings.join()).toMatch(/b never acted/);
});

it("counts each subset's false claims, among the graded trials that say what was claimed", () => {
  const rows = [
    ...arm("", ["1", "0", "0", "0", "?"], (task) => ({ claimed: task === 3 ? null : true })),
    ...arm("a", ["1", "1", "0", "0", "0"], (task) => ({ claimed: task < 3 })),
  ];
  expect(attribute(rows, { components: ["a"], subsetOf: (row) => [...row.harness] }).claims).toEqual([
    { components: [], trials: 3, claimed: 3, denied: 2 },
    { components: ["a"], trials: 5, claimed: 3, denied: 1 },
  ]);
});
