import { isNamed } from "../../analysis/compare/arm-labels.js";
import type { ComparisonSet } from "../../analysis/compare/compare-several.js";
import type { TrialRow } from "../../analysis/rows.js";
import { type ArmUsage, countUsage, type TrajectoryReader, usageBetween } from "../../analysis/usage/usage.js";
import { readRun } from "../../store/stored-runs.js";
import { type Source, sourceOfRun } from "./source.js";
import { trajectoriesOf } from "./trajectories.js";

export function readerOf(source: Source, store: string): TrajectoryReader {
  return (keep) => trajectoriesOf(source, store, keep);
}

/** Counts the use of components, at least in the trials that `isCompared` accepts. */
export type UsageCounter = (isCompared: (row: TrialRow) => boolean) => Promise<ArmUsage[] | undefined>;

/** Counted from a stored run's trajectories. An export brings the counts along, and other results have none. */
export async function usageIn(
  { stored, notes }: Source,
  read: TrajectoryReader,
  isCompared: (row: TrialRow) => boolean = () => true,
): Promise<ArmUsage[] | undefined> {
  if (stored?.kind !== "run") return notes.usage;
  return countUsage(stored.arms, (keep) => read((row) => isCompared(row) && keep(row)));
}

/** Fills in each comparison's `usage`. */
export async function withUsage<Found extends ComparisonSet>(
  found: Found | null,
  count: UsageCounter,
): Promise<Found | null> {
  if (!found) return null;
  const labels = [found.control, ...found.comparisons.map(({ treatment }) => treatment)];
  const arms = await count((row) => labels.some((label) => isNamed(row, label)));
  const armNamed = (label: string, model: string): ArmUsage | undefined => {
    const arm = arms?.find((one) => isNamed(one, label) && one.model === model);
    return arm && { ...arm, harness: label };
  };
  const comparisons = found.comparisons.map((each) => {
    const control = armNamed(each.control, each.model);
    const treatment = armNamed(each.treatment, each.treatmentModel);
    return { ...each, usage: control && treatment ? usageBetween(control, treatment) : null };
  });
  return { ...found, comparisons, usage: comparisons[0]?.usage ?? null };
}

/** `withUsage` for a question that has just run its trials. The run may hold more than the `rows` that it asked for. */
export async function withLiveUsage<Found extends ComparisonSet>(
  found: Found | null,
  { run, rows }: { run: string | null; rows: readonly TrialRow[] },
  store: string,
): Promise<Found | null> {
  if (!found || run === null) return found;
  const keyOf = ({ task, harness, model, repeat }: TrialRow): string => JSON.stringify([task, harness, model, repeat]);
  const asked = new Set(rows.map(keyOf));
  const source = sourceOfRun(await readRun(store, run));
  return withUsage(found, () => usageIn(source, readerOf(source, store), (row) => asked.has(keyOf(row))));
}
