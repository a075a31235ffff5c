import { JUDGE_PREFIX } from "../../analysis/metric.js";
import { type Agreement, agreementOf } from "../../analysis/stats/agreement.js";
import { byName, countOf, groupBy, knownMean } from "../../lib/collections.js";
import type { CallRecord } from "../../store/journal/judgements.js";
import type { SourceTrial } from "../results/trajectories.js";
import { armKey } from "../run/run-state.js";

/** What a judge made of a run, over all its invocations. Every score is model-labelled, and runs from 0 to 1. */
export interface JudgeSummary {
  /** The graded trials. An ungraded one has no metric, so it is not judged. */
  trials: number;
  /** How many of them have scores. */
  judged: number;
  /** Those whose latest call failed. Their scores are null. */
  failed: { trial: string; task: string; harness: string; error: string }[];
  /** How many of the judged trials were too long to be shown whole. */
  clipped: number;
  /** The names to give `--metric`. */
  metrics: string[];
  arms: { harness: string; model: string; judged: number; means: Record<string, number | null> }[];
  /** By metric, from the trials that were scored twice. Null if none was. */
  agreement: Record<string, Agreement | null>;
}

/** Each trial's latest first call, and its latest second one. */
export interface LatestCalls {
  first: Map<string, CallRecord>;
  second: Map<string, CallRecord>;
}

export function summariseJudge(
  trials: readonly SourceTrial[],
  criteria: readonly string[],
  { first, second }: LatestCalls,
): JudgeSummary {
  const scoreIn = (calls: LatestCalls["first"], { trial }: SourceTrial, criterion: string): number | null =>
    calls.get(trial)?.scores?.[criterion]?.score ?? null;
  const isJudged = ({ trial }: SourceTrial): boolean => Boolean(first.get(trial)?.scores);
  const byMetric = <Value>(of: (criterion: string) => Value): Record<string, Value> =>
    Object.fromEntries(criteria.map((criterion) => [JUDGE_PREFIX + criterion, of(criterion)]));
  const pairsOf = (criterion: string): [number, number][] =>
    trials
      .map((one) => [scoreIn(first, one, criterion), scoreIn(second, one, criterion)])
      .filter((pair): pair is [number, number] => !pair.includes(null));
  const byArm = [...groupBy(trials, ({ row }) => armKey(row))].sort(([a], [b]) => byName(a, b));
  return {
    trials: trials.length,
    judged: countOf(trials, isJudged),
    failed: trials
      .map(({ trial, row }) => ({ trial, task: row.task, harness: row.harness, error: first.get(trial)?.error ?? "" }))
      .filter(({ error }) => error !== ""),
    clipped: countOf(trials, (one) => isJudged(one) && first.get(one.trial)?.clipped === true),
    metrics: criteria.map((criterion) => JUDGE_PREFIX + criterion),
    arms: byArm.map(([, own]) => ({
      harness: own[0]?.row.harness ?? "",
      model: own[0]?.row.model ?? "",
      judged: countOf(own, isJudged),
      means: byMetric((criterion) => knownMean(own, (one) => scoreIn(first, one, criterion))),
    })),
    agreement: byMetric((criterion) => agreementOf(pairsOf(criterion))),
  };
}
