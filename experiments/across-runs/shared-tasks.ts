import { hasSeveralVersions } from "../../analysis/compare/completeness.js";
import type { TrialRow } from "../../analysis/rows.js";
import { groupBy } from "../../lib/collections.js";
import { listed } from "../../lib/text/wording.js";
import type { SourceRows } from "../results/source.js";

const MAX_NAMED = 20;

export interface SharedTasks {
  tasks: Set<string>;
  /** Names the tasks that are left out, and says why. */
  notices: string[];
}

/**
 * The tasks on which these runs' rows can be set side by side. A task that a finished run of ours never planned is left
 * out. One that any other source lacks stays in as missing data, since its trials may have crashed.
 */
export function sharedTasks(runs: readonly Pick<SourceRows, "rows" | "arms" | "unfinished">[]): SharedTasks {
  const plans = runs
    .filter(({ arms, unfinished }) => arms.length > 0 && !unfinished)
    .map(({ rows }) => new Set(rows.map((row) => row.task)));
  const changed: string[] = [];
  const unplanned: string[] = [];
  const tasks = new Set<string>();
  const all: TrialRow[] = runs.flatMap(({ rows }) => rows);
  for (const [task, trials] of groupBy(all, (row) => row.task)) {
    if (hasSeveralVersions(trials)) changed.push(task);
    else if (plans.some((plan) => !plan.has(task))) unplanned.push(task);
    else tasks.add(task);
  }
  const notice = (why: string, names: string[]): string[] =>
    names.length > 0 ? [`Left out, as ${why}: ${listed(names.sort(), MAX_NAMED)}.`] : [];
  const notices = [
    ...notice("their hashes differ between the runs", changed),
    ...notice("not every run had them", unplanned),
  ];
  return { tasks, notices };
}
