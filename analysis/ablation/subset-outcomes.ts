import { countOf, groupBy, knownMean } from "../../lib/collections.js";
import { InputError, suggest } from "../../lib/errors.js";
import { hasSeveralVersions, missingShareOfArm, type TaskList, taskList } from "../compare/completeness.js";
import { type Metric, PASSED } from "../metric.js";
import { armsWithMissingRepeats, type TrialRow } from "../rows.js";
import { largestSize } from "../stats/interval.js";
import { failureValue, meanWithFailures } from "../stats/second-count.js";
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

/** One count of the subsets' trials, which is all that a contrast needs. */
export interface SubsetMeans extends Pick<SubsetOutcomes, "metric" | "tasks" | "means" | "trials"> {
  /** What a missing trial counts as on each task, where missing trials are counted as failures. */
  failures?: number[];
}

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
  const failures: number[] = [];
  const means = new Map<Mask, number[]>(arms.map((arm) => [arm.mask, []]));
  const filled = armsWithMissingRepeats(arms.map((arm) => arm.byTask));
  for (const task of new Set(arms.flatMap((arm) => [...arm.byTask.keys()]))) {
    const trials = filled.map((byTask) => byTask.get(task) ?? []);
    const failure = failureValue(trials, metric);
    if (failure === null) continue;
    tasks.push(task);
    failures.push(failure);
    for (const [at, arm] of arms.entries())
      means.get(arm.mask)?.push(meanWithFailures(trials[at] ?? [], metric, failure));
  }
  return {
    metric,
    tasks,
    means,
    failures,
    trials: new Map(arms.map((arm, at) => [arm.mask, filled[at] ?? arm.byTask])),
  };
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
