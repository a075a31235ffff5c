import { mean } from "simple-statistics";
import { countOf, groupBy, knownMean } from "../../lib/collections.js";
import { InputError, suggest } from "../../lib/errors.js";
import { hasSeveralVersions, missingShareOfArm, type TaskList, taskList } from "../compare/completeness.js";
import { type Metric, PASSED } from "../metric.js";
import { armsWithMissingRepeats, type TrialRow } from "../rows.js";
import { type Estimate, estimateEffect, estimateMean } from "../stats/effect.js";
import { largestSize } from "../stats/interval.js";
import { failureValue, meanWithFailures } from "../stats/second-count.js";
import type { Contrast } from "./contrasts.js";
import { bySize, type Mask } from "./subsets.js";

/** The subsets that can be analysed, on the tasks that all of them have. */
export interface SubsetOutcomes {
  metric: Metric;
  tasks: string[];
  /** Per-task means in the order of `tasks`, smallest subset first. */
  means: Map<Mask, number[]>;
  trials: Map<Mask, Map<string, TrialRow[]>>;
  /** Subsets with values on so few tasks that keeping them would throw most tasks away. */
  thin: Mask[];
  /** The largest share of trials that are ungraded or were never tried, in a subset that was kept. */
  missingShare: number;
  droppedTasks: TaskList;
  changedTasks: TaskList;
}

export function maskOf(names: readonly string[], components: readonly string[]): Mask {
  return names.reduce((mask, name) => {
    const at = components.indexOf(name);
    if (at < 0) throw new InputError(`There is no component "${name}". ${suggest(name, components)}`);
    return mask | (1 << at);
  }, 0);
}

interface SubsetArm {
  mask: Mask;
  rows: TrialRow[];
  byTask: Map<string, TrialRow[]>;
}

/** Every subset, smallest first, and those with values on at least half as many tasks as the fullest. */
function armsOf(bySubset: Map<Mask, TrialRow[]>, metric: Metric): { arms: SubsetArm[]; kept: SubsetArm[] } {
  const arms = [...bySubset]
    .sort(([a], [b]) => bySize(a, b))
    .map(([mask, rows]) => {
      const byTask = groupBy(rows, (row) => row.task);
      return {
        mask,
        rows,
        byTask,
        measured: countOf(byTask.values(), (trials) => knownMean(trials, metric.read) !== null),
      };
    });
  const most = arms.reduce((largest, arm) => Math.max(largest, arm.measured), 1);
  return { arms, kept: arms.filter((arm) => arm.measured * 2 >= most) };
}

/**
 * Whether a run, which may have been cut short, has enough graded trials to attribute. Each harness counts as a subset.
 */
export function hasGradedSubsets(rows: readonly TrialRow[]): boolean {
  const { kept } = armsOf(new Map([...groupBy(rows, (row) => row.harness).values()].entries()), PASSED);
  const isGraded = (task: string): boolean =>
    kept.every((arm) => arm.byTask.get(task)?.some((row) => row.passed !== null));
  return kept.length >= 2 && [...(kept[0]?.byTask.keys() ?? [])].some(isGraded);
}

/** Per-task means, which is all that a contrast needs. */
export type SubsetMeans = Pick<SubsetOutcomes, "metric" | "tasks" | "means">;

/**
 * Per-task means with missing trials counted as failures. This also includes the subsets that tried their tasks but had
 * too few graded trials to be in `first`.
 */
export function subsetMeansWithFailures(bySubset: Map<Mask, TrialRow[]>, first: SubsetOutcomes): SubsetMeans {
  const { metric } = first;
  const arms = armsOf(bySubset, metric).arms.filter(
    ({ mask, byTask }) => first.means.has(mask) || byTask.size * 2 >= first.tasks.length,
  );
  const tasks: string[] = [];
  const means = new Map<Mask, number[]>(arms.map((arm) => [arm.mask, []]));
  const filled = armsWithMissingRepeats(arms.map((arm) => arm.byTask));
  for (const task of new Set(arms.flatMap((arm) => [...arm.byTask.keys()]))) {
    const trials = filled.map((byTask) => byTask.get(task) ?? []);
    const failure = failureValue(trials, metric);
    if (failure === null) continue;
    tasks.push(task);
    for (const [at, arm] of arms.entries())
      means.get(arm.mask)?.push(meanWithFailures(trials[at] ?? [], metric, failure));
  }
  return { metric, tasks, means };
}

