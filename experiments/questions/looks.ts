import { LOOKS, lookSizes } from "../../analysis/looks.js";
import type { TrialRow } from "../../analysis/rows.js";
import { seededRandom, shuffled } from "../../harness/random.js";
import type { Trials } from "./study.js";

/**
 * Analyses once, or with `stopEarly` at up to five looks over growing shares of the tasks. `analyse` gives null while
 * it has nothing to work on.
 */
export async function analyseInLooks<Finding>(
  trials: Trials,
  stopEarly: boolean | undefined,
  analyse: (rows: TrialRow[], look: number | undefined) => Finding | null,
  shouldStop: (finding: Finding) => boolean,
): Promise<Finding | null> {
  if (!stopEarly) {
    trials.note({ look: null });
    return analyse(await trials.rows(), undefined);
  }
  let finding: Finding | null = null;
  for (const [index, size] of lookSizes(trials.tasks.length).entries()) {
    const look = index + 1;
    // With very few tasks an early look already has them all, and must not be held to that look's stricter bar.
    if (size === trials.tasks.length && look < LOOKS) continue;
    const rows = await trials.rows(size);
    trials.note({ look });
    finding = analyse(rows, look);
    if (trials.halted() || (finding && shouldStop(finding))) break;
  }
  return finding;
}

/** Existing rows, handed out as a run would have produced them. It shows what stopping early would have saved. */
export function replayed(rows: readonly TrialRow[], seed: number): Trials {
  const tasks = shuffled([...new Set(rows.map((row) => row.task))].sort(), seededRandom(seed, "tasks"));
  return {
    tasks,
    async rows(taskCount) {
      const names = new Set(tasks.slice(0, taskCount));
      return rows.filter((row) => names.has(row.task));
    },
    halted: () => false,
    note() {},
  };
}
