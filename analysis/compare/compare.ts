import { countOf, inNaturalOrder } from "../../lib/collections.js";
import { InputError } from "../../lib/errors.js";
import { seededRandom } from "../../lib/random.js";
import { capitalised, percent, plural } from "../../lib/text/wording.js";
import {
  COST,
  kindOf,
  type Metric,
  type MetricKind,
  PASSED,
  resolveMetric,
  SECONDS,
  TOKENS,
  TOOL_CALLS,
} from "../metric.js";
import type { TrialRow } from "../rows.js";
import { PROVISIONAL_WARNING, ranApart } from "../stats/drift.js";
import {
  type ArmMeans,
  checkedMargin,
  type Effect,
  type Estimate,
  estimateInScope,
  judge,
  type Verdict,
} from "../stats/effect.js";
import { metricNoun } from "../stats/effect-wording.js";
import { type Interval, ROUNDING } from "../stats/interval.js";
import { type Basis, type Boundary, basisOf, boundaryWarnings, precisionOf } from "../stats/looks.js";
import { type BothScopes, inBothScopes, inScope, type Precision, type Scope } from "../stats/scope.js";
import { agreed, hasMissing, sampleWithFailures } from "../stats/second-count.js";
import { type Settlement, settlementOf } from "../stats/settlement.js";
import { type SignFlip, signFlipTest } from "../stats/sign-flip.js";
import type { ComponentUsage } from "../usage/usage.js";
import {
  type Completeness,
  completenessOf,
  completenessWarnings,
  disagreementWarning,
  isTooMany,
  obstacleOf,
} from "./completeness.js";
import { type CostPerSolved, costPerSolved } from "./cost-per-solved.js";
import { type Forking, forkingOf, inactivityWarnings } from "./forking.js";
import {
  type ArmNames,
  differencesOf,
  pairTasks,
  requireSample,
  type Sample,
  sampleOf,
  selectArms,
  type TaskPair,
} from "./pairs.js";
import { type Subgroups, subgroupEffects } from "./subgroups.js";

export interface VerdictOptions extends Boundary {
  /** `passed` by default. Or `reward`, an extra column, `tokens`, `cost_usd`, `seconds` or `tool_calls`. */
  metric?: string;
  /** An effect smaller than this does not matter. 0.05 by default. */
  margin?: number;
  /** Which effect the verdicts are about. `similar-tasks` by default. */
  scope?: Scope;
}

export interface CompareOptions extends ArmNames, VerdictOptions {
  /** The seed for a p-value that has to be simulated. */
  seed?: number;
}

/** Treatment over control, for something that a trial spends. */
export interface ResourceRatio extends Interval, ArmMeans {
  ratio: number;
  tasks: number;
  /** Present where over a tenth of an arm's graded trials did not record it: the larger of the two arms' shares. */
  unrecordedShare?: number;
}

export interface MovedTask extends ArmMeans {
  task: string;
}

/** The effect in one scope, and what would settle it if it is inconclusive for want of trials. */
export type ScopedEffect = Effect & { toSettle: Settlement | null };

/** The paired effect of one treatment against the control, as `compareArms` returns it. */
export interface Comparison extends ArmNames, Completeness, Basis, Subgroups, BothScopes<ScopedEffect> {
  /** The control's model. */
  model: string;
  treatmentModel: string;
  metric: MetricKind;
  margin: number;
  /** Those with a graded trial in both arms. */
  tasks: number;
  verdict: Verdict;
  /** Present where the arms come from different runs. */
  provisional?: true;
  /** The effect on the chosen metric, in the chosen scope. The verdict is about this effect. */
  effect: Effect & SignFlip;
  /** Always the pass rate, whatever the metric. */
  passRate: Estimate & ArmMeans & SignFlip;
  tokens: ResourceRatio | null;
  cost: ResourceRatio | null;
  costPerSolved: CostPerSolved | null;
  latency: ResourceRatio | null;
  toolCalls: ResourceRatio | null;
  /** How many tasks' means rose and fell, and up to ten of the largest moves each way. */
  moved: { up: number; down: number; largest: MovedTask[] };
  /** Null unless the verdict is inconclusive for want of trials. */
  toSettle: Settlement | null;
  forking: Forking | null;
  /** For each skill, tool and MCP server in which the arms differ. Rows do not tell, so from rows alone it is null. */
  usage: ComponentUsage[] | null;
  warnings: string[];
}

const MAX_MOVED_EACH_WAY = 10;

/** The paired effect of one harness against another. Either may be named as `HARNESS@MODEL`. */
export function compareArms(allRows: readonly TrialRow[], options: CompareOptions): Comparison {
  const rows = selectArms(allRows, [options.control, options.treatment]);
  return comparePaired(rows, options, resolveMetric(rows, options.metric));
}

/** Corrected p-values for the two counts of missing trials, where a comparison is one of several. */
export interface Correction extends BothScopes<{ first?: number; second?: number }> {
  tests: number;
}

