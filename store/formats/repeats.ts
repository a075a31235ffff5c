import type { TrialRow } from "../../analysis/rows.js";
import { groupBy } from "../../lib/collections.js";
import { UNNUMBERED } from "./results.js";

/**
 * Gives each trial of one task and arm its own repeat, from 1, in place. Rows that have a number keep it; the others,
 * and any whose number is taken, get the lowest free ones in order. Returns warnings.
 */
export function numberRepeats(rows: TrialRow[]): string[] {
  if (rows.some((row) => row.repeat === 0)) {
    for (const row of rows) if (row.repeat !== UNNUMBERED) row.repeat += 1;
  }
  const duplicates: string[] = [];
  for (const group of groupsOf(rows)) {
    if (group.every((row, index) => row.repeat === index + 1)) continue;
    const taken = new Set<number>();
    const waiting: TrialRow[] = [];
    for (const row of group) {
      if (taken.has(row.repeat)) duplicates.push(`${row.task}, ${row.harness}, ${row.model}, repeat ${row.repeat}`);
      if (row.repeat === UNNUMBERED || taken.has(row.repeat)) waiting.push(row);
      else taken.add(row.repeat);
    }
    let next = 1;
    for (const row of waiting) {
      while (taken.has(next)) next += 1;
      row.repeat = next++;
    }
  }
  if (duplicates.length === 0) return [];
  return [
    `${duplicates.length} of the trials had the task, harness, model and repeat of an earlier one (first: ` +
      `${duplicates[0]}). They are kept as further repeats. If they are copies, remove them: they count twice.`,
  ];
}

/** Nested maps of the labels themselves, because a joined key for each of a million rows costs seconds. */
function* groupsOf(rows: TrialRow[]): Generator<TrialRow[]> {
  for (const ofHarness of groupBy(rows, (row) => row.harness).values()) {
    for (const ofArm of groupBy(ofHarness, (row) => row.model).values()) {
      yield* groupBy(ofArm, (row) => row.task).values();
    }
  }
}
