import { type GateFinding, judgeGate, suspectTasks } from "../../analysis/gate.js";
import type { ArmNames } from "../../analysis/pairs.js";
import type { TrialRow } from "../../analysis/rows.js";
import { plural } from "../../analysis/wording.js";
import { seedFrom } from "../../harness/random.js";
import { budgetLeft } from "../budget.js";
import { type Plan, warn } from "../plan.js";
import { readState, totalSpend } from "../run-state.js";
import type { Source, SourceOptions } from "../source.js";
import { journalSize } from "../store/journal.js";
import { journalPath } from "../store/paths.js";
import { readRun } from "../store/stored-runs.js";
import { carryOut, type Study } from "./study.js";

export function rerunName(run: string): string {
  return `${run.slice(0, 94)}-rerun`;
}

/** The suspects were picked for their bad luck, so their fresh trials are a run of their own and never join the first. */
export async function rerunSuspects(
  plan: Plan,
  first: Study<GateFinding>,
  options: SourceOptions & { metric?: string },
): Promise<Study<GateFinding>> {
  const { finding, rows } = first;
  if (!finding || first.incomplete || finding.decision === "reject" || finding.policy.previouslyPassing === "off")
    return first;
  const suspects = new Set(suspectTasks(rows, finding));
  if (suspects.size === 0) return first;
  const { control, treatment, policy, look } = finding;
  const name = rerunName(plan.name);
  warn(
    options,
    `Rerunning ${plural(suspects.size, "task")} that passed before and failed now, ${policy.rerunRepeats} times in each arm.`,
  );
  const changed = {
    repeats: policy.rerunRepeats,
    seed: seedFrom(plan.settings.seed, "rerun"),
    ...budgetLeft(plan.settings, first.spend),
  };
  const again: Plan = {
    ...plan,
    name,
    settings: { ...plan.settings, ...changed },
    tasks: plan.tasks.filter((task) => suspects.has(task.name)),
    state: await readState(journalPath(plan.settings.store, name)),
  };
  const second = await carryOut({ plan: again, analyse: (trials) => trials.rows() }, options);
  const incomplete =
    second.incomplete &&
    `The rerun of the suspects did not finish. With a larger budget or a working endpoint, --name ${plan.name} resumes it.`;
  first.context.facts.push(["Rerun of suspects", name]);
  if (incomplete) first.context.notices.push(`Unfinished: ${incomplete}`);
  const judging = { control, treatment, policy, metric: options.metric, look: look ?? undefined, rerun: second.rows };
  return {
    ...first,
    finding: judgeGate(rows, judging),
    incomplete,
    spend: totalSpend([first.spend ?? [], second.spend ?? []].flat()),
  };
}

/** The rerun that a stored gate already paid for. Without it, a rejected change could be accepted on a second reading. */
export async function storedRerun(
  { rows, stored, context }: Source,
  names: ArmNames,
  store: string,
): Promise<TrialRow[] | undefined> {
  if (stored?.kind !== "run") return undefined;
  const name = rerunName(stored.name);
  if (journalSize(journalPath(store, name)) === 0) return undefined;
  context.facts.push(["Rerun of suspects", name]);
  return rerunOfSuspects(rows, names, (await readRun(store, name)).rows);
}

/** The part of a rerun that bears on these rows. */
export function rerunOfSuspects(rows: readonly TrialRow[], names: ArmNames, rerun: readonly TrialRow[]): TrialRow[] {
  const suspects = new Set(suspectTasks(rows, names));
  return rerun.filter((row) => suspects.has(row.task) && rows.some(({ model }) => model === row.model));
}
