import { LOOKS, lookSizes } from "../../analysis/stats/looks.js";
import { seededRandom, shuffled } from "../../lib/random.js";
import type { Evidence } from "../results/run-notes.js";
import type { Trials } from "./study.js";

/**
 * Analyses once, or with `stopEarly` at up to five looks over growing shares of the tasks. `analyse` gives null while
 * it has nothing to work on.
 */
export async function analyseInLooks<Finding>(
  trials: Trials,
  stopEarly: boolean | undefined,
  analyse: (evidence: Evidence) => Finding | null,
  shouldStop: (finding: Finding) => boolean,
): Promise<Finding | null> {
  if (!stopEarly) return analyse(await trials.evidence());
  let finding: Finding | null = null;
  for (const [index, size] of lookSizes(trials.tasks.length).entries()) {
    const look = index + 1;
    // With very few tasks an early look already has them all, and must not be held to that look's stricter bar.
    if (size === trials.tasks.length && look < LOOKS) continue;
    const evidence = await trials.evidence({ tasks: size, look });
    finding = analyse(evidence);
    if (evidence.unfinished || (finding && shouldStop(finding))) break;
  }
  return finding;
}

/** Existing rows, handed out as a run would have produced them. It shows what stopping early would have saved. */
export function replayed({ rows, notes, unfinished }: Evidence, seed: number): Trials {
  const tasks = shuffled([...new Set(rows.map((row) => row.task))].sort(), seededRandom(seed, "tasks"));
  return {
    tasks,
    async evidence(part) {
      const names = new Set(tasks.slice(0, part?.tasks));
      return { rows: rows.filter((row) => names.has(row.task)), notes: { ...notes, look: part?.look }, unfinished };
    },
  };
}