export function comparePaired(
  rows: readonly TrialRow[],
  options: CompareOptions,
  metric: Metric,
  correction?: Correction,
): Comparison {
  const { control, treatment, extensions = 0, seed = 0 } = options;
  const precision = precisionOf(options);
  const standard = { metric: kindOf(metric), margin: checkedMargin(options.margin), ...precision };
  const { margin, scope } = standard;
  const pairing = pairTasks(rows, options);
  const sample = requireSample(pairing, metric, options);
  const second = hasMissing(pairing.all, metric) ? sampleWithFailures(pairing.all, metric) : sample;
  const completeness = completenessOf(pairing, sample, metric, precision);
  const obstacle = obstacleOf(completeness.missingShare, options.unfinished);
  const forking = forkingOf(rows, pairing.pairs);
  const provisional = ranApart(pairing.pairs);
  const answers = inBothScopes((asked): ScopedEffect => {
    const inAsked = { ...precision, scope: asked };
    const adjustedP = correction && inScope(correction, asked);
    const estimate = requireEffect(sample, metric, inAsked);
    const asFailures = second === sample ? estimate : (estimateInScope(second, metric, inAsked) ?? estimate);
    const judged = agreed(
      judge(estimate, standard, adjustedP?.first),
      judge(asFailures, standard, adjustedP?.second),
      obstacle,
    );
    const needsTrials = judged.verdict === "inconclusive" && !judged.withheld && forking?.actedPairs !== 0;
    const question = { ...inAsked, delta: judged.delta, margin, extensions, tests: correction?.tests };
    return { ...judged, toSettle: needsTrials && !provisional ? settlementOf(sample, metric, question) : null };
  });
  const signFlip = (of: Sample): SignFlip => signFlipTest(differencesOf(of), seededRandom("sign-flip", seed));
  const { toSettle, ...chosen } = inScope(answers, scope);
  const effect = { ...chosen, ...signFlip(sample) };
  const passes = metric === PASSED ? sample : sampleOf(pairing.pairs, PASSED);
  const passRate = { ...requireEffect(passes, PASSED, precision), ...signFlip(passes) };
  const tokens = resourceRatio(pairing.pairs, TOKENS, precision);
  const cost = resourceRatio(pairing.pairs, COST, precision);
  const latency = resourceRatio(pairing.pairs, SECONDS, precision);
  const toolCalls = resourceRatio(pairing.pairs, TOOL_CALLS, precision);
  const nonePassed = `Neither ${control} nor ${treatment} passed a trial. Check that the tasks can be solved and graded.`;
  return {
    control,
    treatment,
    model: pairing.model,
    treatmentModel: sample.pairs[0]?.treatment[0]?.model ?? pairing.model,
    metric: standard.metric,
    margin,
    ...basisOf(options),
    tasks: effect.tasks,
    verdict: effect.verdict,
    ...(provisional && { provisional }),
    effect,
    ...answers,
    passRate,
    tokens,
    cost,
    costPerSolved: costPerSolved(pairing.pairs, precision),
    latency,
    toolCalls,
    ...subgroupEffects(sample, second, metric, standard, obstacle),
    moved: movedTasks(sample),
    toSettle,
    forking,
    usage: null,
    ...completeness,
    warnings: [
      ...(provisional ? [PROVISIONAL_WARNING] : []),
      ...inactivityWarnings(forking, `The change in ${treatment}`),
      ...boundaryWarnings(options),
      ...completenessWarnings(completeness, pairing, options, metric),
      ...(effect.withheld === "counts-disagree" ? [disagreementWarning(completeness, treatment, metric)] : []),
      ...(effect.verdict === "equivalent" && passRate.control + passRate.treatment === 0 ? [nonePassed] : []),
      ...unrecordedWarnings(tokens, TOKENS, options),
      ...unrecordedWarnings(cost, COST, options),
      ...unrecordedWarnings(latency, SECONDS, options),
      ...unrecordedWarnings(toolCalls, TOOL_CALLS, options),
    ],
  };
}

export function requireEffect(sample: Sample, metric: Metric, precision: Precision): Estimate & ArmMeans {
  const estimate = estimateInScope(sample, metric, precision);
  if (estimate) return estimate;
  throw new InputError(`In one arm ${metric.name} is 0 on every task, so there is no ratio. Choose another metric.`);
}

export function resourceRatio(
  pairs: readonly TaskPair[],
  resource: Metric,
  precision: Precision,
): ResourceRatio | null {
  const estimate = estimateInScope(sampleOf(pairs, resource), resource, precision);
  if (!estimate) return null;
  const { control, treatment, tasks, low, high } = estimate;
  const found = { ratio: treatment / control, low: low + 1, high: high + 1, control, treatment, tasks };
  const unrecorded = (arm: "control" | "treatment"): number => {
    const graded = pairs.flatMap((pair) => pair[arm]).filter((row) => row.passed !== null);
    return countOf(graded, (row) => resource.read(row) === null) / graded.length;
  };
  const unrecordedShare = Math.max(unrecorded("control"), unrecorded("treatment"));
  return isTooMany(unrecordedShare) ? { ...found, unrecordedShare } : found;
}

function unrecordedWarnings(found: ResourceRatio | null, resource: Metric, { control, treatment }: ArmNames): string[] {
  if (!found?.unrecordedShare) return [];
  return [
    `${capitalised(metricNoun(resource))} of ${treatment} against ${control}: ${percent(found.unrecordedShare, 0)} of an arm's graded trials recorded none, so the ratio is of the other trials alone, on ${plural(found.tasks, "task")}.`,
  ];
}

function movedTasks(sample: Sample): Comparison["moved"] {
  const differences = differencesOf(sample);
  const taskAt = (at: number): string => sample.pairs[at]?.task ?? "";
  const towards = (sign: number): number[] =>
    [...differences.keys()]
      .filter((at) => sign * (differences[at] ?? 0) > ROUNDING)
      .sort((a, b) => sign * ((differences[b] ?? 0) - (differences[a] ?? 0)) || inNaturalOrder(taskAt(a), taskAt(b)));
  const up = towards(1);
  const down = towards(-1);
  const largest = [...up.slice(0, MAX_MOVED_EACH_WAY), ...down.slice(0, MAX_MOVED_EACH_WAY)].map((at) => ({
    task: taskAt(at),
    control: sample.control[at] ?? 0,
    treatment: sample.treatment[at] ?? 0,
  }));
  return { up: up.length, down: down.length, largest };
}
