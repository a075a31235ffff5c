import { type Allocation, repeatLooks } from "../../analysis/stats/allocation.js";
import { LOOKS, lookSizes } from "../../analysis/stats/looks.js";
import { seededRandom, shuffled } from "../../lib/random.js";
import type { Evidence } from "../results/run-notes.js";
import type { Trials } from "./study.js";

type Part = Parameters<Trials["evidence"]>[0];

/** The parts of the plan to analyse in turn. Undefined stands for the whole plan. */
function looksOf(trials: Trials, stopEarly: boolean | undefined, allocation: Allocation | undefined): Part[] {
  if (allocation) return repeatLooks(allocation);
  if (!stopEarly) return [undefined];
  const all = trials.tasks.length;
  // With very few tasks an early look already has them all, and must not be held to that look's stricter bar.
  return lookSizes(all)
    .map((tasks, at) => ({ tasks, look: at + 1 }))
    .filter(({ tasks, look }) => tasks < all || look === LOOKS);
}

/**
 * Analyses once, or at up to five looks: over growing repeats with `--repeats auto`, and with `stopEarly` over growing
 * shares of the tasks. `analyse` gives null while it has nothing to work on.
 */
export async function analyseInLooks<Finding>(
  trials: Trials,
  stopEarly: boolean | undefined,
  analyse: (evidence: Evidence) => Finding | null,
  shouldStop: (finding: Finding) => boolean,
): Promise<Finding | null> {
  const allocated = await trials.allocate?.();
  if (allocated && "failedPilot" in allocated) return analyse(allocated.failedPilot);
  let finding: Finding | null = null;
  for (const part of looksOf(trials, stopEarly, allocated?.allocation)) {
    const evidence = await trials.evidence(part);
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
