import type { MetricKind } from "../../analysis/metric.js";
import { metricNoun, sizeText } from "../../analysis/stats/effect-wording.js";
import { type Precision, SCOPE_NAMES } from "../../analysis/stats/scope.js";

/** Sentences that the Method sections share, so that one idea has one wording. */

export const UNGRADED =
  "The figures leave out trials that got no grade. A verdict is given only if it also holds with those counted as failures.";

export function pairing(metric: MetricKind): string {
  const effect = metric.scale === "relative" ? "the ratio of their means" : "the mean of their differences";
  return `Each arm's repeats of a task are averaged, and the arms are matched task by task. The change in ${metricNoun(metric)} is ${effect}.`;
}

export function scopes({ scope, partial }: Precision): string {
  if (partial)
    return "The run stopped before it had tried every task. Those that it tried stand for the rest, so the 95% intervals treat them as a sample, in either scope.";
  const these =
    "The 95% interval on these tasks allows only for the luck of the trials, and says nothing about other tasks.";
  const similar = "The one on similar tasks also treats the tasks as a sample of others like them.";
  return `${these} ${similar} Both are widened when few trials moved. Unless marked otherwise, figures and verdicts are about ${SCOPE_NAMES[scope]}.`;
}

export function verdicts({ metric, margin }: { metric: MetricKind; margin: number }): string {
  return `Better or worse means that the interval excludes zero, and equivalent that it lies within ${sizeText(margin, metric)} of zero. Anything else is inconclusive.`;
}

export function correction(of: string): string {
  return `The verdicts allow for the number of ${of}, by Holm's correction. The intervals do not.`;
}
