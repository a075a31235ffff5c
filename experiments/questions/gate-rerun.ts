import { type GateFinding, suspectTasks } from "../../analysis/gate/gate.js";
import type { TrialRow } from "../../analysis/rows.js";
import { seedFrom } from "../../lib/random.js";
import { plural } from "../../lib/text/wording.js";
import { journalPath } from "../../store/paths.js";
import type { RunOptions } from "../options.js";
import { rerunName } from "../results/source.js";
import { budgetLeft } from "../run/budget.js";
import { type Plan, warn } from "../run/plan.js";
import { readState, type Spend } from "../run/run-state.js";
import { executeDesign } from "./study.js";

/** The tasks that a gate reruns, given its finding without any rerun. */
export function tasksToRerun(rows: readonly TrialRow[], finding: GateFinding): string[] {
  const isSettled = finding.decision === "reject" || finding.policy.previouslyPassing === "off";
  // Fresh trials of the control are what a provisional gate does without.
  return isSettled || finding.provisional ? [] : suspectTasks(rows, finding);
}

/**
 * Reruns the suspects, which are the tasks that passed in the control and failed in the treatment. They were picked for
 * bad results, so their fresh trials form a separate run and are never pooled with the first. Returns that run's spend.
 */
export async function rerunSuspects(
  plan: Plan,
  suspects: readonly string[],
  { repeats, spent }: { repeats: number; spent: Spend | null },
  options: RunOptions,
): Promise<Spend | null> {
  const name = rerunName(plan.name);
  warn(
    options,
    `Rerunning ${plural(suspects.length, "task")} that passed before and failed now, ${repeats} times in each arm.`,
  );
  const changed = { repeats, seed: seedFrom(plan.settings.seed, "rerun"), ...budgetLeft(plan.settings, spent) };
  const again: Plan = {
    ...plan,
    name,
    autoRepeats: false,
    settings: { ...plan.settings, ...changed },
    tasks: plan.tasks.filter((task) => suspects.includes(task.name)),
    state: await readState(journalPath(plan.settings.store, name)),
  };
  return (await executeDesign({ plan: again, analyse: (trials) => trials.evidence() }, options)).spend;
}
