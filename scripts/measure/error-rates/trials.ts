import type { TrialRow } from "../../../analysis/rows.js";
import type { Random } from "../../../lib/random.js";
import { blankRow } from "../../../store/formats/results.js";

export const ARMS = { control: "control", treatment: "treatment" };

export function trial(fields: Partial<TrialRow>): TrialRow {
  return { ...blankRow("task", ARMS.control, "model"), repeat: 1, passed: true, ...fields };
}

/** One arm's trials, from each task's chance of passing. */
export function simulateArm(
  chances: readonly number[],
  repeats: number,
  fields: Partial<TrialRow>,
  random: Random,
): TrialRow[] {
  return chances.flatMap((chance, task) =>
    Array.from({ length: repeats }, (_, at) =>
      trial({ task: `task-${task}`, repeat: at + 1, passed: random() < chance, ...fields }),
    ),
  );
}

/** The share of draws in which each named event happens, or the mean of each named number. */
export function averageOver<Name extends string>(
  draws: number,
  draw: (at: number) => Record<Name, boolean | number>,
): Record<Name, number> {
  const totals: Record<string, number> = {};
  for (let at = 0; at < draws; at++) {
    for (const [name, value] of Object.entries(draw(at))) totals[name] = (totals[name] ?? 0) + Number(value);
  }
  return Object.fromEntries(Object.entries(totals).map(([name, total]) => [name, total / draws])) as Record<
    Name,
    number
  >;
}

/** `averageOver`, for draws that must be awaited. */
export async function averageOverRuns<Name extends string>(
  draws: number,
  draw: () => Promise<Record<Name, boolean | number>>,
): Promise<Record<Name, number>> {
  const results: Record<Name, boolean | number>[] = [];
  while (results.length < draws) results.push(await draw());
  return averageOver(draws, (at) => results[at] as Record<Name, boolean | number>);
}

export function covers(
  interval: { low: number | null; high: number | null } | null | undefined,
  truth: number,
): boolean {
  return (interval?.low ?? Number.NaN) <= truth && truth <= (interval?.high ?? Number.NaN);
}

export function standardNormal(random: Random): number {
  return Math.sqrt(-2 * Math.log(1 - random())) * Math.cos(2 * Math.PI * random());
}
