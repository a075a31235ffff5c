/**
 * Leaving out an arm's ungraded trials flatters it when its own work caused them. So every verdict is computed twice:
 * the "first count" leaves missing trials out, and the "second count" takes them as failures. A verdict is given only
 * if both counts agree.
 */

import { knownMean } from "../../lib/collections.js";
import type { Sample, TaskPair } from "../compare/pairs.js";
import type { Metric } from "../metric.js";
import type { TrialRow } from "../rows.js";
import type { Judgement, Withheld } from "./effect.js";

/**
 * What a failure counts as on one task, given the task's trials in every arm. An outcome is 0. For something spent it is
 * the most that any of those trials recorded, or null if none did.
 */
export function failureValue(arms: readonly (readonly TrialRow[])[], metric: Metric): number | null {
  if (metric.scale === "absolute") return 0;
  let most: number | null = null;
  for (const trials of arms) {
    for (const row of trials) {
      const spent = metric.read(row.passed === null ? { ...row, passed: false } : row);
      if (spent !== null) most = Math.max(most ?? 0, spent);
    }
  }
  return most;
}

/** An arm's mean on one task in the second count. An arm that never tried the task has failed it. */
export function meanWithFailures(trials: readonly TrialRow[], metric: Metric, failure: number): number {
  return knownMean(trials, (row) => metric.read(row) ?? failure) ?? failure;
}

/** The second count's sample. Unlike the first, it keeps the tasks on which an arm has no graded trial. */
export function sampleWithFailures(pairs: readonly TaskPair[], metric: Metric): Sample {
  const sample: Required<Sample> = { pairs: [], control: [], treatment: [], failures: [] };
  for (const pair of pairs) {
    const failure = failureValue([pair.control, pair.treatment], metric);
    if (failure === null) continue;
    sample.pairs.push(pair);
    sample.failures.push(failure);
    sample.control.push(meanWithFailures(pair.control, metric, failure));
    sample.treatment.push(meanWithFailures(pair.treatment, metric, failure));
  }
  return sample;
}

/** Whether the two counts can differ at all. */
export function hasMissing(pairs: readonly TaskPair[], metric: Metric): boolean {
  const isShort = (trials: TrialRow[]): boolean =>
    trials.length === 0 || trials.some((row) => metric.read(row) === null);
  return pairs.some((pair) => isShort(pair.control) || isShort(pair.treatment));
}

/** The first count's judgement, with its verdict withheld if there is an `obstacle` or the second count disagrees. */
export function agreed<Item extends Judgement>(
  first: Item,
  second: Judgement | undefined,
  obstacle: Withheld | null,
): Item {
  const withheld = obstacle ?? (first.verdict === second?.verdict ? null : "counts-disagree");
  return withheld ? { ...first, verdict: "inconclusive", withheld } : first;
}