export function subsetOutcomes(bySubset: Map<Mask, TrialRow[]>, metric: Metric): SubsetOutcomes {
  const { arms, kept } = armsOf(bySubset, metric);
  if (kept.length < 2)
    throw new InputError(
      "Fewer than two subsets of the components have graded trials, so there is nothing to compare.",
    );
  const tried = new Set<string>();
  for (const arm of kept) for (const task of arm.byTask.keys()) tried.add(task);
  const tasks: string[] = [];
  const dropped: string[] = [];
  const changed: string[] = [];
  const means = new Map<Mask, number[]>(kept.map((arm) => [arm.mask, []]));
  for (const task of tried) {
    const trials = kept.map((arm) => arm.byTask.get(task) ?? []);
    const values = trials.map((ofArm) => knownMean(ofArm, metric.read));
    if (values.includes(null)) {
      dropped.push(task);
      continue;
    }
    tasks.push(task);
    for (const [at, arm] of kept.entries()) means.get(arm.mask)?.push(values[at] ?? 0);
    if (hasSeveralVersions(trials.flat())) changed.push(task);
  }
  if (tasks.length === 0) throw new InputError("No task has a graded trial in every subset. Tasks are paired by name.");
  return {
    metric,
    tasks,
    means,
    trials: new Map(kept.map((arm) => [arm.mask, arm.byTask])),
    thin: arms.filter((arm) => !means.has(arm.mask)).map((arm) => arm.mask),
    missingShare: largestSize(
      armsWithMissingRepeats(kept.map((arm) => arm.byTask)).map((byTask) =>
        missingShareOfArm(
          Array.from(tried, (task) => byTask.get(task) ?? []),
          metric,
        ),
      ),
    ),
    droppedTasks: taskList(dropped),
    changedTasks: taskList(changed),
  };
}

/** Applies a contrast to each task. For a relative metric the result is a share of the smallest subset's mean. */
export function estimateContrast({ metric, tasks, means }: SubsetMeans, contrast: Contrast, z: number): Estimate {
  const values = tasks.map(() => 0);
  for (const [mask, weight] of contrast) {
    const outcomes = means.get(mask) ?? [];
    for (let task = 0; task < values.length; task++)
      values[task] = (values[task] ?? 0) + weight * (outcomes[task] ?? 0);
  }
  const bound = contrast.reduce((total, [, weight]) => total + Math.max(0, weight), 0);
  if (metric.scale === "absolute") return estimateMean(values, z, bound);
  const [base = []] = means.values();
  const share = shareOfBase(values, base, z);
  if (share.low >= -1 || share.delta <= -1) return share;
  // A component can save more than the smallest subset spends only where another is shown to add to it.
  const costsMore = (treatment: number[]): boolean =>
    (estimateEffect({ control: base, treatment }, metric, z)?.low ?? 0) > 0;
  return [...means.values()].some(costsMore) ? share : { ...share, low: -1 };
}

/** One subset against another, as `compare` has it: for a relative metric, a share of what `control` spends. */
export function estimateChange(
  { metric, means }: SubsetMeans,
  control: Mask,
  treatment: Mask,
  z: number,
): Estimate | null {
  const before = means.get(control);
  const after = means.get(treatment);
  if (!before || !after) return null;
  const found = estimateEffect({ control: before, treatment: after }, metric, z);
  if (found) return { tasks: found.tasks, delta: found.delta, low: found.low, high: found.high, zScore: found.zScore };
  if (mean(before) === 0) return null;
  // A subset that spends nothing has no logarithm, and saves all that the other spends.
  const savings = before.map((spent) => -spent);
  return { ...shareOfBase(savings, before, z), low: -1 };
}

/**
 * The delta method for a ratio of means, padded as in `ratioInterval`. It takes no logarithm, because the numerator may
 * be negative.
 */
function shareOfBase(values: number[], base: number[], z: number): Estimate {
  const unit = mean(base);
  if (unit === 0) throw new InputError("The metric is 0 on every task of the smallest subset, so there is no ratio.");
  const delta = mean(values) / unit;
  const influences = values.map((value, task) => (value - delta * (base[task] ?? 0)) / unit);
  const pad = Math.max(2, largestSize(influences));
  const error =
    Math.sqrt(influences.reduce((total, influence) => total + influence ** 2, 2 * pad ** 2)) / values.length;
  return { tasks: values.length, delta, low: delta - z * error, high: delta + z * error, zScore: delta / error };
}
