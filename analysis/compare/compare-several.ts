import { groupBy } from "../../lib/collections.js";
import { InputError } from "../../lib/errors.js";
import { type Leaderboard, rankArms } from "../leaderboard/leaderboard.js";
import { resolveMetric } from "../metric.js";
import type { TrialRow } from "../rows.js";
import { holm } from "../stats/effect.js";
import { precisionOf } from "../stats/looks.js";
import { twoSidedP } from "../stats/normal.js";
import { inBothScopes, inScope } from "../stats/scope.js";
import { sampleWithFailures } from "../stats/second-count.js";
import { type CompareOptions, type Comparison, type Correction, comparePaired, requireEffect } from "./compare.js";
import { tokenUse } from "./forking.js";
import { hasGradedPair, pairTasks, requireSample, type Sample, selectArms } from "./pairs.js";

export interface CompareSeveralOptions extends Omit<CompareOptions, "treatment"> {
  treatments: readonly string[];
  /** The label of an unshared second copy of the control. */
  noise?: string;
}

/** The fields of `Comparison` are the first treatment's, except that `warnings` and token totals cover every arm. */
export interface ComparisonSet extends Comparison {
  /** One for each treatment, judged together under Holm's correction. */
  comparisons: Comparison[];
  /** The control against its copy: what no change at all looks like on these tasks. */
  noiseFloor: Comparison | null;
  /** Null for two arms. */
  leaderboard: Leaderboard | null;
}

/** One or more treatments against one control, on one model. */
export function compareSeveral(allRows: readonly TrialRow[], options: CompareSeveralOptions): ComparisonSet {
  const { control, treatments, noise } = options;
  const rows = selectArms(allRows, [control, ...treatments, ...(noise === undefined ? [] : [noise])]);
  const metric = resolveMetric(rows, options.metric);
  const arms = groupBy(rows, (row) => row.harness);
  const rowsWith = (treatment: string): TrialRow[] => (arms.get(control) ?? []).concat(arms.get(treatment) ?? []);
  const precision = precisionOf(options);
  const counts = (treatments.length > 1 ? treatments : []).map((treatment) => {
    const names = { control, treatment };
    const pairing = pairTasks(rowsWith(treatment), names);
    return { first: requireSample(pairing, metric, names), second: sampleWithFailures(pairing.all, metric) };
  });
  const adjusted = inBothScopes((scope) => {
    const pOf = (sample: Sample): number => twoSidedP(requireEffect(sample, metric, { ...precision, scope }).zScore);
    return {
      first: holm(counts.map(({ first }) => pOf(first))),
      second: holm(counts.map(({ second }) => pOf(second))),
    };
  });
  const correctionAt = (at: number): Correction => ({
    ...inBothScopes((scope) => ({
      first: inScope(adjusted, scope).first[at],
      second: inScope(adjusted, scope).second[at],
    })),
    tests: treatments.length,
  });
  const compare = (treatment: string, correction?: Correction): Comparison =>
    comparePaired(rowsWith(treatment), { ...options, treatment }, metric, correction);
  const comparisons = treatments.map((treatment, at) => compare(treatment, correctionAt(at)));
  const [first] = comparisons;
  if (!first) throw new InputError("There is nothing to compare with the control. Name a treatment.");
  const contenders = rows.filter((row) => row.harness !== noise);
  return {
    ...first,
    forking: first.forking && { ...first.forking, ...tokenUse(rows) },
    warnings: [...new Set(comparisons.flatMap((comparison) => comparison.warnings))],
    comparisons,
    noiseFloor: noise !== undefined && hasGradedPair(rows, { control, treatment: noise }) ? compare(noise) : null,
    leaderboard: treatments.length > 1 ? rankArms(contenders, metric, first.z, options.unfinished) : null,
  };
}
