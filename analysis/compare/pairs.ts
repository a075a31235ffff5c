import { byName, groupBy, knownMean } from "../../lib/collections.js";
import { InputError, suggest } from "../../lib/errors.js";
import { listed } from "../../lib/text/wording.js";
import { type Metric, PASSED } from "../metric.js";
import { type TrialRow, usualCount, withMissingRepeats } from "../rows.js";
import { labelWithModel, withArmLabels } from "./arm-labels.js";

export interface ArmNames {
  control: string;
  treatment: string;
}

/** One task's trials in both arms, graded or not. */
export interface TaskPair {
  task: string;
  category: string | null;
  holdout: boolean;
  control: TrialRow[];
  treatment: TrialRow[];
}

export interface Pairing {
  /** The control's. */
  model: string;
  /** Tasks that both arms tried, by name. */
  pairs: TaskPair[];
  /** Tasks that only one arm tried. */
  unpaired: string[];
  /** Both kinds of task. An arm that never tried one has no trials in its pair, and a missing repeat is ungraded. */
  all: TaskPair[];
  /** How many repeats each arm lacks, on the tasks that it tried. */
  missingRepeats: { control: number; treatment: number };
}

/** Per-task means in two arms. The same index is the same task in both lists. */
export interface Means {
  control: number[];
  treatment: number[];
}

export interface Sample extends Means {
  pairs: TaskPair[];
  /** What a missing trial counts as on each task, where missing trials are counted as failures. */
  failures?: number[];
}

/** The rows of these arms. They must share one model, unless a label says otherwise by naming its model. */
export function selectArms(rows: readonly TrialRow[], labels: readonly string[]): TrialRow[] {
  const selected = selectHarnesses(withArmLabels(rows, labels), labels);
  const namesModel = selected.some((row) => row.harness.endsWith(`@${row.model}`));
  for (const arm of namesModel ? groupBy(selected, (row) => row.harness).values() : [selected]) requireOneModel(arm);
  return selected;
}

export function selectHarnesses(rows: readonly TrialRow[], harnesses: readonly string[]): TrialRow[] {
  const known = new Set<string>();
  for (const row of rows) known.add(row.harness);
  const choicesFor = (name: string): Set<string> =>
    name.includes("@") ? new Set([...known, ...rows.map(labelWithModel)]) : known;
  const wanted = new Set<string>();
  for (const name of harnesses) {
    if (!known.has(name))
      throw new InputError(`No trial has the harness "${name}". ${suggest(name, choicesFor(name))}`);
    if (wanted.has(name)) throw new InputError(`"${name}" is named twice. Each arm needs a harness of its own.`);
    wanted.add(name);
  }
  return rows.filter((row) => wanted.has(row.harness));
}

export function requireOneModel(rows: readonly TrialRow[]): void {
  const models = new Set<string>();
  for (const row of rows) models.add(row.model);
  if (models.size < 2) return;
  throw new InputError(
    `These trials ran on several models: ${listed([...models], 15)}. Choose one with --model, or name each arm as HARNESS@MODEL.`,
  );
}

/** Pairs two harnesses' trials by task name. */
export function pairTasks(rows: readonly TrialRow[], names: ArmNames): Pairing {
  const byTask = new Map<string, TaskPair>();
  for (const row of rows) {
    if (row.harness !== names.control && row.harness !== names.treatment) continue;
    const arm = row.harness === names.control ? "control" : "treatment";
    let pair = byTask.get(row.task);
    if (!pair) {
      pair = { task: row.task, category: null, holdout: false, control: [], treatment: [] };
      byTask.set(row.task, pair);
    }
    pair.category ??= row.category;
    pair.holdout ||= row.split === "holdout";
    // V8 reserves room for 17 items on the first push, which adds up over half a million tasks of one trial each.
    if (pair[arm].length === 0) pair[arm] = [row];
    else pair[arm].push(row);
  }
  const all = [...byTask.values()].sort((a, b) => byName(a.task, b.task));
  const pairs: TaskPair[] = [];
  const unpaired: string[] = [];
  for (const pair of all) {
    if (pair.control.length > 0 && pair.treatment.length > 0) pairs.push(pair);
    else unpaired.push(pair.task);
  }
  const usualControl = usualCount(all.map((pair) => pair.control.length));
  const usualTreatment = usualCount(all.map((pair) => pair.treatment.length));
  const missingRepeats = { control: 0, treatment: 0 };
  const filled = all.map((pair) => {
    const control = withMissingRepeats(pair.control, Math.min(usualControl, pair.treatment.length));
    const treatment = withMissingRepeats(pair.treatment, Math.min(usualTreatment, pair.control.length));
    missingRepeats.control += control.length - pair.control.length;
    missingRepeats.treatment += treatment.length - pair.treatment.length;
    return control === pair.control && treatment === pair.treatment ? pair : { ...pair, control, treatment };
  });
  return { model: (pairs[0]?.control[0] ?? rows[0])?.model ?? "", pairs, unpaired, all: filled, missingRepeats };
}

/** The tasks on which both arms have a value. */
export function sampleOf(pairs: readonly TaskPair[], metric: Metric): Sample {
  const sample: Sample = { pairs: [], control: [], treatment: [] };
  for (const pair of pairs) {
    const control = knownMean(pair.control, metric.read);
    const treatment = control === null ? null : knownMean(pair.treatment, metric.read);
    if (control === null || treatment === null) continue;
    sample.pairs.push(pair);
    sample.control.push(control);
    sample.treatment.push(treatment);
  }
  return sample;
}

export function requireSample({ pairs }: Pairing, metric: Metric, { control, treatment }: ArmNames): Sample {
  const sample = sampleOf(pairs, metric);
  if (sample.pairs.length > 0) return sample;
  const arms = `"${control}" and "${treatment}"`;
  if (pairs.length === 0) throw new InputError(`${arms} have no task in common. Tasks are paired by name.`);
  const value = metric === PASSED ? "a graded trial" : `a graded trial with a value of ${metric.name}`;
  throw new InputError(`No shared task has ${value} in both ${arms}, so there is nothing to compare.`);
}

/** Whether a comparison has anything to work on, for a run that may have been cut short. */
export function hasGradedPair(rows: readonly TrialRow[], names: ArmNames): boolean {
  return sampleOf(pairTasks(rows, names).pairs, PASSED).pairs.length > 0;
}

export function differencesOf({ control, treatment }: Means): number[] {
  return control.map((value, task) => (treatment[task] ?? 0) - value);
}

/** The graded trials of one task that share a repeat number, control first. */
export function siblingsOf({ control, treatment }: Pick<TaskPair, "control" | "treatment">): [TrialRow, TrialRow][] {
  const byRepeat = groupBy(treatment, (row) => (row.passed === null ? null : row.repeat));
  const siblings: [TrialRow, TrialRow][] = [];
  for (const row of control) {
    const sibling = row.passed === null ? undefined : byRepeat.get(row.repeat)?.pop();
    if (sibling) siblings.push([row, sibling]);
  }
  return siblings;
}
