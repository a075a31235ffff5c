import { isTooMany, missingShareOfArm } from "../../analysis/compare/completeness.js";
import { PASSED, resolveMetric } from "../../analysis/metric.js";
import { type Allocation, allocateRepeats } from "../../analysis/stats/allocation.js";
import type { Evidence } from "../results/run-notes.js";
import { budgetLeft } from "../run/budget.js";
import type { Plan } from "../run/plan.js";
import type { OpenRun } from "../run/run.js";

/** The allocation that the run already has for just these tasks and harnesses. */
export function storedAllocation({ state, tasks, arms }: Plan): Allocation | null {
  const stored = state.notes.allocation;
  const repeats = new Map(stored?.repeats);
  const hasTasks = repeats.size === tasks.length && tasks.every(({ name }) => repeats.has(name));
  return hasTasks && arms.every(({ harness }) => stored?.harnesses.includes(harness.name)) ? repeats : null;
}

/** After a pilot that was cut short or has too many ungraded trials, further ones would be bought for no verdict. */
export type Allocated = { allocation: Allocation } | { failedPilot: Evidence };

/** The repeats of each task are chosen once and stored, so that a resumed run follows them. */
export async function allocate(plan: Plan, run: OpenRun, runPilot: () => Promise<Evidence>): Promise<Allocated> {
  const stored = storedAllocation(plan);
  if (stored) return { allocation: stored };
  const pilot = await runPilot();
  const { rows, notes, unfinished } = pilot;
  if (unfinished || isTooMany(missingShareOfArm([rows], PASSED))) return { failedPilot: pilot };
  const metric = resolveMetric(rows, notes.asked?.metric);
  const tasks = plan.tasks.map(({ name }) => name);
  const allocation = allocateRepeats(tasks, rows, metric, budgetLeft(plan.settings, run.spend));
  run.note({ allocation: { harnesses: plan.arms.map(({ harness }) => harness.name), repeats: [...allocation] } });
  return { allocation };
}
