import { mean } from "simple-statistics";
import { countOf, groupBy, inNaturalOrder, knownSum } from "../lib/collections.js";
import { countClaims } from "./compare/claims.js";
import { recordedMean } from "./compare/completeness.js";
import type { TrialRow } from "./rows.js";
import { type Interval, rateInterval } from "./stats/interval.js";

export interface PassRate extends Interval {
  /** The mean over tasks of each task's share of passes, so that every task weighs the same. */
  rate: number;
}

export interface Tally {
  /** Graded and ungraded. */
  trials: number;
  passed: number;
  ungraded: number;
  /** Those with a graded trial. */
  tasks: number;
  /** Null when no trial was graded. */
  passRate: PassRate | null;
}

export interface CategorySummary extends Tally {
  category: string;
}

export interface ArmSummary extends Tally {
  harness: string;
  model: string;
  /** The k of `passAtK` and `passAllK`: the median number of graded repeats. Tasks with fewer are left out of both. */
  k: number | null;
  /** pass@k: the chance that at least one of k trials of a task passes. */
  passAtK: number | null;
  /** pass^k: the chance that all k pass. */
  passAllK: number | null;
  /** Totals, over every trial that recorded the quantity. */
  tokens: number | null;
  tokensBought: number | null;
  costUsd: number | null;
  /** How many of the graded trials recorded each quantity. */
  recorded: { tokens: number; costUsd: number; seconds: number; toolCalls: number };
  /** Means over the graded trials. Each is null where more than a tenth of them did not record the quantity. */
  meanTokens: number | null;
  meanCostUsd: number | null;
  meanSeconds: number | null;
  meanToolCalls: number | null;
  /** The mean cost of a trial divided by the pass rate. */
  costPerSolvedUsd: number | null;
  /** Failed trials in which the agent claimed success. */
  falseClaims: number | null;
  categories: CategorySummary[];
}

interface TaskCount {
  graded: number;
  passed: number;
}

/** One summary for each harness on each model, in the order in which the rows first name them. */
export function summariseArms(rows: readonly TrialRow[]): ArmSummary[] {
  return [...groupBy(rows, (row) => row.harness)].flatMap(([harness, ofHarness]) =>
    [...groupBy(ofHarness, (row) => row.model)].map(([model, ofArm]) => summariseArm(harness, model, ofArm)),
  );
}

export function summariseArm(harness: string, model: string, rows: readonly TrialRow[]): ArmSummary {
  const graded = rows.filter((row) => row.passed !== null);
  const counts = countByTask(graded);
  const overall = tally(rows, counts);
  const meanCostUsd = recordedMean(graded, (row) => row.costUsd);
  const rate = overall.passRate?.rate ?? 0;
  return {
    harness,
    model,
    ...overall,
    ...consistency(counts),
    tokens: knownSum(rows, (row) => row.tokens),
    tokensBought: knownSum(rows, (row) => row.tokensBought),
    costUsd: knownSum(rows, (row) => row.costUsd),
    recorded: {
      tokens: countOf(graded, (row) => row.tokens !== null),
      costUsd: countOf(graded, (row) => row.costUsd !== null),
      seconds: countOf(graded, (row) => row.seconds !== null),
      toolCalls: countOf(graded, (row) => row.toolCalls !== null),
    },
    meanTokens: recordedMean(graded, (row) => row.tokens),
    meanCostUsd,
    meanSeconds: recordedMean(graded, (row) => row.seconds),
    meanToolCalls: recordedMean(graded, (row) => row.toolCalls),
    costPerSolvedUsd: meanCostUsd === null || rate === 0 ? null : meanCostUsd / rate,
    falseClaims: countClaims(graded)?.denied ?? null,
    categories: [...groupBy(rows, (row) => row.category)]
      .sort(([a], [b]) => inNaturalOrder(a, b))
      .map(([category, ofCategory]) => ({ category, ...tally(ofCategory, countByTask(ofCategory)) })),
  };
}

function countByTask(rows: readonly TrialRow[]): TaskCount[] {
  const tasks = groupBy(rows, (row) => (row.passed === null ? null : row.task));
  return Array.from(tasks.values(), (trials) => ({
    graded: trials.length,
    passed: countOf(trials, (row) => row.passed === true),
  }));
}

function tally(rows: readonly TrialRow[], counts: readonly TaskCount[]): Tally {
  const rates = counts.map(({ graded, passed }) => passed / graded);
  return {
    trials: rows.length,
    passed: countOf(rows, (row) => row.passed === true),
    ungraded: countOf(rows, (row) => row.passed === null),
    tasks: counts.length,
    passRate: rates.length === 0 ? null : { rate: mean(rates), ...rateInterval(rates) },
  };
}

function consistency(counts: readonly TaskCount[]): Pick<ArmSummary, "k" | "passAtK" | "passAllK"> {
  const k = Uint32Array.from(counts, ({ graded }) => graded).sort()[Math.floor((counts.length - 1) / 2)];
  if (k === undefined) return { k: null, passAtK: null, passAllK: null };
  const repeated = counts.filter(({ graded }) => graded >= k);
  return {
    k,
    passAtK: mean(repeated.map(({ graded, passed }) => 1 - chanceOfDrawingOnly(graded - passed, graded, k))),
    passAllK: mean(repeated.map(({ graded, passed }) => chanceOfDrawingOnly(passed, graded, k))),
  };
}

/** Drawing without replacement makes this an unbiased estimate, which the k-th power of a share is not. */
function chanceOfDrawingOnly(wanted: number, total: number, draws: number): number {
  let chance = 1;
  for (let draw = 0; draw < draws; draw++) chance *= Math.max(0, wanted - draw) / (total - draw);
  return chance;
}
